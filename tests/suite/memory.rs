//! What arrays, views and expressions cost in device memory.

use crate::common::*;
use clfuse::prelude::*;

#[test]
fn a_history_of_elements_holds_no_old_array() -> Outcome {
    type Step = fn(&mut ClVector<f32>) -> clfuse::Result<()>;
    let steps: [Step; 5] = [
        |u| u.add_mut(1.0).map(drop),
        |u| u.assign(u.rev() + 1.0).map(drop),
        |u| (&*u + 1.0).eval().map(|next| *u = next),
        |u| u.set(u.select(1..) + 1.0).map(drop),
        |u| {
            ClVector::from_slice_on(u.device(), &vec![u.at(0).get()? + 1.0; u.len()])
                .map(|next| *u = next)
        },
    ];
    for step in steps {
        let (device, len) = (private_device(), 1 << 18);
        let (mut u, bytes) = (ClVector::<f32>::zeros_on(&device, len)?, 4 * len as u64);
        device.set_memory_limit(bytes * 5 / 2);
        let mut history = Vec::new();
        for _ in 0..200 {
            step(&mut u)?;
            history.push(u.at(5));
        }
        let got = history.iter().map(ScalarExpr::get).collect::<Result<Vec<_>, _>>()?;
        assert_equal("history", &got, &counting(201)[1..]);
        assert!(device.memory().in_use < bytes * 11 / 10, "{:?}", device.memory());
    }
    Ok(())
}

#[test]
fn the_last_small_view_lets_go_of_its_array() -> Outcome {
    let device = private_device();
    let mut x = ClVector::from_slice_on(&device, &counting(100_000))?;
    let [moved, most, few, none] = [1..3, 3..100_000, 7..9, 4..4].map(|part| x.select(part).expr());
    x.at_mut(1).assign(-1.0)?;
    drop(x);
    assert_eq!(most.at(0).get()?, 3.0);
    assert!(device.memory().in_use > 400_000);
    drop(most);
    assert_eq!(moved.concat(&none).concat(&few).to_vec()?, [1.0, 2.0, 7.0, 8.0]);
    assert!(device.memory().in_use < 1000, "{:?}", device.memory());
    Ok(())
}

#[test]
fn holding_each_column_as_it_is_written_copies_nothing() -> Outcome {
    let (device, rows, cols) = (private_device(), 16, 20_000);
    let mut m = ClMatrix::<f32>::zeros_on(&device, rows, cols)?;
    let mut held = Vec::new();
    let (result, trace) = trace(|| -> Outcome {
        for j in (0..cols).map(|n| n * 7 % cols) {
            m.col_mut(j).assign(j as f32)?;
            held.push((j, m.col(j).expr(), m.at(3, j)));
        }
        Ok(())
    });
    result?;
    assert_eq!((trace.launches, trace.copies, trace.allocations), (cols, 0, 0));

    // Those that are overwritten are found among the crowd.
    m.block_mut(2..5, 700..703).assign(-1.0)?;
    m.at_mut(3, 21).assign(-1.0)?;
    for (j, column, element) in held.iter().filter(|(j, ..)| *j < 30 || (690..710).contains(j)) {
        assert_eq!((column.to_vec()?, element.get()?), (vec![*j as f32; rows], *j as f32));
    }
    assert!(device.memory().in_use < 5 * m.len() as u64);
    Ok(())
}

#[test]
fn running_out_says_what_expressions_hold() -> Outcome {
    let (device, len) = (private_device(), 1 << 18);
    device.set_memory_limit(6 * 4 * len as u64);
    let ones = || full(len, 1.0_f32).eval_on(&device);
    let (kept, mut replaced) = (ones()?, ones()?);
    let mut sum = &kept + &replaced;
    replaced.assign(2.0)?;
    sum = sum + ones()? + &ones()?;
    let spare = ones()?;
    assert_error(ones(), &["out of memory", "3145728 of those", "unevaluated", "`eval` lets go"]);

    drop(spare);
    let total = sum.eval()?;
    drop(sum);
    assert_eq!((device.memory().in_use, device.memory().unevaluated), (3 << 20, 0));
    assert_equal("sum", &total.to_vec()?, &vec![4.0; len]);
    Ok(())
}

#[test]
fn a_full_device_gives_an_error_and_recovers() -> Outcome {
    let (device, len) = (private_device(), 1 << 20);
    device.set_memory_limit(5 * 4 * len as u64 + 4096);
    let mut r = ClVector::<f32>::zeros_on(&device, len)?;
    for n in 0..20 {
        // Each has a size of its own, which the pool cannot reuse.
        r += full(len + n * len / 10, 1.0_f32).eval_on(&device)?.select(..len);
    }
    let held: Vec<_> = (0..4).map(|_| r.clone()).collect();
    assert_error(r.eval(), &["out of memory", "4194304 bytes requested", "20971520 of 20975616"]);
    assert_error(r.assign(r.rev() + 1.0), &["out of memory"]);
    drop(held);
    assert_equal("r", &r.assign(r.rev() + 1.0)?.to_vec()?, &vec![21.0; len]);

    assert!(device.memory().pooled > 0 && device.memory().pooled <= device.memory().limit / 4);
    device.release_pool()?;
    drop(r);
    assert_eq!((device.memory().in_use, device.memory().pooled), (0, 4 * len as u64));
    assert_eq!(ClVector::<f32>::zeros_on(&device, len)?.norm_max().get()?, 0.0);
    Ok(())
}
