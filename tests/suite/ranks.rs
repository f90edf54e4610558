//! The calls of arrays with many axes: ndarray's types and `s!`, printing, errors and what fuses.

use crate::common::*;
use clfuse::prelude::*;
use ndarray::prelude::*;

fn counted<S: Dims>(dims: S) -> Expr<f32, S::Rank> {
    ramp(dims.as_ref().iter().product(), 0.0_f32, 1.0).to_shape(dims)
}

fn block() -> clfuse::Result<(ClArray3<f32>, Array3<f32>)> {
    let host = Array3::from_shape_fn((4, 5, 6), |(i, j, k)| (30 * i + 6 * j + k) as f32);
    Ok((ClArray3::from_slice([4, 5, 6], &counting(120))?, host))
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "negative ends count from the back")]
fn slices_mean_what_they_do_in_ndarray() -> Outcome {
    let (mut x, mut host) = block()?;
    macro_rules! agree {
        ($([$($part:tt)*])*) => {$(
            assert_eq!(x.slice(s![$($part)*]).to_ndarray()?, host.slice(s![$($part)*]));
            assert_eq!((&x * 1.0).slice(s![$($part)*]).len()?, x.slice(s![$($part)*]).len());
        )*};
    }
    agree!([1..-1, .., ..;2] [-1, ..;-2, 1..5;-3] [NewAxis, 2, 3..1, NewAxis, -2..] [3, -5, 0] [..0, 5.., ..;-9]);
    (x.slice(s![..-1, 2, ..;-1]) * 2.0).assign_to(x.slice_mut(s![1.., -1, ..]))?;
    let doubled = &host.slice(s![..-1, 2, ..;-1]) * 2.0;
    host.slice_mut(s![1.., -1, ..]).assign(&doubled);
    assert_eq!(x.to_ndarray()?, host);
    assert_error(x.try_slice(s![-5, .., ..]), &["slice", "index -5", "length 4"]);
    assert_error(
        x.try_slice_mut(s![.., ..6, ..]),
        &["slice", "range ..6 along axis 1 of array[4x5x6]", "length 5"],
    );
    Ok(())
}

#[test]
fn ndarrays_of_any_rank_and_order_convert() -> Outcome {
    let (x, host) = block()?;
    for view in [
        host.view(),
        host.t(),
        host.view().permuted_axes([1, 2, 0]),
        host.slice(s![..;-1, 1.., ..;2]),
    ] {
        assert_eq!(Array3::try_from(&ClArray3::try_from(&view)?)?, view);
    }
    assert_eq!(ClScalar::from_ndarray(&arr0(2_i16))?.to_ndarray()?, arr0(2));
    let six = host.to_shape((2, 2, 5, 1, 2, 3))?;
    assert_eq!(x.to_shape([2, 2, 5, 1, 2, 3]).to_ndarray()?, six);
    assert_eq!(ClArray6::from_ndarray(&six)?.at(1, 0, 4, 0, 1, 2).get()?, 89.0);
    Ok(())
}

#[test]
fn the_calls_of_matrices_work_with_more_axes() -> Outcome {
    let (mut x, host) = block()?;
    assert_eq!(
        (x.dims(), x.t().dims(), x.swap_axes(Axis(1), Axis(2)).dims()),
        ([4, 5, 6], [6, 5, 4], [4, 6, 5])
    );
    assert_eq!(x.index_axis(Axis(1), 2).insert_axis(Axis(2)).dims(), [4, 6, 1]);
    assert_eq!(x.t().flatten().select(..3).to_vec()?, [0.0, 30.0, 60.0]);
    assert_eq!((x.reshape(2, 60).at(1, 1).get()?, x.select(7..8).to_vec()?), (61.0, vec![7.0]));
    assert_eq!((x.dot(&x).get()?, x.t().argmax().get()?), ((&host * &host).sum(), 119));
    let first = x.slice_axis(Axis(0), ..1);
    let want = (&host * &host.slice(s![..1, .., ..])).sum_axis(Axis(2)).sum_axis(Axis(1));
    assert_eq!(x.dot_axis(first, [Axis(2), Axis(1)]).to_ndarray()?, want);
    assert_eq!(vector(&[1_u8, 2]).broadcast([2, 1, 2]).to_vec()?, [1, 2, 1, 2]);
    let indices = vector(&[2_u32, 0, 1, 1]).to_shape([2, 1, 2]).expr();
    assert_eq!(vector(&[5_i8, 6, 7]).gather(indices).to_ndarray()?, array![[[7, 5]], [[6, 6]]]);

    x.at_mut(3, 4, 5).assign(-1.0)?;
    x.to_shape_mut([20, 2, 3]).index_axis(Axis(0), 0).t().write_from(&counting(6))?;
    assert_eq!(
        (x.select(..6).to_vec()?, x.min().get()?),
        (vec![0.0, 2.0, 4.0, 1.0, 3.0, 5.0], -1.0)
    );
    assert_eq!(x.set(x.permute([2, 0, 1]).expr())?.dims(), [6, 4, 5]);
    Ok(())
}

