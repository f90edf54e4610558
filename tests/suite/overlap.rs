//! An expression is an immutable value, whatever is written meanwhile.

use crate::common::*;
use clfuse::prelude::*;

#[test]
fn overlapping_assignments_act_as_if_computed_first() -> Outcome {
    let mut m = matrix(100, 100, &counting(10_000));
    m += m.t().expr();
    assert_each("X += Xᵀ", &m.to_vec()?, &counting(10_000), |n, got, _| {
        *got == 101.0 * (n / 100 + n % 100) as f32
    });

    let mut x = vector(&[1.0_f32; 20_000]);
    let earlier = x.select(..19_999).expr();
    x.select_mut(1..).add_mut(earlier)?;
    assert_each("x[1..] += x[..n-1]", &x.to_vec()?, &counting(20_000), |n, got, _| {
        *got == if n == 0 { 1.0 } else { 2.0 }
    });

    let mut x = vector(&[2.0_f32, 4.0, 6.0]);
    x /= x.at(0);
    x.rev().expr().assign_to(&mut x)?;
    x.assign(x.cumsum())?;
    x.scatter(vector(&[2_u32, 0]), x.select(..2).expr())?;
    assert_eq!(x.to_vec()?, [5.0, 5.0, 3.0]);
    Ok(())
}

#[test]
fn expressions_keep_their_values_through_every_kind_of_write() -> Outcome {
    // Long enough for a small view to move out, where a large one stays behind.
    const LEN: usize = 1000;
    type Write = fn(&mut ClVector<f32>) -> clfuse::Result<()>;
    let writes: [Write; 8] = [
        |b| b.assign(9.0).map(drop),
        |b| b.select_mut(1..3).assign(9.0).map(drop),
        |b| b.write_from(&[9.0; LEN]).map(drop),
        |b| b.select_mut(1..3).write_from(&[9.0; 2]).map(drop),
        |b| b.step_by_mut(2).write_from(&[9.0; LEN / 2]).map(drop),
        |b| b.scatter(vector(&[2_u32]), 9.0).map(drop),
        |b| b.set(full(3, 9.0)).map(drop),
        |b| b.at_mut(2).assign(9.0).map(drop),
    ];
    for write in writes {
        for part in [0..LEN, 2..4] {
            let mut b = vector(&counting(LEN));
            let (doubled, sum, copy) =
                (b.select(part.clone()) * 2.0, b.select(part.clone()).sum(), b.clone());
            write(&mut b)?;
            let want: Vec<_> = part.map(|n| 2.0 * n as f32).collect();
            assert_eq!((2.0 * sum.get()?, copy.to_vec()?), (want.iter().sum(), counting(LEN)));
            assert_eq!((doubled.to_vec()?, b.to_vec()?[2]), (want, 9.0));
        }
    }
    Ok(())
}

#[test]
fn the_same_or_other_elements_are_read_in_place() -> Outcome {
    let device = private_device();
    let mut m = ClMatrix::from_slice_on(&device, 40, 40, &counting(1600))?;
    let bystander = m.row(39).select(30..).expr();
    let (result, trace) = trace(|| -> Outcome {
        (m.row(1) * m.row(0)).assign_to(m.row_mut(1))?;
        (m.col(3) - m.col(2)).assign_to(m.col_mut(2))?;
        (m.block(..9, 20..) + 1.0).assign_to(m.block_mut(..9, ..20))?;
        (m.select(1..99).step_by(2) + 1.0).assign_to(m.select_mut(..98).step_by(2))?;
        (m.diag().select(..9) + 1.0).assign_to(m.col_mut(0).select(1..10))?;
        (m.block(1..5, 1..5).flatten() * 2.0).assign_to(m.block_mut(1..5, 1..5))?;
        let rotated = (m.select(..16) * 2.0).select(..8).rotate(1);
        rotated.assign_to(m.select_mut(8..16))?;
        drop(bystander);
        m.assign(&m * 2.0)?.sqr_mut()?;
        Ok(())
    });
    result?;
    assert_eq!((trace.launches, trace.copies, trace.allocations), (9, 0, 0));

    let mut want = counting(1600);
    type Write = fn(usize, &[f32]) -> (usize, f32);
    let mut step = |count: usize, write: Write| {
        let writes: Vec<_> = (0..count).map(|n| write(n, &want)).collect();
        writes.into_iter().for_each(|(at, value)| want[at] = value);
    };
    fn block(n: usize, cols: usize) -> usize {
        n / cols * 40 + n % cols
    }
    step(40, |j, m| (40 + j, m[40 + j] * m[j]));
    step(40, |i, m| (40 * i + 2, m[40 * i + 3] - m[40 * i + 2]));
    step(180, |n, m| (block(n, 20), m[block(n, 20) + 20] + 1.0));
    step(49, |n, m| (2 * n, m[2 * n + 1] + 1.0));
    step(9, |i, m| (40 * i + 40, m[41 * i] + 1.0));
    step(16, |n, m| (block(n, 4) + 41, m[block(n, 4) + 41] * 2.0));
    step(8, |n, m| (8 + n, m[(n + 7) % 8] * 2.0));
    step(1600, |n, m| (n, (m[n] * 2.0).powi(2)));
    assert_equal("in place", &m.to_vec()?, &want);
    Ok(())
}

#[test]
fn updating_rows_costs_by_the_row() -> Outcome {
    let (device, side) = (private_device(), 300);
    let mut m = ClMatrix::from_slice_on(&device, side, side, &counting(side * side))?;
    // Room for the matrix and for a copy of the held rows, but never for a second matrix.
    let old_rows: Vec<_> = (0..side).step_by(2).map(|i| m.row(i) + 0.5).collect();
    device.set_memory_limit(device.memory().in_use * 7 / 4);
    let (result, trace) =
        trace(|| (0..side).try_for_each(|i| (m.row(i) * 2.0).abs().assign_to(m.row_mut(i))));
    result?;
    assert!(trace.copies == 0 && trace.launches <= 3 * side, "{trace:?}");
    assert_each("rows", &m.to_vec()?, &counting(side * side), |_, got, old| *got == 2.0 * old);
    assert_eq!(old_rows[7].at(3).get()?, (14 * side + 3) as f32 + 0.5);
    Ok(())
}
