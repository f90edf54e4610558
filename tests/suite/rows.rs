//! Chains of reductions, scans and elementwise work along rows.

use crate::common::*;
use crate::loops::gpu_group;
use clfuse::prelude::*;
use proptest::prelude::*;

const ROW: Axis = Axis(1);

/// One link of a chain. All keep values near 1, so that one tolerance serves.
fn link(choice: u8, x: MatrixExpr<f32>, weights: &ClVector<f32>) -> MatrixExpr<f32> {
    let cols = weights.len() as f32;
    match choice {
        0 => &x - x.mean_axis(ROW).as_col(),
        1 => &x / sqrt(x.var_axis(ROW, 0) + 0.5).as_col(),
        2 => exp(&x - x.max_axis(ROW).as_col()),
        3 => x.cumsum_axis(ROW) / cols,
        4 => (1.0 + x.tanh() / cols).cumprod_axis(ROW),
        5 => &x + (x.dot_axis(weights.as_row(), ROW) / cols).as_col(),
        _ => x * weights.as_row(),
    }
}

fn link_on_host(choice: u8, row: &mut [f64], weights: &[f32]) {
    let cols = row.len() as f64;
    let mean = row.iter().sum::<f64>() / cols;
    let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / cols;
    let most = row.iter().copied().fold(f64::MIN, f64::max);
    let dot: f64 = row.iter().zip(weights).map(|(x, &w)| x * f64::from(w)).sum();
    let (mut sum, mut product) = (0.0, 1.0);
    for (x, &weight) in row.iter_mut().zip(weights) {
        (sum, product) = (sum + *x, product * (1.0 + x.tanh() / cols));
        *x = match choice {
            0 => *x - mean,
            1 => *x / (variance + 0.5).sqrt(),
            2 => (*x - most).exp(),
            3 => sum / cols,
            4 => product,
            5 => *x + dot / cols,
            _ => *x * f64::from(weight),
        };
    }
}

fn check_chain(choices: &[u8], ending: u8, rows: usize, cols: usize, is_random: bool) -> Outcome {
    let drawn = ClRng::new(3).uniform::<f32>(rows * cols + 5).select(5..).reshape(rows, cols);
    let (stored, host_weights) = (drawn.eval()?, noise::<f32>(cols, 2));
    let (start, weights) = (if is_random { drawn } else { stored.expr() }, vector(&host_weights));
    let x = choices.iter().fold(start, |x, &choice| link(choice, x, &weights));
    let mut want: Vec<_> = stored.to_vec()?.into_iter().map(f64::from).collect();
    for row in want.chunks_mut(cols) {
        choices.iter().for_each(|&choice| link_on_host(choice, row, &host_weights));
    }

    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let (got, want) = match ending {
        0 => (x.to_vec()?, want),
        1 => (x.mean_axis(ROW).to_vec()?, want.chunks(cols).map(mean).collect()),
        2 => (x.mean().to_vec()?, vec![mean(&want)]),
        _ => {
            let column = |j: usize| Vec::from_iter(want[j..].iter().step_by(cols).copied());
            let both = |j| mean(&column(j)) + column(j).into_iter().fold(f64::MIN, f64::max);
            ((x.mean_axis(Axis(0)) + x.max_axis(Axis(0))).to_vec()?, (0..cols).map(both).collect())
        }
    };
    // Each factor of a product is rounded.
    let products = choices.iter().filter(|&&choice| choice == 4).count();
    let tolerance = f64::from(f32::EPSILON) * (32 * choices.len() + products * cols) as f64;
    let what = format!("{choices:?}, then {ending}, of {rows} x {cols}");
    assert_each(&what, &got, &want, |_, &got, want| {
        (f64::from(got) - want).abs() <= tolerance * want.abs().max(1.0)
    });
    Ok(())
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn chains_match_the_host(
        choices in prop::collection::vec(0_u8..7, 1..5),
        ending in 0_u8..4,
        cols in (0.0..14.5_f64).prop_map(|power| power.exp2() as usize),
        elements in prop::sample::select(&[1_usize, 3000, 300_000][..]),
        is_random in prop::bool::ANY,
    ) {
        check_chain(&choices, ending, elements.div_ceil(cols), cols, is_random).unwrap();
    }
}

#[test]
fn many_rows_of_each_length_that_has_a_loop_of_its_own() -> Outcome {
    check_chain(&[3, 1], 1, 4100, 65, true)?;
    check_chain(&[0, 1], 0, 3001, 321, false)?;
    check_chain(&[3, 2], 3, 170_001, 11, false)?;
    check_chain(&[1], 3, 2501, 530, true)?;
    check_chain(&[2, 3], 0, 301, 1100, false)?;
    check_chain(&[2, 1], 0, 140, 16_400, false)
}

/// Moving sums from running ones, which are standardised and then differenced.
#[test]
fn windows_of_a_held_row() -> Outcome {
    for (rows, cols, window) in [(50_001, 9, 3), (2500, 150, 40), (301, 1000, 3)] {
        let x: Vec<_> = noise::<f32>(rows * cols, 5).iter().map(|x| (9.0 * x).round()).collect();
        let running = matrix(rows, cols, &x).cumsum_axis(ROW);
        let moving = running.block(.., window..) - running.block(.., ..cols - window);
        let scaled = &moving / sqrt(moving.var_axis(ROW, 0) + 0.5).as_col();
        let steps = scaled.block(.., 1..) - scaled.block(.., ..cols - window - 1);
        let got = steps.max_axis(ROW);
        assert!(gpu_group() < Some(256) || got.explain()?.contains(" 1 kernel(s)"));

        let largest_step = |row: &[f32]| {
            let sum = |part: &[f32]| f64::from(part.iter().sum::<f32>());
            let mut moving: Vec<_> = row[1..].windows(window).map(sum).collect();
            link_on_host(1, &mut moving, &vec![0.0; cols]);
            moving.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MIN, f64::max)
        };
        let want: Vec<_> = x.chunks(cols).map(largest_step).collect();
        // A row that hardly varies is scaled to at most 40.
        assert_each("steps", &got.to_vec()?, &want, |_, &got, want| {
            (f64::from(got) - want).abs() <= 4.0 * 40.0 * f64::from(f32::EPSILON)
        });
    }
    Ok(())
}