#[test]
fn printing_nests_and_abbreviates_each_axis() -> Outcome {
    let small = counted([2, 2, 3]).eval()?;
    assert_eq!(small.to_string(), small.to_ndarray()?.to_string());
    assert!(format!("{small:?}").contains("11.0]]], array[2x2x3] on "));
    let large = counted([100, 1, 2, 10]).eval()?;
    let text = large.to_string();
    assert!(text.starts_with(
        "[[[[0, 1, 2, ..., 7, 8, 9],\n   [10, 11, 12, ..., 17, 18, 19]]],\n\n\n [[[20, "
    ));
    assert!(
        text.contains("59]]],\n\n\n ...,\n\n\n [[[1940, ")
            && text.ends_with("1997, 1998, 1999]]]]")
    );
    assert_eq!(format!("{large:#}").matches(char::is_numeric).count(), 6890);
    assert_eq!(ClArray3::<u8>::zeros([2, 0, 1 << 40])?.to_string(), "[[],\n\n []]");
    Ok(())
}

#[test]
fn errors_name_the_operation_and_the_shapes() -> Outcome {
    let (mut x, _) = block()?;
    let other = ClArray3::<f32>::zeros([4, 6, 5])?;
    let both = |name| [name, "array[4x5x6]", "array[4x6x5]"];
    assert_error((&x + &other).dims(), &both("add"));
    assert_error(x.dot(&other).get(), &both("dot"));
    assert_error(x.concat_axis(Axis(1), &other).eval(), &both("concat_axis"));
    assert_error(x.try_broadcast([4, 6, 5]), &both("broadcast"));
    assert_error(x.assign(&other), &both("assign"));
    assert_error(x.matmul(&x).eval(), &["matmul", "array[4x5x6] and array[4x5x6]", "inner"]);
    assert_error(
        x.matmul(other.slice_axis(Axis(0), 1..)).eval(),
        &["array[3x6x5]", "leading axes"],
    );
    assert_error(x.try_to_shape([7, 17]), &["to_shape", "array[4x5x6]", "matrix[7x17]"]);
    assert_error(x.t().try_to_shape([121]), &["to_shape", "array[6x5x4]", "vector[121]"]);
    assert_error(
        ClArray3::from_slice([1, 2, 3], &[0_u8]),
        &["from_slice", "array[1x2x3]", "vector[1]"],
    );

    assert_error(x.var_axis([Axis(2), Axis(2)], 0).dims(), &["var_axis", "axis 2 is named twice"]);
    assert_error(x.sum_axis([Axis(0), Axis(3)]).dims(), &["sum_axis", "axis 3 of array[4x5x6]"]);
    assert_error(x.cumsum_axis(Axis(usize::MAX)).dims(), &["cumsum_axis", "out of bounds"]);
    assert_error(x.rotate_axis(Axis(3), 1).dims(), &["rotate_axis", "axis 3"]);
    assert_error(x.try_permute([0, 1, 1]), &["permute", "axis 1 is named twice in [0, 1, 1]"]);
    assert_error(x.try_permute_mut([0, 1, 3]), &["permute", "axis 3"]);
    assert_error(x.try_insert_axis(Axis(4)), &["insert_axis", "new axis 4"]);
    assert_error(x.to_shape([1, 1, 1, 4, 5, 6]).try_insert_axis(Axis(0)), &["the most axes"]);
    assert_error(x.try_index_axis(Axis(1), 5), &["index_axis", "index 5", "length 5"]);
    assert_error(x.try_at(1, 5, 0), &["at", "index 5 along axis 1 of array[4x5x6]"]);
    assert_error(
        x.index_axis(Axis(0), 1).try_block(1..3, 2..7),
        &["block", "range 2..7 along axis 1 of matrix[5x6]"],
    );
    assert_error(x.try_step_by_axis(Axis(1), 0), &["step_by_axis", "must not be 0"]);
    assert_error(
        x.gather_axis(Axis(2), vector(&[6_u32])).eval(),
        &["gather_axis", "index 6", "length 6"],
    );

    assert_error(
        ClArray4::<u8>::zeros([1 << 16; 4]),
        &["65536 x 65536 x 65536 x 65536", "too large"],
    );
    assert_error(ClArray3::<u8>::zeros([0, usize::MAX, 2]), &["too large"]);
    // Their product wraps around to 120.
    assert_error(x.try_to_shape([(1 << 61) + 15, 8, 1]), &["too large"]);
    assert_error(x.at(0, 0, 0).try_broadcast([1 << 20; 3]), &["too large"]);
    assert_eq!(
        x.at(0, 0, 1).broadcast([3, 1 << 40, 2]).rev_axis(Axis(1)).at(2, 1 << 39, 1).get()?,
        1.0
    );
    Ok(())
}

