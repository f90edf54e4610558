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

/// The word at which an element starts and the word after it, with `share` elements to a block.
fn bits(seed: u64, stream: u32, position: u64, share: u64) -> u64 {
    attempted_bits(seed, stream, position, share, 0)
}

fn attempted_bits(seed: u64, stream: u32, position: u64, share: u64, attempt: u32) -> u64 {
    let (number, word) =
        (position / (256 * share) * 256 + position % 256, position / 256 % share * 4 / share);
    let block = philox(
        [number as u32, (number >> 32) as u32 | attempt << 16, stream, 0],
        [seed as u32, (seed >> 32) as u32],
    );
    u64::from(block[word as usize]) << 32 | u64::from(block[(word as usize + 1) % 4])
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
    assert_eq!(ClRng::new(0).integers::<u64>(1, ..).to_vec()?, [0x6627_e8d5_e169_c58d]);
    Ok(())
}

#[test]
fn uniform_values_are_the_hosts_on_every_device_and_in_every_loop() -> Outcome {
    let (seed, len) = (0xfeed_0000_beef, 3000);
    for device in Device::all()? {
        let mut rng = ClRng::new(seed);
        let (single, double) = (rng.uniform::<f32>(len), rng.uniform::<f64>(1 << 40));
        let want: Vec<_> =
            (0..len as u64).map(|n| (bits(seed, 0, n, 4) >> 40) as f32 / 2_f32.powi(24)).collect();
        assert_equal("flat", &single.eval_on(&device)?.to_vec()?, &want);
        let transposed = single.reshape(30, 100).t().eval_on(&device)?.to_vec()?;
        assert_each("transposed", &transposed, &want, |n, got, _| {
            *got == want[n % 30 * 100 + n / 30]
        });

        let far = 5 << 32;
        let want: Vec<_> = (far..far + 900)
            .map(|n| (bits(seed, 1, n as u64, 2) >> 11) as f64 / 2_f64.powi(53))
            .collect();
        match double.select(far..far + 900).eval_on(&device) {
            got if device.has_f64() => assert_equal("far", &got?.to_vec()?, &want),
            refused => assert_error(refused, &["has no f64"]),
        }
    }
    Ok(())
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "it is the bad input")]
fn integers_are_unbiased_over_any_range() -> Outcome {
    fn check<T: Number + Bits + Into<i128>>(low: T, high: T) -> Outcome {
        let choices = (high.into() - low.into() + 1) as u128;
        let draw = |n: u64| {
            let mut scaled =
                (0..).map(|attempt| u128::from(attempted_bits(5, 0, n, 2, attempt)) * choices);
            let fair = scaled.find(|scaled| scaled % (1 << 64) >= (1 << 64) % choices).unwrap();
            low.into() + (fair >> 64) as i128
        };
        let got = ClRng::new(5).integers(1500, low..=high).to_vec()?;
        assert_each("integers", &got, &got, |n, &got, _| got.into() == draw(n as u64));
        Ok(())
    }
    check(7_u8, 7)?;
    check(-3, 2)?;
    check(1, u32::MAX)?;
    check(i64::MIN, i64::MAX)?;
    // Nearly half of these draws are made again.
    check(5, (1_u64 << 63) + 6)?;

    let (mut rng, len) = (ClRng::new(2), 90_000);
    let share = |mask: VectorExpr<bool>| mask.cast::<f32>().mean().get();
    let (wide, uneven) = (rng.integers(len, 0..1_u64 << 60), rng.integers(len, ..3_u64 << 62));
    assert!((share((wide & 1).eq_elem(1))? - 0.5).abs() < 0.01);
    // Without redrawing, half of these would be multiples of three.
    assert!((share((uneven % 3).eq_elem(0))? - 1.0 / 3.0).abs() < 0.01);
    let (below, all) = (rng.integers(len, -2..2), rng.integers::<u8>(len, ..));
    let (low, high, least, most) = (below.min(), below.max(), all.min(), all.max()).eval()?;
    assert_eq!((low.get()?, high.get()?, least.get()?, most.get()?), (-2, 1, 0, 255));
    assert_error(rng.integers(3, 4..4).eval(), &["`integers`", "4..4 is empty"]);
    assert_error(rng.integers(3, 4..0_u8).eval(), &["4..0 is empty"]);
    Ok(())
}

#[test]
fn normal_values_have_the_normal_distribution() -> Outcome {
    fn check<T: Real>() -> Outcome {
        let len = 200_000;
        let mut values: Vec<f64> =
            ClRng::new(1).normal::<T>(len).to_vec()?.into_iter().map(T::into).collect();
        let share = (16 / size_of::<T>()) as u64;
        let fraction = |n: u64| {
            (bits(1, 0, n, share) >> (64 - 128 / share)) as f64 / 2_f64.powi(128 / share as i32)
        };
        let box_muller = |n: u64| {
            let unit = Complex64::cis((fraction(n | 256) - 0.5) * std::f64::consts::TAU);
            (-2.0 * fraction(n & !256).ln()).sqrt() * if n & 256 == 0 { unit.re } else { unit.im }
        };
        // A radius near 0 magnifies the rounding of a fraction near 1.
        let want: Vec<_> = (0..len as u64).map(box_muller).collect();
        assert_each("value", &values, &want, |_, got, want| {
            (got - want).abs() < T::epsilon().into().sqrt() / 8.0
        });
        // Values from one block must be independent, in size as well as in sign.
        for apart in [256, 512] {
            let mean = |f: fn(f64, f64) -> f64| {
                values.iter().zip(&values[apart..]).map(|(&x, &y)| f(x, y)).sum::<f64>()
                    / len as f64
            };
            assert!(
                mean(|x, y| x * y).abs() < 0.01
                    && mean(|x, y| (x * x - 1.0) * (y * y - 1.0)).abs() < 0.02
            );
        }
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
    with_f64(check::<f64>())
}

/// More vectors than a CPU has memos for, each read at two offsets and into a misaligned view.
#[test]
fn many_vectors_in_one_kernel_keep_their_own_values() -> Outcome {
    let (mut rng, len, mut y) = (ClRng::new(3), 2500, ClVector::<f32>::zeros(2505)?);
    let mut step = || {
        let x = rng.uniform::<f32>(len + 256);
        x.select(256..) - x.select(..len)
    };
    let first = step();
    y.select_mut(5..).assign((1..9).fold(first, |sum, _| sum + step()))?;
    let at = |stream, n| (bits(3, stream, n, 4) >> 40) as f32 / 2_f32.powi(24);
    let sum = |n| (0..9).map(|stream| at(stream, n + 256) - at(stream, n)).sum();
    let want: Vec<f32> = (0..len as u64).map(sum).collect();
    assert_equal("sum", &y.select(5..).to_vec()?, &want);
    Ok(())
}

#[test]
fn a_monte_carlo_sum_uses_no_array() -> Outcome {
    let (device, len) = (private_device(), 20_000_000);
    device.set_memory_limit(1 << 20);
    let mean = ClRng::new(9).uniform::<f32>(len).sqr().mean().eval_on(&device)?.get()?;
    assert!((mean - 1.0 / 3.0).abs() < 3e-4, "{mean}");
    Ok(())
}
