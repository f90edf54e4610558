//! Random numbers against Philox on the host, which is checked against the published answers.

use crate::common::*;
use clfuse::prelude::*;

fn philox(mut x: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (p, q) = (u64::from(x[0]) * 0xD251_1F53, u64::from(x[2]) * 0xCD9E_8D57);
        x = [
            (q >> 32) as u32 ^ x[1] ^ key[0],
            q as u32,
            (p >> 32) as u32 ^ x[3] ^ key[1],
            p as u32,
        ];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    x
}

/// The first two words of a block.
fn bits(seed: u64, stream: u32, position: u64) -> u64 {
    let block = philox(
        [position as u32, (position >> 32) as u32, stream, 0],
        [seed as u32, (seed >> 32) as u32],
    );
    u64::from(block[0]) << 32 | u64::from(block[1])
}

/// The known answers for Philox4x32-10 that come with Random123.
#[test]
fn the_published_answers() -> Outcome {
    assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(
        philox([u32::MAX; 4], [u32::MAX; 2]),
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
    );
    let (counter, key) =
        ([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]);
    assert_eq!(philox(counter, key), [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]);
    let first = ClRng::new(0).uniform::<f64>(1).to_vec()?[0];
    assert_eq!((first * 2_f64.powi(53)) as u64, 0x6627_e8d5_e169_c58d >> 11);
    Ok(())
}

#[test]
fn uniform_values_are_the_hosts_on_every_device_and_in_every_loop() -> Outcome {
    let (seed, len) = (0xfeed_0000_beef, 3000);
    for device in Device::all()? {
        let mut rng = ClRng::new(seed);
        let (single, double) = (rng.uniform::<f32>(len), rng.uniform::<f64>(1 << 40));
        let want: Vec<_> =
            (0..len as u64).map(|n| (bits(seed, 0, n) >> 40) as f32 / 2_f32.powi(24)).collect();
        assert_equal("flat", &single.eval_on(&device)?.to_vec()?, &want);
        let transposed = single.reshape(30, 100).t().eval_on(&device)?.to_vec()?;
        assert_each("transposed", &transposed, &want, |n, got, _| {
            *got == want[n % 30 * 100 + n / 30]
        });

        let far = 5 << 32;
        let want: Vec<_> = (far..far + 9)
            .map(|n| (bits(seed, 1, n as u64) >> 11) as f64 / 2_f64.powi(53))
            .collect();
        assert_equal("far", &double.select(far..far + 9).eval_on(&device)?.to_vec()?, &want);
    }
    Ok(())
}

#[test]
fn normal_values_have_the_normal_distribution() -> Outcome {
    fn check<T: Real>() -> Outcome {
        let len = 200_000;
        let mut values: Vec<f64> =
            ClRng::new(5).normal::<T>(len).to_vec()?.into_iter().map(T::into).collect();
        values.sort_by(f64::total_cmp);
        // Kolmogorov and Smirnov's bound at the 0.1% level.
        let bound = 1.95 / (len as f64).sqrt();
        assert_each("quantile", &values, &values, |n, x, _| {
            (0.5 * libm::erfc(-x / 2_f64.sqrt()) - n as f64 / len as f64).abs() < bound
        });
        assert!(values[0] < -4.0 && values[len - 1] > 4.0 && values[len - 1] < 7.0);
        Ok(())
    }
    check::<f32>()?;
    check::<f64>()
}

#[test]
fn a_monte_carlo_sum_uses_no_array() -> Outcome {
    let (device, len) = (private_device(), 20_000_000);
    device.set_memory_limit(1 << 20);
    let mean = ClRng::new(9).uniform::<f32>(len).sqr().mean().eval_on(&device)?.get()?;
    assert!((mean - 1.0 / 3.0).abs() < 3e-4, "{mean}");
    Ok(())
}
