//! Values that are read at nearby offsets.

use crate::common::*;
use crate::loops::{gpu_group, ran};
use clfuse::prelude::*;
use ndarray::{Array3, ArrayView1, s};
use proptest::prelude::*;

/// Each is a shift down and a shift right.
type Taps = Vec<[usize; 2]>;

fn halo(taps: &Taps) -> [usize; 2] {
    [0, 1].map(|axis| taps.iter().map(|tap| tap[axis]).max().unwrap_or(0))
}

/// Integers wrap alike on both sides, so that every bit can be compared.
fn stages_of(stages: &[Taps], dims: [usize; 3]) -> clfuse::Result<(Expr<u32, Rank3>, Array3<u32>)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut want = Array3::from_shape_simple_fn(dims, || random.u32(..));
    let mut x = ClArray3::from_ndarray(&want)?.expr();
    for taps in stages {
        let [rows, cols] = [0, 1].map(|axis| want.shape()[axis + 1] - halo(taps)[axis]);
        let part = |&[i, j]: &[usize; 2]| s![.., i..i + rows, j..j + cols];
        let sum = (3_u32..).zip(taps).map(|(weight, tap)| x.slice(part(tap)) * weight);
        let sum: Expr<u32, Rank3> = sum.sum();
        x = &sum ^ (&sum >> 7);
        let mut next = Array3::<u32>::zeros([dims[0], rows, cols]);
        for (weight, tap) in (3_u32..).zip(taps) {
            next.zip_mut_with(&want.slice(part(tap)), |sum, x| {
                *sum = sum.wrapping_add(x.wrapping_mul(weight))
            });
        }
        want = next.mapv(|sum| sum ^ (sum >> 7));
    }
    Ok((x, want))
}

fn check_stages(stages: &[Taps], dims: [usize; 3]) -> Outcome {
    let (x, want) = stages_of(stages, dims)?;
    let want = Vec::from_iter(want);
    assert_equal(&format!("{stages:?} on {dims:?}"), &x.to_vec()?, &want);
    Ok(())
}

/// Reduces the last stage along its rows, down its columns, or both.
fn check_folds(stages: &[Taps], dims: [usize; 3], ending: u8) -> Outcome {
    let (x, want) = stages_of(stages, dims)?;
    let want = want.mapv(u64::from);
    let (got, want) = match ending {
        0 => (x.sum_axis(Axis(2)).to_vec()?, Vec::from_iter(want.sum_axis(ndarray::Axis(2)))),
        1 => {
            let range = |column: ArrayView1<u64>| {
                column.fold(0, |a, &b| a.max(b)) - column.fold(u64::MAX, |a, &b| a.min(b))
            };
            let got = (x.max_axis(Axis(1)) - x.min_axis(Axis(1))).cast::<u64>();
            (got.to_vec()?, Vec::from_iter(want.map_axis(ndarray::Axis(1), range)))
        }
        _ => (vec![x.sum().get()?], vec![want.sum()]),
    };
    assert_equal(&format!("{stages:?} on {dims:?}, then {ending}"), &got, &want);
    Ok(())
}

/// Enough for a reduction to get a stencil's loop, on any device so far.
const FOLDED: usize = 3 << 20;

fn stages() -> impl Strategy<Value = Vec<Taps>> {
    prop::collection::vec(prop::collection::vec([0_usize..5, 0_usize..9], 1..9), 1..4)
}

fn columns() -> impl Strategy<Value = usize> {
    (0.0..11.3_f64).prop_map(|power| 32 + power.exp2() as usize)
}

proptest! {
    #![proptest_config(cases(4))]

    #[test]
    fn chains_of_stencils_match_the_host(stages in stages(), batches in 1_usize..3, cols in columns()) {
        check_stages(&stages, [batches, 40 + 600_000 / cols, cols]).unwrap();
    }
}

proptest! {
    #![proptest_config(cases(3))]

    #[test]
    fn reductions_of_stencils_match_the_host(stages in stages(), cols in columns(), ending in 0_u8..3) {
        check_folds(&stages, [2, FOLDED / 2 / cols, cols], ending).unwrap();
    }
}

