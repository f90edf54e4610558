//! Runs that take minutes or many gigabytes: `cargo test --release -- --ignored --test-threads 1 long::`

use crate::common::*;
use crate::spectra::{KINDS, bound, check};
use clfuse::prelude::*;
use std::time::Duration;

#[test]
#[ignore = "takes a minute"]
fn eight_threads_for_a_minute() -> Outcome {
    crate::runtime::share_between_threads(8, Duration::from_secs(60))
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
#[ignore = "takes a minute"]
fn exit_from_a_thread_that_never_used_the_crate() -> Outcome {
    crate::processes::exits_cleanly(&["exit from a stranger"], 64)
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "measures the whole process"]
fn a_million_assignments_keep_memory_flat() -> Outcome {
    let resident_pages = || {
        std::fs::read_to_string("/proc/self/statm")
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse::<i64>()
            .unwrap()
    };
    let (ones, mut x) = (vector(&[1_u32; 5000]), ClVector::<u32>::zeros(5000)?);
    let (mut want, mut early) = (vec![0; 5001], 0);
    for n in 0..1_000_000 {
        // Thousands of lengths and views, so that caches and reader lists would grow if they could.
        let len = 1 + n % 5000;
        x.select_mut(..len).add_mut(ones.select(5000 - len..))?;
        want[len - 1] += 1;
        if n == 100_000 {
            early = resident_pages();
        }
    }
    let grown = (resident_pages() - early) * 4096;
    println!("resident memory grew by {grown} bytes");
    assert!(grown < 8 << 20);
    (0..5000).rev().for_each(|n| want[n] += want[n + 1]);
    assert_equal("counts", &x.to_vec()?, &want[..5000]);
    Ok(())
}

#[test]
#[ignore = "takes 7 GB"]
fn more_than_2_to_the_31_elements() -> Outcome {
    let len = (1 << 31) + 2;
    let mut x = (ramp(len, 0_u64, 1) % 251).cast::<u8>().eval()?;
    x += 1;
    let want = |n: usize| (n % 251) as u8 + 1;
    assert!(x.to_vec()?.into_iter().enumerate().all(|(n, got)| got == want(n)));
    let strided = x.rev().step_by(1001).to_vec()?;
    assert_each("strided", &strided, &strided, |n, got, _| *got == want(len - 1 - 1001 * n));
    x.at_mut(len - 1).assign(255)?;
    assert_eq!((x.argmax().get()?, x.gt(0).count().get()?), (2_147_483_649, len as u64));
    assert_eq!(x.reshape(2, len / 2).t().argmax().get()?, 2_147_483_649);
    Ok(())
}

/// On a CPU this would fill the host's memory, so there the limit stands in for the device's.
#[test]
#[ignore = "fills the device"]
fn running_out_of_memory_and_recovering() -> Outcome {
    let (device, len) = (private_device(), 1 << 28);
    if !device.is_gpu() {
        device.set_memory_limit(9 << 29);
    }
    let mut held = Vec::new();
    let error = loop {
        match full(len, held.len() as f32).eval_on(&device) {
            Ok(array) => held.push(array),
            Err(error) => break error,
        }
    };
    println!("after {} GiB: {error}", held.len());
    assert!(matches!(error, clfuse::Error::OutOfMemory { .. }), "{error}");
    held.truncate(2);
    let sum = (&held[0] + &held[1]).concat(&held[1]).eval()?;
    assert_eq!((sum.min().get()?, sum.max().get()?), (1.0, 1.0));
    drop((held, sum));
    Ok(device.release_pool()?)
}

#[test]
#[ignore = "compiles a thousand kernels"]
fn fourier_transforms_of_every_length_up_to_2048() {
    (65..=2048).for_each(|len| crate::fourier::check_in_turn(len + len / 8, [5, len], 1));
}

/// With `--nocapture` it prints the table in docs/numerics.md.
#[test]
#[ignore = "takes minutes"]
fn fourier_errors_up_to_large_primes_and_2_to_the_24() {
    for len in [64, 1000, 1024, 1009, 29_791, 65_536, 100_003, 1_000_003, 1 << 24] {
        let worst = |check: fn(_, _, _) -> f64| {
            KINDS
                .into_iter()
                .map(|kind| check(kind, [65_536_usize.div_ceil(len), len], 1))
                .fold(0.0, f64::max)
        };
        let double = if best().has_f64() { worst(check::<f64, _>) } else { f64::NAN };
        let limit = bound::<f64>(&[len]) / f64::EPSILON;
        println!("| {len} | {:.1} | {double:.1} | {limit:.1} |", worst(check::<f32, _>));
    }
}
