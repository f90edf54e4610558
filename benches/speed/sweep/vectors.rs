//! Operations on vectors, by each way of calling them.

use super::{Sweep, inputs, scan_passes};
use crate::{Outcome, baselines};
use clfuse::prelude::*;

/// The ways of calling, and the views.
fn moves<T: Number>(sweep: &mut Sweep, a: &ClVector<T>, one: T) -> Outcome {
    let (b, mut x, mut y, len) = (a.clone(), a.clone(), a.clone(), a.len());
    let (half, skip) = (len.div_ceil(2), len.min(2) - 1);
    sweep.set::<T>(len, len);
    cases!(sweep;
        "eval": 3, (a + &b).eval();
        "assign": 3, y.assign(a + &b);
        "set": 3, y.set(a + &b);
        "compound": 3, { y += a; Ok(()) };
        "sub_mut": 3, y.sub_mut(a);
        "conj_mut": 2, y.conj_mut();
        "tuple": 4, (a + &b, a - &b).assign_to((&mut x, &mut y));
        "offset view": 3, y.select_mut(skip..).assign(a.select(..len - skip) + b.select(skip..));
        "reversed": 3, y.rev_mut().assign(a.rev() + &b);
        "strided store": 2.5, y.step_by_mut(2).assign(a.select(..half) * one);
        "strided load": 4.0 / 3.0, a.step_by(3).eval();
        "in place, overlapping": 2, y.assign(y.rev() * one);
        "fill": 1, y.assign(one);
        "zeros": 1, ClVector::<T>::zeros(len);
        "clone": 2, Ok(a.clone());
        "ramp": 1, y.assign(ramp(len, one, one));
        "shift": 2, y.assign(a.shift(3, one));
        "rotate": 2, y.assign(a.rotate(5));
        "diff": 2, a.diff().eval();
        "concat": 2, y.assign(a.select(..half).concat(b.select(half..)));
        "upsample": 1.5, a.select(..half).upsample(2).eval();
        "sum": 1, a.sum().eval();
        "sum, get": 1, a.sum().get();
        "dot": 2, a.dot(&b).eval();
        "norm_max": 1, a.norm_max().eval();
        "cumsum": scan_passes::<T>(), a.cumsum().eval();
    );
    Ok(())
}

fn floating<T: Float>(sweep: &mut Sweep, len: usize) -> Outcome {
    let (a, one) = (inputs::<T>(len, 1)?, T::one());
    moves(sweep, &a, one)?;
    let (mut y, mut total) = (a.clone(), ClScalar::new(one)?);
    let piece = |n: usize| a.select(n * len / 6..(n + 1) * len / 6).expr();
    cases!(sweep;
        "linspace": 1, y.assign(linspace(one, one + one, len));
        "concat of six": 2, y.assign((1..6).fold(piece(0), |joined, n| joined.concat(piece(n))));
        "mean": 1, a.mean().eval();
        "std": 1, a.std(0).eval();
        "norm_l1": 1, a.norm_l1().eval();
        "norm_l2": 1, a.norm_l2().eval();
        "product": 1, a.product().eval();
        "sum of a strided view": 1, a.rev().step_by(2).sum().eval();
        "normalize": 3, y.assign(&a / a.norm_l2());
        "store and sum": 2, (&a * one, (&a * one).sum()).assign_to((&mut y, &mut total));
        "cumsum, reversed": 2, y.rev_mut().assign(a.rev().cumsum());
        "cumprod": 2, y.assign(a.cumprod());
    );
    // A download's floor is the driver's own, which on a GPU is set by the bus.
    if len < sweep.large {
        let download = |sweep: &Sweep| baselines::download(sweep.device, sweep.setting.2);
        sweep.timed("to_vec", download, || (&a + one).to_vec())?;
    }
    Ok(())
}

