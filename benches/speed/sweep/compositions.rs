//! Random chains of ordinary steps on matrices of random shapes.

use super::arithmetic::Costs;
use super::{Sweep, inputs};
use crate::Outcome;
use clfuse::prelude::*;

const CASES: usize = 100;
const ROW: Axis = Axis(1);
const COLUMN: Axis = Axis(0);

/// A chain so far, and the least that it takes.
struct Chain<'a> {
    value: MatrixExpr<f32>,
    names: Vec<String>,
    /// The matrices that it reads, and those that it must read again after a whole column is reduced.
    arrays: usize,
    rereads: usize,
    /// For one element.
    arithmetic: f64,
    costs: Costs,
    sources: &'a [ClVector<f32>],
}

impl Chain<'_> {
    fn shape(&self) -> (usize, usize) {
        self.value.shape().expect("the shapes fit")
    }

    /// Another matrix, of any shape.
    fn read(&mut self, rows: usize, cols: usize) -> MatrixExpr<f32> {
        self.arrays += 1;
        self.sources[self.arrays - 1].select(..rows * cols).reshape(rows, cols).expr()
    }

    /// All keep the values near 1.
    fn add_step(&mut self, random: &mut fastrand::Rng) {
        let (x, (rows, cols), taps) =
            (self.value.clone(), self.shape(), 2 * random.usize(1..5) + 1);
        let Costs { plain, div, sqrt, exp, ln, sin, tanh } = self.costs;
        let [root, quotient] = [sqrt, div].map(|once| once / cols as f64);
        let line = |len: usize| self.sources[0].select(..len);
        let weighted =
            |part: &dyn Fn(usize) -> MatrixExpr<f32>| (0..taps).map(|k| part(k) * 0.2).sum();
        let (name, arithmetic, value) = match random.u8(..18) {
            0 => ("exp".into(), plain + exp, (x * -0.1).exp()),
            1 => ("ln".into(), 2.0 * plain + ln, (x.abs() + 2.0).ln()),
            2 => ("sin".into(), sin, x.sin()),
            3 => ("tanh".into(), tanh, x.tanh()),
            4 => ("hypotenuse".into(), 2.0 * plain + sqrt, (x.sqr() + 0.1).sqrt()),
            5 => ("leak".into(), 3.0 * plain, if_else(x.gt(1.0), &x, &x * 0.1)),
            6 => ("gain".into(), 2.0 * plain, x * line(cols).as_row() + line(rows).as_col()),
            7 => ("ratio".into(), div, x / self.read(rows, cols)),
            8 => ("transposed".into(), plain, x + self.read(cols, rows).t()),
            9 => ("centre".into(), 2.0 * plain + quotient, &x - x.mean_axis(ROW).as_col()),
            10 => (
                "unit".into(),
                2.0 * plain + div + root,
                &x / (x.norm_l2_axis(ROW) + 1e-3).as_col(),
            ),
            11 => (
                "scale".into(),
                4.0 * plain + div + root + 2.0 * quotient,
                &x / (x.std_axis(ROW, 0) + 0.5).as_col(),
            ),
            12 => ("softmax".into(), 3.0 * plain + exp + div, {
                let grown = (&x - x.max_axis(ROW).as_col()).exp();
                &grown / grown.sum_axis(ROW).as_col()
            }),
            13 => ("cumsum".into(), 2.0 * plain, x.cumsum_axis(ROW) * (1.0 / cols as f32)),
            14 => {
                self.rereads += self.arrays.min(2);
                ("centre columns".into(), 2.0 * plain, &x - x.mean_axis(COLUMN).as_row())
            }
            15 if cols > 4 * taps => {
                let value = weighted(&|k| x.block(.., k..=k + cols - taps));
                (format!("{taps} along"), 2.0 * plain * taps as f64, value)
            }
            16 => (
                format!("{taps} down"),
                2.0 * plain * taps as f64,
                weighted(&|k| x.block(k..=k + rows - taps, ..)),
            ),
            17 if cols > 8 => ("laplacian".into(), 5.0 * plain, {
                let part = |i: usize, j: usize| x.block(i..i + rows - 2, j..j + cols - 2);
                part(0, 1) + part(2, 1) + part(1, 0) + part(1, 2) - 4.0 * part(1, 1)
            }),
            _ => ("affine".into(), 2.0 * plain, x * 0.5 + 0.5),
        };
        self.names.push(name);
        (self.value, self.arithmetic) = (value, self.arithmetic + arithmetic);
    }

    fn end(&mut self, random: &mut fastrand::Rng) {
        let x = &self.value;
        let (name, value) = match random.u8(..8) {
            0 => ("row sums", x.sum_axis(ROW).as_col()),
            1 => ("row peaks", x.max_axis(ROW).as_col()),
            2 => ("column means", x.mean_axis(COLUMN).as_row()),
            3 => ("total", x.sum().to_shape([1, 1])),
            _ => return,
        };
        self.names.push(name.into());
        (self.value, self.arithmetic) = (value, self.arithmetic + self.costs.plain);
    }
}

pub(super) fn all(sweep: &mut Sweep) -> Outcome {
    let (costs, most) = (Costs::measure(sweep.device)?, sweep.large / 2);
    let sources = (1..6).map(|seed| inputs::<f32>(most, seed)).collect::<Result<Vec<_>, _>>()?;
    let mut seeds = fastrand::Rng::with_seed(sweep.report.seed);
    for number in 0..CASES {
        let (seed, cols) = (seeds.u64(..), (1.0 + 15.0 * seeds.f64()).exp2() as usize);
        let rows = seeds.usize(most * 3 / 4..most) / cols;
        // It is built again for each call, since a reduction would remember its result.
        let build = || {
            let (mut random, value) =
                (fastrand::Rng::with_seed(seed), sources[0].select(..rows * cols));
            let (value, names) = (value.reshape(rows, cols).expr(), Vec::new());
            let mut chain = Chain {
                value,
                names,
                arrays: 1,
                rereads: 0,
                arithmetic: 0.0,
                costs,
                sources: &sources,
            };
            (0..random.u8(1..5)).for_each(|_| chain.add_step(&mut random));
            chain.end(&mut random);
            chain
        };
        let Chain { value, names, arrays, rereads, arithmetic, .. } = build();
        let passes = (arrays + rereads) as f64 + value.len()? as f64 / (rows * cols) as f64;
        sweep.set::<f32>(format!("{rows}x{cols}"), rows * cols);
        let name = format!("#{number}: {}", names.join("; "));
        sweep.bounded(&name, passes, arithmetic * (rows * cols) as f64, || build().value.eval())?;
    }
    Ok(())
}
