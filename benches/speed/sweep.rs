//! Every function, operation, layout and way of calling, ranked by its time over the floor.

use crate::timing::{Report, time_briefly};
use crate::{Outcome, baselines};
use clfuse::Result;
use clfuse::prelude::*;

struct Sweep<'a> {
    device: &'a Device,
    report: &'a mut Report,
    per_byte: f64,
    /// A bare launch, and one that is waited for.
    least: [f64; 2],
    /// What the rows' names begin with, their size, and the bytes of one pass.
    setting: (String, String, usize),
}

impl<'a> Sweep<'a> {
    fn new(device: &'a Device, report: &'a mut Report) -> Outcome<Self> {
        let per_byte = baselines::copy_speed(device, 4 * large(device))?;
        let least = [baselines::least_call(device, false)?, baselines::least_call(device, true)?];
        Ok(Self { device, report, per_byte, least, setting: Default::default() })
    }

    fn set<T: Element>(&mut self, size: impl ToString, len: usize) {
        let name =
            std::any::type_name::<T>().replace("num_complex::Complex<f", "c").replace('>', "");
        self.setting = (name, size.to_string(), len * size_of::<T>());
    }

    /// `passes` is the arrays of the setting's size that must be read or written.
    fn case<V>(&mut self, name: &str, passes: f64, mut call: impl FnMut() -> Result<V>) -> Outcome {
        let name = format!("{} {name}", self.setting.0);
        if self.report.wants(&name) {
            let waits = trace(&mut call).1.downloads > 0;
            let elapsed = time_briefly(self.device, || Ok(call().map(drop)?))?;
            let floor = passes * self.setting.2 as f64 * self.per_byte;
            self.report.add(
                &name,
                &self.setting.1,
                vec![
                    ("clfuse", elapsed),
                    ("floor", floor),
                    ("launch", self.least[usize::from(waits)]),
                ],
            );
        }
        Ok(())
    }
}

fn large(device: &Device) -> usize {
    if device.is_gpu() { 1 << 26 } else { 1 << 24 }
}

/// Times each `name: passes, call;`.
macro_rules! cases {
    ($sweep:expr; $($name:literal: $passes:expr, $call:expr;)*) => {
        $($sweep.case($name, $passes as f64, || $call.map(drop))?;)*
    };
}

/// Parts in [0.5, 1.5).
fn inputs<T: Float>(len: usize, seed: u64) -> Result<ClVector<T>> {
    let (mut rng, mut x) = (ClRng::new(seed), ClVector::<T>::zeros(len)?);
    let mut part = || rng.uniform::<T::Real>(len) + <T::Real as Float>::from_f64(0.5);
    x.assign(part())?;
    if size_of::<T>() > size_of::<T::Real>() {
        // The root of -1 is the one way to write i that also compiles for real types.
        x += sqrt(full(len, -T::one())) * part();
    }
    Ok(x)
}

macro_rules! each_function {
    ($sweep:ident, $a:ident, $b:ident; $($unary:ident)*; $($binary:ident)*) => {
        $($sweep.case(stringify!($unary), 2.0, || $a.$unary().eval())?;)*
        $($sweep.case(stringify!($binary), 3.0, || $a.$binary(&$b).eval())?;)*
    };
}

fn floating_functions<T: Float>(sweep: &mut Sweep, len: usize) -> Outcome<[ClVector<T>; 2]> {
    let (a, b) = (inputs::<T>(len, 1)?, inputs::<T>(len, 2)?);
    sweep.set::<T>(len, len);
    each_function!(sweep, a, b;
        abs sgn sqr sqrt rsqrt cbrt recip exp exp2 exp10 exp_m1 ln log2 log10 ln_1p sin cos tan cot sec csc
        asin acos atan acot asec acsc sinh cosh tanh coth sech csch asinh acosh atanh acoth asech acsch arg conj;
        pow log);
    cases!(sweep; "mul": 3, (&a * &b).eval(); "div": 3, (&a / &b).eval(); "mul_add": 3, a.mul_add(&b, &a).eval(); "powi": 2, a.powi(5).eval(););
    Ok([a, b])
}

