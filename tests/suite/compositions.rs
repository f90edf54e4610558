//! Random chains of folds, stencils and transposes on large matrices, where the planner's ways of keeping
//! values on chip meet each other. Integers wrap alike on both sides, so every bit is compared.

use crate::common::*;
use clfuse::prelude::*;
use fastrand::Rng;
use ndarray::{Array2, ArrayView1, ArrayViewMut1, Zip};
use proptest::prelude::*;

/// An expression, and its value on the host.
type Both = (MatrixExpr<u32>, Array2<u32>);

fn read(dims: (usize, usize), random: &mut Rng) -> clfuse::Result<Both> {
    let host = Array2::from_shape_simple_fn(dims, || random.u32(..));
    Ok((ClMatrix::from_ndarray(&host)?.expr(), host))
}

fn join(a: &Array2<u32>, b: &Array2<u32>, join: fn(u32, u32) -> u32) -> Array2<u32> {
    Zip::from(a).and_broadcast(b).map_collect(|&a, &b| join(a, b))
}

/// The greatest element or the sum of each line, with the axis kept.
fn fold((x, host): &Both, axis: usize, takes_max: bool) -> Both {
    let (folded, step): (_, fn(u32, u32) -> u32) = match takes_max {
        true => (x.max_axis(Axis(axis)), u32::max),
        false => (x.sum_axis(Axis(axis)).cast(), u32::wrapping_add),
    };
    let line = |line: ArrayView1<u32>| line.iter().copied().fold(0, step);
    let host = host.map_axis(ndarray::Axis(axis), line).insert_axis(ndarray::Axis(axis));
    (folded.insert_axis(Axis(axis)), host)
}

fn stencil((x, host): &Both, random: &mut Rng) -> Both {
    let (rows, cols) = host.dim();
    let [down, right] = match random.u8(..3) {
        0 => [0, random.usize(..=cols / 2)],
        _ => [rows, cols].map(|len| random.usize(..=(len / 4).min(6))),
    };
    let mut tap = |_| {
        let (i, j) = (random.usize(..=down), random.usize(..=right));
        let (rows, cols) = (i..i + rows - down, j..j + cols - right);
        (x.block(rows.clone(), cols.clone()), host.slice(ndarray::s![rows, cols]).to_owned())
    };
    let taps: Vec<_> = (0..8).map(&mut tap).collect();
    let add = |a: Both, b: Both| (a.0 + b.0, join(&a.1, &b.1, u32::wrapping_add));
    taps.into_iter().take(random.usize(2..9)).reduce(add).expect("there are taps")
}

fn step(both: Both, name: &str, random: &mut Rng) -> clfuse::Result<Both> {
    let (axis, (rows, cols)) = (random.usize(..2), both.1.dim());
    Ok(match name {
        "stencil" => stencil(&both, random),
        "scramble" => (0..6).fold(both, |(x, host), _| {
            ((&x ^ (&x >> 7)) * 77, host.mapv(|x| (x ^ (x >> 7)).wrapping_mul(77)))
        }),
        "fold" => {
            let (folded, on_host) = fold(&both, axis, random.bool());
            (both.0 - folded, join(&both.1, &on_host, u32::wrapping_sub))
        }
        "scan" => {
            let (x, mut host) = both;
            let scan = |mut line: ArrayViewMut1<u32>| {
                (1..line.len()).for_each(|n| line[n] = line[n].wrapping_add(line[n - 1]));
            };
            host.lanes_mut(ndarray::Axis(axis)).into_iter().for_each(scan);
            (x.cumsum_axis(Axis(axis)).cast(), host)
        }
        "transposed" => {
            let (other, on_host) = read((cols, rows), random)?;
            (both.0 ^ other.t(), both.1 ^ on_host.t())
        }
        _ => {
            // The nearest of a few levels for each column.
            let (levels, on_host) = read((cols, random.usize(2..6)), random)?;
            let apart = both.0.insert_axis(Axis(2)) ^ levels.insert_axis(Axis(0));
            let nearest = |(_, j), &x: &u32| on_host.row(j).fold(u32::MAX, |a, b| a.min(x ^ b));
            (apart.min_axis(Axis(2)), Zip::indexed(&both.1).map_collect(nearest))
        }
    })
}

