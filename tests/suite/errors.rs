//! Bad input gives an error that names the cause, and changes nothing.

use crate::common::*;
use clfuse::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[track_caller]
fn assert_panics<V>(work: impl FnOnce() -> V, parts: &[&str]) {
    let Err(panic) = catch_unwind(AssertUnwindSafe(work)) else {
        panic!("expected a panic with {parts:?}")
    };
    let message = panic.downcast_ref::<String>().expect("a message");
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

#[test]
fn shape_errors_name_the_operation_and_both_shapes() -> Outcome {
    let (mut a, b, mut m) =
        (vector(&counting(3)), vector(&counting(4)), matrix(2, 3, &counting(6)));
    assert_error(
        a.assign((&a / &b).sin().select(1..).sum() + 1.0),
        &["`div`", "vector[3]", "vector[4]"],
    );
    assert_error(a.assign(&b), &["`assign`", "vector[3]", "vector[4]"]);
    assert_error(a.assign(b.select(..1)), &["vector[3]", "vector[1]"]);
    assert_error(a.set(&a + &b), &["`add`"]);
    assert_error(a.sub_mut(&b), &["`sub`", "vector[3]", "vector[4]"]);
    assert_error(a.hypot_mut(&m), &["`hypot`", "vector[3]", "matrix[2x3]"]);
    assert_error(a.at_mut(0).assign(&b), &["scalar", "vector[4]"]);
    assert_error((&m + &a).len(), &["`add`", "matrix[2x3]", "vector[3]", "as_row", "as_col"]);
    assert_error(m.assign(m.t().expr()), &["matrix[2x3]", "matrix[3x2]"]);
    assert_error(
        m.block_mut(..1, ..).add_mut(matrix(2, 3, &counting(6))),
        &["matrix[1x3]", "matrix[2x3]"],
    );
    assert_error(a.dot(&b).get(), &["`dot`", "vector[3]", "vector[4]"]);
    assert_error((&a + 1.0, &b + 1.0).assign_to((&mut a, &mut m)), &["matrix[2x3]", "vector[4]"]);
    assert_error(a.write_from(&[0.0; 2]), &["write_from", "vector[3]", "vector[2]"]);
    assert_error(m.read_into(&mut [0.0; 7]), &["read_into", "matrix[2x3]", "vector[7]"]);
    assert_error(ClMatrix::from_slice(2, 2, &[0.0_f32; 5]), &["matrix[2x2]", "vector[5]"]);
    assert!(
        format!("{:?} {}", (&a + &b).eval(), &a + &b).matches("shape mismatch in `add`").count()
            == 2
    );
    assert_error(a.upsample(0).eval(), &["upsample", "0"]);
    assert_panics(|| a *= &b, &["`mul`", "vector[3]", "vector[4]"]);
    assert_eq!((a.to_vec()?, m.to_vec()?), (counting(3), counting(6)));
    Ok(())
}

#[test]
fn a_column_beside_a_vector_shows_both_spellings() -> Outcome {
    let (mut a, mut column) = (vector(&[1.0_f32, 2.0, 3.0]), matrix(3, 1, &counting(3)));
    let parts = ["matrix[3x1]", "vector[3]", "as_row()", "as_col()"];
    for ambiguous in
        [a.as_col() - &a, &a * &column, a.hypot(&column), if_else(a.gt(0.0), 1.0, &column)]
    {
        assert_error(ambiguous.eval(), &parts);
    }
    assert_error(a.dot(&column).get(), &parts);
    assert_error(column.sub_mut(&a), &parts);
    assert_error(a.maximum_mut(&column), &parts);

    assert_eq!((a.as_row() - &a).to_vec()?, [0.0; 3]);
    assert_eq!((a.select(..1).as_col() + a.select(2..)).to_vec()?, [4.0]);
    // A destination keeps its shape, so it can make no table.
    assert_eq!(column.assign(&a)?.to_vec()?, [1.0, 2.0, 3.0]);
    assert_eq!(a.assign(&column * 2.0)?.to_vec()?, [2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
fn dot_never_broadcasts() -> Outcome {
    let (a, m) = (vector(&[1.0_f32, 2.0, 3.0]), matrix(2, 3, &counting(6)));
    for broadcast in [a.as_row().dot(a.as_col()), m.dot(a.as_row()), a.dot(2.0), a.at(0).dot(&m)] {
        assert_error(broadcast.get(), &["`dot` never broadcasts"]);
    }
    assert_error(m.dot_axis(a.as_row(), Axis(0)).eval(), &["matrix[2x3]", "matrix[1x3]", "never"]);
    assert_eq!((a.as_row().dot(&a).get()?, m.dot(m.flatten()).get()?), (14.0, 55.0));
    assert_eq!(m.dot_axis(a.as_row(), Axis(1)).to_vec()?, [8.0, 26.0]);
    Ok(())
}

#[test]
fn no_operands_make_no_vector_or_matrix() -> Outcome {
    let (a, none) = (vector(&[1.0_f32, 2.0, 3.0]), Vec::<ClVector<f32>>::new());
    assert_error(none.iter().sum::<VectorExpr<f32>>().concat(&a).eval(), &["`sum`", "no operands"]);
    let matrices = none.iter().map(ClVector::as_row).product::<MatrixExpr<f32>>();
    assert_error(matrices.eval(), &["`product`", "no operands"]);
    assert_eq!(none.iter().map(ClVector::sum).product::<ScalarExpr<f32>>().get()?, 1.0);
    Ok(())
}

/// Whatever is built on a mismatch must pass it on, not panic or hide it.
#[test]
fn an_error_survives_every_call() {
    let (a, b) = (vector(&counting(3)), vector(&counting(4)));
    let (bad, indices) = (|| &a + &b, vector(&[0_u32]));
    let vectors = [
        bad().rotate(1),
        bad().shift(1, 0.0),
        bad().diff(),
        bad().upsample(2),
        bad().concat(&a),
        a.select(..0).concat(bad()),
        bad().gather(&indices),
        a.gather(bad().cast::<u32>()),
        bad().as_row().gather_rows(&indices).flatten(),
        bad().as_row().rotate_axis(Axis(1), 1).flatten(),
        bad().cumsum(),
        bad().powi(0),
        bad().reshape(5, 5).t().matmul(&a),
        bad().as_col().var_axis(Axis(0), 1),
        &a * bad().norm_max() * bad().at(9),
        &a * bad().gt(0.0).all().cast::<f32>(),
    ];
    for vector in vectors {
        assert_error(vector.eval(), &["`add`", "vector[3]", "vector[4]"]);
        assert_error(vector.explain(), &["`add`"]);
    }
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "they are the bad input")]
fn overruns_name_the_range_and_the_length() {
    let (mut a, mut m) = (vector(&counting(5)), matrix(2, 3, &counting(6)));
    assert_error(a.try_select(2..9), &["select", "2..9", "length 5"]);
    assert_error(a.try_select_mut(3..=5), &["3..=5", "length 5"]);
    assert_error(a.try_select(4..2), &["4..2"]);
    assert_error((&a * 2.0).try_select(..=usize::MAX), &["length 5"]);
    assert_error(m.try_select(7..), &["7..", "length 6"]);
    assert_error(m.try_block_mut(.., 1..4), &["block", "1..4", "length 3"]);
    assert_error(a.try_reshape(2, 3), &["reshape", "vector[5]", "matrix[2x3]"]);
    assert_error(m.try_reshape(usize::MAX, 2), &["reshape", "matrix[2x3]", "too large"]);
    assert_error((&m + 1.0).try_reshape(2, 2), &["matrix[2x3]", "matrix[2x2]"]);
    assert_eq!(m.t().try_reshape(1, 6).and_then(|flat| flat.shape()), Ok((1, 6)));
    assert_panics(|| a.select(6..), &["6..", "length 5"]);
    assert_panics(|| a.at(5), &["index 5", "length 5"]);
    assert_panics(|| a.step_by(0), &["step_by", "0"]);
    assert_panics(|| a.reshape(2, 3), &["reshape", "vector[5]", "matrix[2x3]"]);
    assert_panics(|| m.row(2), &["row", "index 2", "length 2"]);
    assert_panics(|| (&m + 1.0).col(3), &["col", "index 3", "length 3"]);
    assert_panics(|| m.at_mut(0, 3), &["index 3"]);
}

#[test]
fn a_bad_index_is_named_and_nothing_is_written() -> Outcome {
    let (x, mut y) = (vector(&counting(5)), vector(&[7.0_f32; 3]));
    let (good, bad) = (vector(&[4_u64, 0, 1]), vector(&[1_u64, u64::MAX, 2]));
    assert_error(y.assign(x.gather(&bad)), &["gather", "18446744073709551615", "length 5"]);
    assert_error(y.assign(x.gather(good.gather(&good))), &["index 4", "length 3"]);
    let stored = good.gather(&bad).sum();
    let indirect = x.gather(full(2, 0) + &stored);
    for result in [indirect.eval().map(drop), indirect.eval().map(drop), stored.eval().map(drop)] {
        assert_error(result, &["18446744073709551615", "length 3"]);
    }
    assert_error(y.scatter(&good, 1.0), &["scatter", "index 4", "length 3"]);
    assert_error(y.scatter(&good % 3, &x), &["scatter", "vector[3]", "vector[5]"]);
    assert_error(x.as_col().gather_rows(&good + 1).eval(), &["gather_rows", "index 5"]);
    // They are checked even where no element depends on them.
    let no_columns = || x.as_col().block(.., ..0).gather_rows(&bad);
    assert_error(no_columns().sum().get(), &["gather_rows", "length 5"]);
    assert_error(no_columns().matmul(no_columns().t()).t().eval(), &["gather_rows", "length 5"]);
    assert_error(x.gather(&bad).powi(0).eval(), &["gather", "length 5"]);
    assert_error(x.select(..0).gather(&good).eval(), &["index 4", "length 0"]);
    assert_eq!(
        (y.to_vec()?, x.select(..0).gather(good.select(..0)).to_vec()?),
        (vec![7.0; 3], vec![])
    );
    Ok(())
}

#[test]
fn sizes_that_overflow_or_exceed_the_device_fail_at_once() {
    assert_error(ClVector::<f64>::zeros(usize::MAX), &["too large"]);
    assert_error(
        ClMatrix::<u8>::zeros(1 << 33, 1 << 33),
        &["8589934592 x 8589934592", "too large"],
    );
    assert_error(ClVector::<f32>::zeros(1 << 44), &["70368744177664 bytes", "limit"]);
    let long = || ramp(1 << 40, 0.0_f32, 1.0);
    assert_error((long().as_row() + long().as_col()).sum().get(), &["too large"]);
    assert_error(long().upsample(usize::MAX).eval(), &["too large"]);
    assert_error(eye::<f32>(usize::MAX).eval(), &["too large"]);
    assert_error(linspace(0.0_f32, 1.0, usize::MAX).rotate(1).eval(), &["too large"]);
    let nothing =
        ClVector::<f32>::zeros(1 << 17).unwrap().step_by(1 << 16).select(..0).reshape(0, 1 << 48)
            * 2.0;
    assert_eq!(nothing.to_vec(), Ok(vec![]));
    assert_error(long().to_vec(), &["too large"]);
}

#[test]
fn devices_do_not_mix_but_arrays_move() -> Outcome {
    let (here, other) = (vector(&counting(4)), private_device());
    let mut there = here.rev().to_device(&other)?;
    assert_error(
        (&here + &there).eval(),
        &["`add`", &here.device().to_string(), &other.to_string(), "to_device"],
    );
    assert_error(there.assign(&here), &["device mismatch", "`assign`"]);
    assert_error(here.expr().eval_on(&other), &["device mismatch"]);
    assert_eq!(
        (there.device(), (&here + there.to_device(here.device())?).to_vec()?),
        (&other, vec![3.0; 4])
    );
    for device in Device::all()? {
        assert_eq!((here.to_device(&device)? + ramp(4, 1.0, 0.0)).to_vec()?, [1.0, 2.0, 3.0, 4.0]);
    }
    Ok(())
}
