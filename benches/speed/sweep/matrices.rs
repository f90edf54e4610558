//! Operations on matrices, from square to very thin.

use super::{Sweep, inputs, scan_passes};
use crate::Outcome;
use clfuse::prelude::*;

/// A matrix and its transpose, and what a row and a column are as shares of it.
struct Operands<T> {
    m: ClMatrix<T>,
    t: ClMatrix<T>,
    row: ClVector<T>,
    col: ClVector<T>,
    per_row: f64,
    per_col: f64,
}

fn any_number<T: Number>(sweep: &mut Sweep, m: MatrixExpr<T>) -> Outcome<Operands<T>> {
    let (t, m) = (m.t().eval()?, m.eval()?);
    let (row, col, mut y, (rows, cols)) =
        (m.row(0).eval()?, m.col(0).eval()?, m.clone(), m.shape());
    let (per_row, per_col) = (1.0 / cols as f64, 1.0 / rows as f64);
    let order = ramp(rows, 0_u32, 1).rev().eval()?;
    sweep.set::<T>(format!("{rows}x{cols}"), rows * cols);
    cases!(sweep;
        "plus a row": 2.0 + per_col, y.assign(&m + row.as_row());
        "plus a column": 2.0 + per_row, y.assign(&m + col.as_col());
        "outer product": 1.0 + per_row + per_col, y.assign(col.as_col() * row.as_row());
        "transpose": 2, y.assign(t.t());
        "plus a transpose": 3, y.assign(&m + t.t());
        "block": 2, y.block_mut(1.., 1..).assign(m.block(..rows - 1, ..cols - 1));
        "copy of a block": 2.0 - per_row - per_col, m.block(1.., 1..).eval();
        "rotate down": 2, y.assign(m.rotate_axis(Axis(0), 1));
        "rotate along": 2, y.assign(m.rotate_axis(Axis(1), 1));
        "gather_rows": 2.0 + per_row, y.assign(m.gather_rows(&order));
        "sum of a block": 1, m.block(1.., 1..).sum().eval();
        "sum of a transpose": 1, t.t().sum().eval();
        "column sums": 1.0 + per_col, m.sum_axis(Axis(0)).eval();
        "row sums": 1.0 + per_row, m.sum_axis(Axis(1)).eval();
        "row sums of a transpose": 1.0 + per_row, t.t().sum_axis(Axis(1)).eval();
        "cumsum down": scan_passes::<T>(), m.cumsum_axis(Axis(0)).eval();
        "cumsum along": scan_passes::<T>(), m.cumsum_axis(Axis(1)).eval();
        "matrix by vector": 1.0 + per_row + per_col, m.matmul(&row).eval();
        "vector by matrix": 1.0 + per_row + per_col, col.matmul(&m).eval();
    );
    Ok(Operands { m, t, row, col, per_row, per_col })
}

fn random<T: Float>([rows, cols]: [usize; 2]) -> Outcome<MatrixExpr<T>> {
    Ok(inputs::<T>(rows * cols, 1)?.expr().reshape(rows, cols))
}

fn real<T: Real>(sweep: &mut Sweep, shape: [usize; 2]) -> Outcome {
    let Operands { m, t, row, col, per_row, per_col } = any_number(sweep, random::<T>(shape)?)?;
    let (mut y, positions) = (m.clone(), 8.0 / size_of::<T>() as f64);
    // A row that no chip holds must be read once to be reduced, and once more to be used.
    let rereads = f64::from(row.len() * size_of::<T>() > 256 << 10);
    let softmax = |grown: MatrixExpr<T>| &grown / grown.sum_axis(Axis(1)).as_col();
    cases!(sweep;
        "column deviations": 1.0 + per_col, m.std_axis(Axis(0), 0).eval();
        "row deviations": 1.0 + per_row, m.std_axis(Axis(1), 0).eval();
        "column maxima": 1.0 + per_col, m.max_axis(Axis(0)).eval();
        "row argmax": 1.0 + positions * per_row, m.argmax_axis(Axis(1)).eval();
        "row distances": 1.0 + per_row + per_col, (&m - row.as_row()).norm_l2_axis(Axis(1)).eval();
        "centre rows": 2.0 + rereads, y.assign(&m - m.mean_axis(Axis(1)).as_col());
        "centre columns": 2.0 + f64::from(col.len() > 32), y.assign(&m - m.mean_axis(Axis(0)).as_row());
        "softmax": 2.0 + rereads, y.assign(softmax(exp(&m - m.max_axis(Axis(1)).as_col())));
        "dot with a transpose": 2, m.dot(t.t()).eval();
    );
    Ok(())
}

pub fn all(sweep: &mut Sweep) -> Outcome {
    let (len, side) = (sweep.large, sweep.large.isqrt());
    let tall = [7, 20, 100, 300, 1500, 50_000].map(|cols| [len / cols, cols]);
    let others = [[30, 33], [side, side], [side - 1, side + 3], [10_000_000, 3], [3, 10_000_000]];
    for shape in others.into_iter().chain(tall).chain([[20, len / 20], [100, len / 100]]) {
        real::<f32>(sweep, shape)?;
    }
    real::<f64>(sweep, [side / 2 + 1, side])?;
    real::<f64>(sweep, [len / 24, 12])?;
    any_number(sweep, random::<Complex32>([side / 2 + 1, side - 1])?)?;
    any_number(sweep, (random::<f32>([2 * side, 2 * side])? * 100.0).cast::<u8>())?;
    Ok(())
}
