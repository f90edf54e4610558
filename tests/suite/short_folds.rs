//! Reductions of a few terms, within other work.

use crate::common::*;
use clfuse::prelude::*;
use proptest::prelude::*;

const POINTS: usize = 5003;
const CENTRES: usize = 7;
const PART: Axis = Axis(2);

fn kernels<T: Element, D: Rank>(x: &Expr<T, D>) -> clfuse::Result<usize> {
    Ok(x.explain()?.matches("// Kernel").count())
}

/// Small whole numbers, whose sums and products are exact in any order.
fn whole(len: usize, seed: u64) -> Vec<f32> {
    noise::<f32>(len, seed).iter().map(|x| (3.0 * x).round()).collect()
}

/// Each point less each centre is folded, and then measured from the least for that point.
fn check_pairs(choice: u8, parts: usize) -> Outcome {
    let (points, centres) = (whole(POINTS * parts, 1), whole(CENTRES * parts, 2));
    let apart = vector(&points).to_shape([POINTS, 1, parts])
        - vector(&centres).to_shape([1, CENTRES, parts]);
    let folded = match choice {
        0 => apart.sum_axis(PART),
        1 => apart.product_axis(PART),
        2 => apart.dot_axis(&apart, PART),
        3 => apart.max_axis(PART),
        4 => apart.argmin_axis(PART).cast(),
        5 => (apart.mean_axis(PART) * parts as f32).round(),
        6 => apart.norm_l2_axis(PART).sqr().round(),
        7 => apart.gt(0.0).count_axis(PART).cast(),
        _ => complex(&apart, 1.0).sum_axis(PART).norm_sqr(),
    };
    let got = &folded - folded.min_axis(Axis(1)).as_col();
    assert_eq!(kernels(&got)?, 1, "{choice} of {parts}");

    let fold = |point: &[f32], centre: &[f32]| {
        let apart = || point.iter().zip(centre).map(|(a, b)| a - b);
        let least = apart().fold(f32::MAX, f32::min);
        match choice {
            0 | 5 => apart().sum(),
            1 => apart().product(),
            2 | 6 => apart().map(|x| x * x).sum(),
            3 => apart().fold(f32::MIN, f32::max),
            4 => apart().take_while(|&x| x != least).count() as f32,
            7 => apart().filter(|&x| x > 0.0).count() as f32,
            _ => apart().sum::<f32>().powi(2) + (parts * parts) as f32,
        }
    };
    let row = |point| {
        let folded: Vec<f32> = centres.chunks(parts).map(|centre| fold(point, centre)).collect();
        let least = folded.iter().copied().fold(f32::MAX, f32::min);
        folded.into_iter().map(move |x| x - least)
    };
    let want: Vec<_> = points.chunks(parts).flat_map(row).collect();
    assert_equal(&format!("{choice} of {parts}"), &got.to_vec()?, &want);
    Ok(())
}

proptest! {
    #![proptest_config(cases(1))]

    #[test]
    fn each_reducer_within_a_row_matches_the_host(parts in prop::array::uniform9(2_usize..6)) {
        (0..).zip(parts).for_each(|(choice, parts)| check_pairs(choice, parts).unwrap());
    }
}

#[test]
fn blocks_are_pooled_within_a_reduction_and_keep_their_special_values() -> Outcome {
    let (rows, cols) = (190, 180);
    let mut x = whole(rows * 2 * cols * 3, 3);
    x[..3].fill(f32::MAX);
    x[3 * cols..][..3].fill(f32::MAX);
    x[9 * cols] = f32::NAN;
    let blocks = vector(&x).to_shape([rows, 2, cols, 3]).expr();
    let got = blocks.mean_axis([Axis(1), Axis(3)]).max_axis(Axis(1));
    assert_eq!(kernels(&got)?, 1);

    let mean = |i: usize, j: usize| {
        (0..6).map(|k| f64::from(x[((2 * i + k / 3) * cols + j) * 3 + k % 3])).sum::<f64>() / 6.0
    };
    let most = |a: f64, b: f64| if a.is_nan() || a > b { a } else { b };
    let want = Vec::from_iter((0..rows).map(|i| (0..cols).map(|j| mean(i, j)).fold(-9.0, most)));
    assert_each("peaks", &got.to_vec()?, &want, |_, &got, want| {
        got.is_nan() == want.is_nan()
            && (want.is_nan() || (f64::from(got) / want - 1.0).abs() < 4e-7)
    });
    Ok(())
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "negative ends count from the back")]
fn a_stencil_of_sums_may_overwrite_their_terms() -> Outcome {
    let (rows, cols, x) = (302, 500, whole(302 * 500 * 3, 4));
    let mut image = vector(&x).to_shape([rows, cols, 3]).eval()?;
    let grey = image.sum_axis(PART);
    let window = |k: usize| grey.block(k / 3..k / 3 + rows - 2, k % 3..k % 3 + cols - 2);
    let blurred: MatrixExpr<f32> = (0..9).map(window).sum();
    assert_eq!(kernels(&blurred)?, 1);
    blurred.assign_to(image.slice_mut(s![1..-1, 1..-1, 0]))?;

    let mut want = x.clone();
    for (i, j) in (1..rows - 1).flat_map(|i| (1..cols - 1).map(move |j| (i, j))) {
        let line = |i: usize| x[(i * cols + j - 1) * 3..][..9].iter().sum::<f32>();
        want[(i * cols + j) * 3] = line(i - 1) + line(i) + line(i + 1);
    }
    assert_equal("image", &image.to_vec()?, &want);
    Ok(())
}