fn real_functions<T: Real>(sweep: &mut Sweep, len: usize) -> Outcome {
    let [a, b] = floating_functions::<T>(sweep, len)?;
    each_function!(sweep, a, b; floor ceil round trunc fract erf erfc gamma ln_gamma; copysign hypot atan2 minimum maximum);
    let mut rng = ClRng::new(1);
    cases!(sweep; "rem": 3, (&a % &b).eval(); "cis": 3, a.cis().eval(); "uniform": 1, rng.uniform::<T>(len).eval(); "normal": 1, rng.normal::<T>(len).eval(););
    Ok(())
}

pub fn functions(device: &Device, report: &mut Report) -> Outcome {
    let (mut sweep, len) = (Sweep::new(device, report)?, large(device) / 4);
    real_functions::<f32>(&mut sweep, len)?;
    real_functions::<f64>(&mut sweep, len)?;
    floating_functions::<Complex32>(&mut sweep, len)?;
    floating_functions::<Complex64>(&mut sweep, len)?;
    report.sort_worst_first();
    Ok(())
}

/// The ways of calling, on vectors.
fn calls<T: Float>(sweep: &mut Sweep, len: usize) -> Outcome {
    let (a, b, mut y, mut x) =
        (inputs::<T>(len, 1)?, inputs::<T>(len, 2)?, inputs::<T>(len, 3)?, inputs::<T>(len, 4)?);
    let (s, half) = (T::from_f64(1.0), len.div_ceil(2));
    sweep.set::<T>(len, len);
    cases!(sweep;
        "eval": 3, (&a + &b).eval();
        "assign": 3, y.assign(&a + &b);
        "add_mut": 3, y.add_mut(&a);
        "tuple": 4, (&a + &b, &a - &b).assign_to((&mut x, &mut y));
        "offset view": 3, y.select_mut(len.min(2) - 1..).assign(a.select(..len + 1 - len.min(2)) + b.select(len.min(2) - 1..));
        "reversed": 3, y.rev_mut().assign(a.rev() + &b);
        "strided store": 2.5, y.step_by_mut(2).assign(a.select(..half) * s);
        "in place, overlapping": 2, y.assign(y.rev() * s);
        "fill": 1, y.assign(s);
        "zeros": 1, ClVector::<T>::zeros(len);
        "clone": 2, Ok::<_, clfuse::Error>(a.clone());
        "linspace": 1, y.assign(linspace(s, s + s, len));
        "shift": 2, y.assign(a.shift(3, s));
        "rotate": 2, y.assign(a.rotate(5));
        "diff": 2, a.diff().eval();
        "concat": 2, y.assign(a.select(..half).concat(b.select(half..)));
        "upsample": 1.5, a.select(..half).upsample(2).eval();
        "sum": 1, a.sum().eval();
        "sum, get": 1, a.sum().get();
        "dot": 2, a.dot(&b).eval();
        "mean": 1, a.mean().eval();
        "std": 1, a.std(0).eval();
        "norm_l2": 1, a.norm_l2().eval();
        "norm_max": 1, a.norm_max().eval();
        "normalize": 3, y.assign(&a / a.norm_l2());
        "cumsum": 2, y.assign(a.cumsum());
    );
    Ok(())
}