fn check(steps: &[&str], dims: (usize, usize), seed: u64) -> Outcome {
    let mut random = Rng::with_seed(seed);
    let mut both = read(dims, &mut random)?;
    for name in steps {
        both = step(both, name, &mut random)?;
    }
    for axis in [0, 1] {
        if random.u8(..3) == 0 {
            both = fold(&both, axis, random.bool());
        }
    }
    assert_equal("chain", &both.0.to_vec()?, &Vec::from_iter(both.1));
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..cases(4) })]

    #[test]
    fn chains_of_any_steps_match_the_host(
        steps in prop::collection::vec(
            prop::sample::select(&["stencil", "stencil", "scramble", "fold", "fold", "scan", "transposed", "short"][..]),
            2..6,
        ),
        cols in (1.0..17.0_f64).prop_map(|power| power.exp2() as usize),
        rounding in prop::sample::select(&[1_usize, 8][..]),
        seed in prop::num::u64::ANY,
    ) {
        let cols = cols.next_multiple_of(rounding);
        check(&steps, ((3 << 20) / cols, cols), seed).unwrap();
    }
}

/// One of the filters, with whole numbers for results.
fn filtered(x: Expr<f32, Rank5>, kind: usize, axis: Axis) -> Expr<f32, Rank5> {
    let taps =
        |dims: [usize; 5]| (ramp(dims.iter().product(), 0_u32, 1) % 3).cast::<f32>().to_shape(dims);
    match kind {
        0 => x.correlate(taps([2, 2, 3, 2, 2]), Mode::Same),
        1 => x.upsample_axis(axis, 2).convolve(taps([1, 3, 1, 1, 3]), Mode::Full),
        2 => x.pad([(1, 2); 5], Edge::Wrap).windows_axis(axis, 3, 2).max_axis(Axis(5)),
        3 => x
            .concat_axis(axis, &x)
            .concat_axis(axis, &x)
            .windows_axis(axis, 10, 1)
            .sum_axis(Axis(5)),
        4 => linear_scan_axis(x.sgn(), &x, axis),
        _ => x.sos_filter_axis(&[[1.0, 2.0, 0.0, 1.0, 0.0, 1.0]], axis),
    }
}

proptest! {
    #![proptest_config(cases(3))]

    /// Other tests compare the stored filters with the host.
    #[test]
    fn a_filter_is_the_same_among_views_and_reductions(
        kind in 0..6_usize,
        axis in 0..5_usize,
        dims in [5..7_usize, 5..9_usize, 5..7_usize, 5..20_usize, 5..40_usize],
        [before, after] in [0..4_usize, 0..4_usize],
        order in Just(vec![0, 1, 2, 3, 4]).prop_shuffle(),
    ) {
        let (order, axis): ([usize; 5], _) = (order.try_into().unwrap(), Axis(axis));
        let drawn = ClRng::new(1).integers(dims.iter().product(), -3..4_i32).cast::<f32>().to_shape(dims);
        let stored = drawn.eval().unwrap();
        let source = match before {
            0 => drawn,
            1 => stored.permute(order).rev_axis(axis).expr(),
            2 => &stored - stored.max_axis(axis).insert_axis(axis),
            _ => stored.slice_axis(axis, ..1).broadcast(dims).expr(),
        };
        let finish = |y: Expr<f32, Rank5>| match after {
            0 => y.permute(order),
            1 => y.step_by_axis(Axis(order[0]), 2).slice_axis(Axis(order[1]), 1..).abs(),
            2 => y.slice_axis(axis, 1..).sum_axis(axis).insert_axis(axis),
            _ => y.rotate_axis(axis, 1) - &y,
        };
        let apart = filtered(source.eval().unwrap().expr(), kind, axis).eval().unwrap();
        let (got, want) = (finish(filtered(source, kind, axis)), finish(apart.expr()));
        assert_equal("fused", &got.to_vec().unwrap(), &want.to_vec().unwrap());
    }
}