#[test]
fn a_chain_is_one_kernel() -> Outcome {
    let (rows, cols) = (600, gpu_group().unwrap_or(256));
    let (x, weights) = (matrix(rows, cols, &noise::<f32>(rows * cols, 1)), vector(&noise(cols, 2)));
    let kernels = |text: String| text.matches("// Kernel").count();
    let chain = (0..7).fold(x.expr(), |x, choice| link(choice, x, &weights));
    assert_eq!(kernels(chain.explain()?), 1);
    let most = x.max_axis(ROW);
    let log_sum_exp = &most + exp(&x - most.as_col()).sum_axis(ROW).ln();
    assert_eq!(kernels(log_sum_exp.explain()?), 1);
    // The second adds up the rows' results.
    assert_eq!(kernels((&x - log_sum_exp.as_col()).sum().explain()?), 2);
    Ok(())
}

#[test]
fn results_for_each_row_may_replace_an_operand() -> Outcome {
    let (rows, cols) = (700, 400);
    let x: Vec<_> = (0..rows * cols).map(|n| (n * 7 % 11 + n / cols) as u32).collect();
    let (m, mut y) = (matrix(rows, cols, &x), vector(&(0..rows as u32).collect::<Vec<_>>()));
    let above = &m - m.min_axis(ROW).as_col() + y.as_col();
    y.assign(above.max_axis(ROW) + &y)?;
    assert_each("in place", &y.to_vec()?, &vec![(); rows], |i, &y, _| y == 10 + 2 * i as u32);
    Ok(())
}

#[test]
fn a_variance_of_many_rows_survives_offsets_and_extremes() -> Outcome {
    let (rows, cols) = (3000, 100);
    let scales = [(1e6_f32, 1.0_f32), (0.1, 0.0), (0.0, 3e38), (0.0, 1e-30), (3e38, 1e32)];
    let value = |(n, u): (usize, f32)| scales[n / cols % 5].0 + scales[n / cols % 5].1 * u;
    let x: Vec<_> = noise::<f32>(rows * cols, 1).into_iter().enumerate().map(value).collect();
    let deviation = |row: &[f32]| {
        let shifted = || row.iter().map(|&x| f64::from(x) - f64::from(row[0]));
        let mean = shifted().sum::<f64>() / cols as f64;
        (shifted().map(|x| (x - mean).powi(2)).sum::<f64>() / cols as f64).sqrt()
    };
    let (got, want) = (
        matrix(rows, cols, &x).std_axis(ROW, 0).to_vec()?,
        Vec::from_iter(x.chunks(cols).map(deviation)),
    );
    assert_each("deviations", &got, &want, |_, &got, want| {
        (f64::from(got) - want).abs() <= 1e-6 * want
    });
    Ok(())
}

#[test]
fn running_sums_within_a_chain_never_fall() -> Outcome {
    for (rows, cols) in [(2, 900), (300, 1000)] {
        let x: Vec<_> = noise::<f32>(rows * cols, 4).iter().map(|x| x.max(0.0).powi(9)).collect();
        let m = matrix(rows, cols, &x);
        let got = (m.cumsum_axis(ROW) / m.sum_axis(ROW).as_col()).to_vec()?;
        let keeps_order =
            |n: usize| if x[n] == 0.0 { got[n] == got[n - 1] } else { got[n] >= got[n - 1] };
        assert_eq!((0..x.len()).find(|&n| n % cols > 0 && !keeps_order(n)), None);
    }
    Ok(())
}

/// Each chain runs along the middle axis, and adds an array that lies along it or across it.
#[test]
fn rows_that_lie_side_by_side() -> Outcome {
    for ([outer, len, inner], is_mixed) in
        [([3, 100, 3001], false), ([1, 530, 2200], true), ([900, 333, 3], false)]
    {
        let value = |n: usize| (n * n % 1009) as i64;
        let x = vector(&Vec::from_iter((0..outer * len * inner).map(value)));
        let other = match is_mixed {
            true => x.to_shape([outer, inner, len]).permute([0, 2, 1]),
            false => x.to_shape([outer, len, inner]),
        };
        let sum = x.to_shape([outer, len, inner]) + other;
        let running = (&sum - sum.max_axis(ROW).insert_axis(ROW)).cumsum_axis(ROW);
        let got = (&running - running.sum_axis(ROW).insert_axis(ROW)).to_vec()?;

        let mut want = vec![0; got.len()];
        for (plane, j) in (0..outer).flat_map(|plane| (0..inner).map(move |j| (plane, j))) {
            let at = |i: usize| (plane * len + i) * inner + j;
            let other = |i| if is_mixed { (plane * inner + j) * len + i } else { at(i) };
            let mut row = Vec::from_iter((0..len).map(|i| value(at(i)) + value(other(i))));
            let (most, mut total) = (row.iter().copied().max().unwrap_or(0), 0);
            for x in &mut row {
                total += *x - most;
                *x = total;
            }
            let all: i64 = row.iter().sum();
            (0..len).for_each(|i| want[at(i)] = row[i] - all);
        }
        assert_equal(&format!("{outer} x {len} x {inner}"), &got, &want);
    }
    Ok(())
}
