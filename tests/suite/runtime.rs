//! Transfers, threads and very large trees.

use crate::common::*;
use clfuse::prelude::*;
use std::sync::mpsc;
use std::time::{Duration, Instant};

#[test]
fn transfers_of_every_size_keep_every_byte() -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    for len in [0, 1, (4 << 20) - 1, 4 << 20, (9 << 20) + 3, (41 << 20) + 5] {
        let mut data = vec![0_u8; len + 7];
        random.fill(&mut data);
        let mut x = vector(&data);
        data[3..len + 3].reverse();
        x.select_mut(3..len + 3).write_from(&data[3..len + 3])?;
        let mut back = vec![0; len];
        x.select(7..).read_into(&mut back)?;
        assert!(x.to_vec()? == data && back == data[7..], "{len} bytes");
    }
    Ok(())
}

/// Readers evaluate expressions over rows while the owner overwrites those rows.
pub fn share_between_threads(threads: usize, duration: Duration) -> Outcome {
    let shared = vector(&counting(5000));
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..threads)
        .map(|_| mpsc::sync_channel::<(f32, VectorExpr<f32>, ScalarExpr<f32>)>(2))
        .unzip();
    let mut m = ClMatrix::<f32>::zeros(threads, 700)?;
    std::thread::scope(|scope| {
        for (thread, receiver) in receivers.into_iter().enumerate() {
            let shared = &shared;
            scope.spawn(move || {
                for (round, row, total) in receiver {
                    let len = 1 + (round as usize * 37 + thread) % 700;
                    let got = (row.select(..len) + shared.select(..len) + &total).to_vec().unwrap();
                    assert_each("row", &got, &counting(len), |_, got, n| {
                        *got == round + n + 700.0 * round
                    });
                }
            });
        }
        let started = Instant::now();
        for round in (0..).take_while(|&round| round < 60 || started.elapsed() < duration) {
            let round = (round % 1000) as f32;
            (0..threads).try_for_each(|i| m.row_mut(i).assign(round).map(drop))?;
            let total = m.row(0).sum();
            senders
                .iter()
                .enumerate()
                .try_for_each(|(i, sender)| sender.send((round, m.row(i).expr(), total.clone())))?;
        }
        drop(senders);
        Ok(())
    })
}

#[test]
fn threads_share_arrays_and_expressions() -> Outcome {
    share_between_threads(8, Duration::ZERO)
}

#[test]
fn a_million_nodes_build_run_and_drop_on_a_small_stack() -> Outcome {
    let work = || -> clfuse::Result<()> {
        let x = vector(&[1_i32, 2]);
        let chain = (0..500_000).fold(x.expr(), |sum, _| sum + 1);
        assert_eq!((format!("{chain:?}").len(), chain.to_vec()?), (22, vec![500_001, 500_002]));
        let views = (0..200_000).fold(x.expr(), |v, _| v.as_col().t().flatten().rev());
        assert_eq!(views.to_vec()?, [1, 2]);
        let doubled = (0..200).fold(x.expr(), |v, _| &v + &v - &v);
        assert_eq!(doubled.to_vec()?, [1, 2]);
        let nested = (0..2000).fold(x.expr(), |v, _| v.cumsum().cast::<i32>() - ramp(2, 0, 1));
        assert_eq!(nested.to_vec()?, [1, 2]);
        drop((0..300_000).fold(x.expr(), |v, _| &x + v.max()));
        Ok(())
    };
    Ok(std::thread::Builder::new().stack_size(1 << 20).spawn(work)?.join().expect("no panic")?)
}