#[test]
fn typical_jobs_are_one_kernel() -> Outcome {
    let images = counted([8, 60, 50, 3]).cast::<u8>().eval()?;
    let (x, means) = (images.cast::<f32>().eval()?, vector(&[1.0_f32, 2.0, 3.0]));
    let softmax = |axis| {
        let grown = exp(&x - x.max_axis(Axis(axis)).insert_axis(Axis(axis)));
        &grown / grown.sum_axis(Axis(axis)).insert_axis(Axis(axis))
    };
    let last_two = [Axis(2), Axis(3)];
    let explained = [
        (images.cast::<f32>() - means.to_shape([1, 1, 1, 3])).permute([0, 3, 1, 2]).explain()?,
        x.to_shape([8, 30, 2, 25, 2, 3]).max_axis([Axis(2), Axis(4)]).explain()?,
        x.var_axis([Axis(0), Axis(2)], 1).sqrt().insert_axis(Axis(0)).explain()?,
        softmax(3).explain()?,
        softmax(0).explain()?,
        (&x - x.mean_axis(last_two).to_shape([8, 60, 1, 1])).explain()?,
        (x.cumsum_axis(Axis(1)) * 2.0).explain()?,
        (x.swap_axes(Axis(2), Axis(3)).matmul(&x) + 1.0).explain()?,
        x.permute([0, 3, 1, 2]).to_shape([24, 3000]).explain()?,
    ];
    assert_each(
        "kernels",
        &explained.map(|text| text.lines().next().map(String::from)),
        &[(); 9],
        |_, line, ()| line.as_ref().is_some_and(|line| line.contains(": 1 kernel(s)")),
    );
    Ok(())
}

#[test]
fn many_differently_strided_operands_stay_within_the_argument_limit() -> Outcome {
    let arrays = (0..40).map(|n| counted([2, 2, 2, 2, 2, 2 + n]).eval());
    let arrays = arrays.collect::<clfuse::Result<Vec<_>>>()?;
    let sum: Expr<f32, Rank6> = arrays.iter().map(|x| x.slice_axis(Axis(5), ..2).t()).sum();
    let mut want = Array6::zeros([2; 6]);
    for x in &arrays {
        want += &x.to_ndarray()?.slice(s![.., .., .., .., .., ..2]).t();
    }
    assert_eq!(sum.to_ndarray()?, want);
    Ok(())
}

/// Such indices are never read, so the kernel that would compute and remember them does not run.
#[test]
fn computed_indices_into_an_axis_that_is_the_same_throughout() -> Outcome {
    let (mut row, indices) = (matrix(1, 3, &counting(3)), vector(&[0_u32, 0]).cumsum());
    let (repeated, ones) = (row.gather_rows(&indices), full(3, 1.0_f32).gather(&indices));
    for _ in 0..3 {
        assert_eq!(
            (repeated.to_vec()?, ones.sum().get()?),
            (vec![0.0, 1.0, 2.0, 0.0, 1.0, 2.0], 2.0)
        );
    }
    assert_eq!(indices.to_vec()?, [0, 0]);
    // The kernel that is left overlaps its destination.
    let first = vector(&[7_u32]).argmin().to_shape([1]);
    row.assign(row.gather_rows(&first).rev_axis(Axis(1)))?;
    assert_eq!(row.to_vec()?, [2.0, 1.0, 0.0]);
    Ok(())
}