fn layouts<T: Real>(sweep: &mut Sweep, [rows, cols]: [usize; 2]) -> Outcome {
    let make = |rows, cols, seed| inputs::<T>(rows * cols, seed)?.reshape(rows, cols).eval();
    let (m, t, mut y) = (make(rows, cols, 1)?, make(cols, rows, 2)?, make(rows, cols, 3)?);
    let (row, col) = (m.row(0).eval()?, m.col(0).eval()?);
    let (per_row, per_col) = (1.0 / cols as f64, 1.0 / rows as f64);
    sweep.set::<T>(format!("{rows}x{cols}"), rows * cols);
    cases!(sweep;
        "plus a row": 2.0 + per_col, y.assign(&m + row.as_row());
        "plus a column": 2.0 + per_row, y.assign(&m + col.as_col());
        "transpose": 2, y.assign(t.t());
        "plus a transpose": 3, y.assign(&m + t.t());
        "block": 2, y.block_mut(1.., 1..).assign(m.block(..rows - 1, ..cols - 1));
        "sum of a block": 1, m.block(1.., 1..).sum().eval();
        "sum of a transpose": 1, t.t().sum().eval();
        "column sums": 1.0 + per_col, m.sum_axis(Axis(0)).eval();
        "row sums": 1.0 + per_row, m.sum_axis(Axis(1)).eval();
        "row sums of a transpose": 1.0 + per_row, t.t().sum_axis(Axis(1)).eval();
        "column deviations": 1.0 + per_col, m.std_axis(Axis(0), 0).eval();
        "row argmax": 1.0 + 2.0 * per_row, m.argmax_axis(Axis(1)).eval();
        "centre rows": 2, y.assign(&m - m.mean_axis(Axis(1)).as_col());
        "cumsum down": 2, y.assign(m.cumsum_axis(Axis(0)));
        "cumsum along": 2, y.assign(m.cumsum_axis(Axis(1)));
        "matrix by vector": 1.0 + per_row + per_col, m.matmul(&row).eval();
        "vector by matrix": 1.0 + per_row + per_col, col.matmul(&m).eval();
    );
    Ok(())
}

fn integers<T: Number + Bits>(sweep: &mut Sweep, a: ClVector<T>) -> Outcome {
    let b = a.rev().eval()?;
    sweep.set::<T>(a.len(), a.len());
    cases!(sweep; "mul, xor": 3, ((&a * &b) ^ &a).eval(); "div": 3, (&a / &b).eval(); "max": 1, a.max().eval(); "count": 2, a.lt(&b).count().eval(););
    Ok(())
}

fn masks_and_indices(sweep: &mut Sweep, len: usize) -> Outcome {
    let (a, b, mut y) = (inputs::<f32>(len, 1)?, inputs::<f32>(len, 2)?, inputs::<f32>(len, 3)?);
    let (mask, indices) = (a.lt(&b).eval()?, ramp(len, 0_u32, 1).rev().eval()?);
    sweep.set::<f32>(len, len);
    cases!(sweep;
        "compare": 2.25, a.lt(&b).eval();
        "if_else": 3.25, y.assign(if_else(&mask, &a, &b));
        "not": 0.5, (!&mask).eval();
        "any": 0.25, mask.any().eval();
        "min": 1, a.min().eval();
        "argmax": 1, a.argmax().eval();
        "cast to i32": 2, a.cast::<i32>().eval();
        "cast to u8": 1.25, a.cast::<u8>().eval();
        "cast to f64": 3, a.cast::<f64>().eval();
        "gather": 3, y.assign(a.gather(&indices));
        "scatter": 3, y.scatter(&indices, &a);
    );
    integers(sweep, (&a * 100.0).cast::<u8>().eval()?)?;
    integers(sweep, (&a * 1e4).cast::<i32>().eval()?)?;
    integers(sweep, (&a * 1e9).cast::<u64>().eval()?)
}

pub fn operations(device: &Device, report: &mut Report) -> Outcome {
    let (mut sweep, len) = (Sweep::new(device, report)?, large(device));
    for len in [1, 1000, 100_003, len / 16 + 1, len - 3, 1 << 28] {
        calls::<f32>(&mut sweep, len)?;
    }
    calls::<f64>(&mut sweep, len / 2 + 1)?;
    calls::<Complex32>(&mut sweep, len / 2 + 1)?;
    calls::<Complex64>(&mut sweep, len / 4 + 1)?;
    let side = len.isqrt();
    for shape in [
        [30, 33],
        [side, side],
        [side - 1, side + 3],
        [10_000_000, 3],
        [3, 10_000_000],
        [len / 20, 20],
        [len / 100, 100],
    ] {
        layouts::<f32>(&mut sweep, shape)?;
    }
    layouts::<f64>(&mut sweep, [side / 2 + 1, side])?;
    masks_and_indices(&mut sweep, len)?;
    report.sort_worst_first();
    Ok(())
}