fn integers<T: Number + Bits>(sweep: &mut Sweep, a: VectorExpr<T>, one: T) -> Outcome {
    let (a, b) = (a.eval()?, a.rev().eval()?);
    moves(sweep, &a, one)?;
    cases!(sweep;
        "mul, xor": 3, ((&a * &b) ^ &a).eval();
        "div": 3, (&a / &b).eval();
        "random": 1, ClRng::new(1).integers(a.len(), one..).eval();
        "max": 1, a.max().eval();
        "argmin": 1, a.argmin().eval();
        "count": 2, a.lt(&b).count().eval();
    );
    Ok(())
}

fn masks_and_indices(sweep: &mut Sweep, len: usize) -> Outcome {
    let (a, b, mut y) = (inputs::<f32>(len, 1)?, inputs::<f32>(len, 2)?, inputs::<f32>(len, 3)?);
    let (mask, indices) = (a.lt(&b).eval()?, ramp(len, 0_u32, 1).rev().eval()?);
    let (rising, shuffled) = (indices.rev().eval()?, ((&indices * 7919) % len as u32).eval()?);
    // SAFETY: the body only computes with its parameter.
    let custom = unsafe { ClFunction::<(f32,), f32>::new(["t"], "return t * t * (3 - 2 * t);") };
    sweep.set::<f32>(len, len);
    cases!(sweep;
        "compare": 2.25, a.lt(&b).eval();
        "is_nan": 1.25, a.is_nan().eval();
        "if_else": 3.25, y.assign(if_else(&mask, &a, &b));
        "not": 0.5, (!&mask).eval();
        "any": 0.25, mask.any().eval();
        "masked sum": 1.25, if_else(&mask, &a, 0.0).sum().eval();
        "min": 1, a.min().eval();
        "min and max": 1, (a.min(), a.max()).eval();
        "argmax": 1, a.argmax().eval();
        "cast to i32": 2, a.cast::<i32>().eval();
        "cast to u8": 1.25, a.cast::<u8>().eval();
        "cast to f64": 3, a.cast::<f64>().eval();
        "cast from bool": 1.25, y.assign(mask.cast::<f32>());
        "own function": 2, y.assign(custom.call(&a));
        "gather": 3, y.assign(a.gather(&indices));
        "scatter": 3, y.scatter(&indices, &a);
        "scatter, increasing": 3, y.scatter(&rising, &a);
        "scatter, in any order": 3, y.scatter(&shuffled, &a);
    );
    Ok(())
}

fn halves(sweep: &mut Sweep, len: usize) -> Outcome {
    let mut wide = inputs::<f32>(len, 1)?;
    let (x, mut y) = (wide.cast::<f16>().eval()?, ClVector::<f16>::zeros(len)?);
    sweep.set::<f16>(len, len);
    cases!(sweep;
        "to f32": 3, wide.assign(x.cast::<f32>());
        "from f32": 3, y.assign(wide.cast::<f16>());
        "scaled": 2, y.assign((x.cast::<f32>() * 0.5).cast::<f16>());
        "sum": 1, x.cast::<f32>().sum().eval();
    );
    Ok(())
}

pub fn all(sweep: &mut Sweep) -> Outcome {
    let len = sweep.large;
    for len in [1, 1000, 100_003, len / 16 + 1, len - 3, 1 << 28] {
        floating::<f32>(sweep, len)?;
    }
    floating::<f64>(sweep, len / 2 + 1)?;
    floating::<Complex32>(sweep, len / 2 + 1)?;
    floating::<Complex64>(sweep, len / 4 + 1)?;
    masks_and_indices(sweep, 1000)?;
    masks_and_indices(sweep, len)?;
    let scaled = |len, by: f32| inputs::<f32>(len, 1).map(|x| x * by);
    integers(sweep, scaled(4 * len - 1, 100.0)?.cast::<u8>(), 1)?;
    integers(sweep, scaled(2 * len - 1, 1e4)?.cast::<i16>(), 1)?;
    halves(sweep, len)?;
    integers(sweep, scaled(len, 1e4)?.cast::<i32>(), 1)?;
    integers(sweep, scaled(len / 2, 1e9)?.cast::<u64>(), 1)
}
