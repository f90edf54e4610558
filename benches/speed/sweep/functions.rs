//! Each function in each floating type.

use super::{Sweep, inputs};
use crate::Outcome;
use clfuse::prelude::*;

macro_rules! each_function {
    ($sweep:ident, $a:ident, $b:ident; $($unary:ident)*; $($binary:ident)*) => {
        $($sweep.case(stringify!($unary), 2.0, || $a.$unary().eval())?;)*
        $($sweep.case(stringify!($binary), 3.0, || $a.$binary(&$b).eval())?;)*
    };
}

fn floating<T: Float>(sweep: &mut Sweep) -> Outcome<[ClVector<T>; 2]> {
    let len = sweep.large / 4;
    let (a, b) = (inputs::<T>(len, 1)?, inputs::<T>(len, 2)?);
    sweep.set::<T>(len, len);
    each_function!(sweep, a, b;
        abs sgn sqr sqrt rsqrt cbrt recip exp exp2 exp10 exp_m1 ln log2 log10 ln_1p
        sin cos tan cot sec csc asin acos atan acot asec acsc
        sinh cosh tanh coth sech csch asinh acosh atanh acoth asech acsch arg conj;
        pow log);
    cases!(sweep;
        "mul": 3, (&a * &b).eval();
        "div": 3, (&a / &b).eval();
        "mul_add": 3, a.mul_add(&b, &a).eval();
        "powi": 2, a.powi(5).eval();
    );
    Ok([a, b])
}

fn real<T: Real>(sweep: &mut Sweep) -> Outcome {
    let ([a, b], mut rng) = (floating::<T>(sweep)?, ClRng::new(1));
    each_function!(sweep, a, b;
        floor ceil round round_ties_even trunc fract erf erfc gamma ln_gamma;
        copysign hypot atan2 minimum maximum rem_euclid);
    cases!(sweep;
        "rem": 3, (&a % &b).eval();
        "cis": 3, a.cis().eval();
        "from_polar": 4, from_polar(&a, &b).eval();
        "clamp": 3, a.clamp(T::one(), &b).eval();
        "uniform": 1, rng.uniform::<T>(a.len()).eval();
        "normal": 1, rng.normal::<T>(a.len()).eval();
    );
    Ok(())
}

pub fn all(sweep: &mut Sweep) -> Outcome {
    real::<f32>(sweep)?;
    real::<f64>(sweep)?;
    floating::<Complex32>(sweep)?;
    floating::<Complex64>(sweep).map(drop)
}
