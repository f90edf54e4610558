//! Transfers, threads and very large trees.

use crate::common::*;
use clfuse::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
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

#[test]
fn a_transfer_runs_none_of_its_callers_other_tasks() -> Outcome {
    use rayon::prelude::*;
    let (rows, cols) = (24, 1 << 20);
    let m = Mutex::new(ClMatrix::<f32>::zeros(rows, cols)?);
    thread_local!(static IS_BUSY: Cell<bool> = const { Cell::new(false) });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build()?;
    pool.install(|| {
        (0..rows).into_par_iter().with_max_len(1).try_for_each(|i| {
            assert!(!IS_BUSY.replace(true), "a task began within another, whose lock it wants");
            let mut m = m.lock().unwrap();
            m.row_mut(i).write_from(&vec![i as f32; cols])?;
            assert_equal("row", &m.row(i).to_vec()?, &vec![i as f32; cols]);
            IS_BUSY.set(false);
            Ok::<_, clfuse::Error>(())
        })
    })?;
    Ok(())
}

/// The other thread stops only once the reads are done, or after far longer than they can take.
#[test]
fn a_read_waits_only_for_earlier_work() -> Outcome {
    let (device, is_done) = (private_device(), AtomicBool::new(false));
    let x = ClVector::from_slice_on(&device, &counting(3 << 20))?;
    let mut y = ClVector::<f32>::zeros_on(&device, 1 << 19)?;
    y += 1.0;
    let (read, has_given_up) = std::thread::scope(|scope| {
        let flood = scope.spawn(|| {
            let started = Instant::now();
            while !is_done.load(Relaxed) && started.elapsed() < Duration::from_secs(120) {
                y += 1.0;
            }
            !is_done.load(Relaxed)
        });
        std::thread::sleep(Duration::from_millis(50));
        let read = device.finish().and_then(|()| {
            let uploaded = ClVector::from_slice_on(&device, &counting(16))?;
            Ok([uploaded.to_vec()?, x.to_vec()?])
        });
        is_done.store(true, Relaxed);
        (read, flood.join().unwrap())
    });
    assert!(!has_given_up && read? == [counting(16), counting(3 << 20)]);
    Ok(())
}

#[test]
fn a_held_view_is_read_while_other_rows_are_uploaded() -> Outcome {
    let cols = 1 << 20;
    let mut m = matrix(2, cols, &counting(2 * cols));
    let (held, is_done) = (m.block(..1, ..999).expr(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                assert_equal("held", &held.to_vec().unwrap(), &counting(999));
            }
        });
        let uploads =
            (0..20).try_for_each(|n| m.row_mut(1).write_from(&vec![n as f32; cols]).map(drop));
        is_done.store(true, Relaxed);
        uploads
    })?;
    assert_equal("rows", &m.to_vec()?, &[counting(cols), vec![19.0; cols]].concat());
    Ok(())
}
