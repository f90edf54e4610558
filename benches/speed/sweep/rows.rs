//! Chains along rows, at lengths from 2 to 65,536.

use super::arithmetic::Costs;
use super::{Sweep, inputs};
use crate::Outcome;
use clfuse::prelude::*;

const ROW: Axis = Axis(1);
const COLUMN: Axis = Axis(0);

/// Four to each doubling, and both sides of each power of two.
fn lengths() -> Vec<usize> {
    let spread = (4..=64).map(|n| (f64::from(n) / 4.0).exp2().round() as usize);
    let mut lengths: Vec<_> = spread.chain((2..16).map(|power| (1 << power) + 1)).collect();
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

pub(super) fn all(sweep: &mut Sweep) -> Outcome {
    let Costs { plain, div, sqrt, exp, ln, .. } = Costs::measure(sweep.device)?;
    let (values, mut results) =
        (inputs::<f32>(sweep.large / 2, 1)?, ClVector::<f32>::zeros(sweep.large / 2)?);
    for cols in lengths() {
        let rows = values.len() / cols;
        let (x, gain) =
            (values.select(..rows * cols).reshape(rows, cols), values.select(..cols).as_row());
        sweep.set::<f32>(format!("{rows}x{cols}"), rows * cols);
        // The arithmetic is that for each element and that for each row.
        let mut case = |name: &str, [each, once]: [f64; 2], value: &dyn Fn() -> MatrixExpr<f32>| {
            let (height, width) = value().shape()?;
            let passes = 1.0 + (height * width) as f64 / (rows * cols) as f64;
            sweep.bounded(name, passes, (each * cols as f64 + once) * rows as f64, || {
                value().assign_to(results.select_mut(..height * width).reshape_mut(height, width))
            })
        };
        case("softmax", [3.0 * plain + exp + div, 0.0], &|| {
            let grown = (x - x.max_axis(ROW).as_col()).exp();
            &grown / grown.sum_axis(ROW).as_col()
        })?;
        case("layer norm", [5.0 * plain + div, sqrt + 2.0 * div], &|| {
            (x - x.mean_axis(ROW).as_col()) / (x.var_axis(ROW, 0) + 1e-5).sqrt().as_col() * gain
        })?;
        case("log-sum-exp", [3.0 * plain + exp, ln], &|| {
            let most = x.max_axis(ROW);
            (&most + (x - most.as_col()).exp().sum_axis(ROW).ln()).as_col()
        })?;
        case("deviation", [4.0 * plain, sqrt + 2.0 * div], &|| x.std_axis(ROW, 1).as_col())?;
        case("distribution", [2.0 * plain + div, 0.0], &|| {
            x.cumsum_axis(ROW) / x.sum_axis(ROW).as_col()
        })?;
        case("peak of a walk", [3.0 * plain, 0.0], &|| {
            (x - 1.0).cumsum_axis(ROW).max_axis(ROW).as_col()
        })?;
        case("sum", [plain, 0.0], &|| x.sum_axis(ROW).as_col())?;

        let x = values.select(..rows * cols).reshape(cols, rows);
        case("softmax down columns", [3.0 * plain + exp + div, 0.0], &|| {
            let grown = (x - x.max_axis(COLUMN).as_row()).exp();
            &grown / grown.sum_axis(COLUMN).as_row()
        })?;
        case("layer norm down columns", [4.0 * plain + div, sqrt + 2.0 * div], &|| {
            (x - x.mean_axis(COLUMN).as_row()) / (x.var_axis(COLUMN, 0) + 1e-5).sqrt().as_row()
        })?;
    }
    Ok(())
}