#[test]
fn reductions_of_long_rows_and_of_small_planes() -> Outcome {
    let square = Vec::from_iter((0..9).map(|k| [k / 3, k % 3]));
    check_folds(&[Vec::from_iter((0..7).map(|k| [0, 9 * k]))], [1, 3, FOLDED / 3], 0)?;
    check_folds(&[square.clone(), square], [FOLDED / 900, 33, 31], 1)
}

/// The terms add up to more than the type holds, and one part has a NaN.
#[test]
fn a_mean_of_a_stencil_keeps_its_special_values() -> Outcome {
    let (rows, cols) = (FOLDED / 1000, 1000);
    let mut x = vec![2_f32.powi(124); rows * cols];
    x[40 * cols + 500] = f32::NAN;
    let m = matrix(rows, cols, &x);
    let sums: MatrixExpr<f32> = (0..8).map(|k| m.block(.., k..k + cols - 7).expr()).sum();
    assert_each("means", &sums.mean_axis(Axis(1)).to_vec()?, &vec![(); rows], |i, mean, _| {
        if i == 40 { mean.is_nan() } else { (mean / 2_f32.powi(127) - 1.0).abs() < 4e-7 }
    });
    Ok(())
}

#[test]
fn long_rows_and_long_chains() -> Outcome {
    let along = |taps: usize, step: usize| (0..taps).map(|k| [0, k * step]).collect::<Taps>();
    check_stages(&[along(7, 1), along(9, 40)], [1, 3, 70_001])?;
    check_stages(&vec![vec![[0, 1], [1, 0], [1, 2], [2, 1]]; 12], [1, 430, 430])
}

#[test]
fn a_blur_in_two_directions_is_one_kernel_with_the_bits_of_two() -> Outcome {
    let (rows, cols) = (301, 555);
    let image = matrix(rows, cols, &noise::<Complex32>(rows * cols, 1));
    let along: MatrixExpr<_> =
        (0..9).map(|k| image.block(.., k..k + cols - 8) * (k as f32 + 0.1)).sum();
    let down = |x: MatrixExpr<Complex32>| -> MatrixExpr<_> {
        (0..9).map(|k| x.block(k..k + rows - 8, ..) * 0.3).sum()
    };
    let stored = down(along.eval()?.expr()).to_vec()?;
    assert_bits("blur", &ran("stencil Stencil", || down(along).to_vec())?, &stored);
    Ok(())
}

/// Its tile has corners that lie before the array's first element and after its last.
#[test]
fn a_cross_reads_nothing_outside_its_array_and_may_overwrite_it() -> Outcome {
    let (rows, cols, pitch) = (400, 380, 384);
    let x: Vec<_> = (0..(rows + 3) * pitch + cols).map(|n| (n * n % 251) as u8).collect();
    let mut v = vector(&x);
    let starts = [0, 1, 2, 3, 4].map(|down| down * pitch);
    let starts =
        [&starts[..], &[2 * pitch - 2, 2 * pitch - 1, 2 * pitch + 1, 2 * pitch + 2]].concat();
    let len = (rows - 1) * pitch;
    let part = |start: &usize| {
        v.select(*start..start + len).reshape(rows - 1, pitch).block(.., ..cols - 4).expr()
    };
    let sum: MatrixExpr<u8> = starts.iter().map(|start| part(&start.saturating_sub(4))).sum();
    let at = |n: usize| n / (cols - 4) * pitch + n % (cols - 4);
    let add = |n| {
        starts.iter().fold(0_u8, |sum, start| sum.wrapping_add(x[start.saturating_sub(4) + at(n)]))
    };
    let want: Vec<_> = (0..(rows - 1) * (cols - 4)).map(add).collect();
    assert_eq!(sum.explain()?.contains("stencil"), gpu_group().is_some());
    sum.assign_to(v.select_mut(..len).reshape_mut(rows - 1, pitch).block_mut(.., ..cols - 4))?;
    assert_equal(
        "cross",
        &v.select(..len).reshape(rows - 1, pitch).block(.., ..cols - 4).to_vec()?,
        &want,
    );
    Ok(())
}
