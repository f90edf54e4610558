//! Values that are read at nearby offsets.

use crate::common::*;
use crate::loops::{gpu_group, ran};
use clfuse::prelude::*;
use ndarray::{Array3, s};
use proptest::prelude::*;

/// Each is a shift down and a shift right.
type Taps = Vec<[usize; 2]>;

fn halo(taps: &Taps) -> [usize; 2] {
    [0, 1].map(|axis| taps.iter().map(|tap| tap[axis]).max().unwrap_or(0))
}

/// Integers wrap alike on both sides, so that every bit can be compared.
fn check_stages(stages: &[Taps], dims: [usize; 3]) -> Outcome {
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
    assert_equal(
        &format!("{stages:?} on {dims:?}"),
        &x.to_vec()?,
        &want.into_raw_vec_and_offset().0,
    );
    Ok(())
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn chains_of_stencils_match_the_host(
        stages in prop::collection::vec(prop::collection::vec([0_usize..5, 0_usize..9], 1..9), 1..4),
        (batches, cols) in (1_usize..3, 220_usize..2500),
    ) {
        check_stages(&stages, [batches, 40 + 150_000 / cols, cols]).unwrap();
    }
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
