//! What arithmetic costs when no memory is in the way, for the bounds of compositions.

use crate::Outcome;
use crate::timing::time_briefly;
use clfuse::prelude::*;

type Matrix = MatrixExpr<f32>;

/// Microseconds for one element, with the device full.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    /// An addition, a product or a comparison.
    pub plain: f64,
    pub div: f64,
    pub sqrt: f64,
    pub exp: f64,
    pub ln: f64,
    pub sin: f64,
    pub tanh: f64,
}

impl Costs {
    pub fn measure(device: &Device) -> Outcome<Self> {
        let (len, steps) = (if device.is_gpu() { 1 << 22 } else { 1 << 16 }, 64);
        let x = linspace(0.5_f32, 1.5, len).reshape(1, len).eval()?;
        // Four chains at once keep a core from waiting for its own results.
        let time = |function: fn(Matrix) -> Matrix| -> Outcome<f64> {
            let start = (&x, &x * 0.9, &x * 0.8, &x * 0.7);
            let (a, b, c, d) = iterate(steps, start, |(a, b, c, d), _| {
                (function(a), function(b), function(c), function(d))
            });
            let all = a + b + c + d;
            Ok(time_briefly(device, || Ok(all.eval().map(drop)?))? / (4 * steps * len) as f64)
        };
        let plain = time(|x| (0..4).fold(x, |x, _| x * 0.5 + 0.5))? / 8.0;
        Ok(Self {
            plain,
            div: time(|x| 1.5 / x)?,
            sqrt: time(|x| (x + 0.5).sqrt())? - plain,
            exp: time(|x| (x * -0.5).exp())? - plain,
            ln: time(|x| (x + 2.0).ln())? - plain,
            sin: time(|x| (x + 0.5).sin())? - plain,
            tanh: time(|x| (x + 0.5).tanh())? - plain,
        })
    }
}
