//! Every function against values from `scripts/reference.py`, computed in far higher precision.
//!
//! With `--nocapture`, each test prints the worst errors, as listed in docs/numerics.md.

use crate::common::*;
use clfuse::prelude::*;
use std::collections::BTreeMap;

type Function<T> = fn(&VectorExpr<T>, &VectorExpr<T>) -> VectorExpr<T>;

macro_rules! unary {
    ($($name:ident $limit:literal),*) => { [$((stringify!($name), $limit as f64, (|x, _| x.$name()) as Function<T>)),*] };
}

/// Names, limits in ulps for real arguments, and calls. The limits are OpenCL 1.2's, or else 16.
pub fn either<T: Float>() -> Vec<(&'static str, f64, Function<T>)> {
    let mut list = unary!(
        sqrt 0.5, rsqrt 2, recip 0.5, cbrt 2, exp 3, exp2 3, exp10 3, exp_m1 3, ln 3, log2 3, log10 3, ln_1p 2,
        sin 4, cos 4, tan 5, cot 16, sec 16, csc 16, sinh 4, cosh 4, tanh 5, coth 16, sech 16, csch 16,
        asin 4, acos 4, atan 5, acot 16, asec 16, acsc 16, asinh 4, acosh 4, atanh 5, acoth 16, asech 16, acsch 16
    )
    .to_vec();
    list.push(("pow", 16.0, |x, y| x.pow(y)));
    list.push(("log", 16.0, |x, y| x.log(y)));
    list.push(("powi_-4", 16.0, |x, _| x.powi(-4)));
    list.push(("powi_8", 16.0, |x, _| x.powi(8)));
    list.push(("powi_16", 16.0, |x, _| x.powi(16)));
    list.push(("powi_-7", 16.0, |x, _| x.powi(-7)));
    list.push(("powi_37", 16.0, |x, _| x.powi(37)));
    list
}

pub fn real<T: Real>() -> Vec<(&'static str, f64, Function<T>)> {
    let mut list = either();
    list.extend(unary!(erf 16, erfc 16, gamma 16, ln_gamma 16));
    list.push(("hypot", 4.0, |x, y| x.hypot(y)));
    list.push(("atan2", 6.0, |y, x| y.atan2(x)));
    list
}

fn complex<T: Float>() -> Vec<(&'static str, f64, Function<T>)> {
    let mut list = either();
    list.extend(unary!(sgn 16));
    list.push(("abs", 16.0, |z, _| z.abs() * T::one()));
    list.push(("arg", 16.0, |z, _| z.arg() * T::one()));
    list.push(("mul", 16.0, |z, w| z * w));
    list.push(("div", 16.0, |z, w| z / w));
    list
}

/// Evaluates many functions, each on its own arguments, with four to a kernel.
pub fn evaluate<T: Float>(calls: &[(Function<T>, Vec<T>, Vec<T>)]) -> clfuse::Result<Vec<Vec<T>>> {
    let mut results = Vec::new();
    for batch in calls.chunks(4) {
        let call = |n: usize| {
            let (function, x, y) = &batch[n.min(batch.len() - 1)];
            function(&vector(x).expr(), &vector(y).expr())
        };
        let (a, b, c, d) = (call(0), call(1), call(2), call(3)).eval()?;
        for result in [a, b, c, d].iter().take(batch.len()) {
            results.push(result.to_vec()?);
        }
    }
    Ok(results)
}

/// The rows of each table in a file of `tests/data`.
pub fn tables<T: Sample>() -> BTreeMap<String, Vec<Vec<f64>>> {
    let mut bytes: &[u8] = match (T::IS_COMPLEX, size_of::<T::Real>()) {
        (false, 4) => include_bytes!("../data/f32.bin"),
        (false, _) => include_bytes!("../data/f64.bin"),
        (true, 4) => include_bytes!("../data/complex32.bin"),
        (true, _) => include_bytes!("../data/complex64.bin"),
    };
    let number = |bytes: &[u8]| match bytes.try_into() {
        Ok(double) => f64::from_le_bytes(double),
        Err(_) => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
    };
    let (mut tables, size) = (BTreeMap::new(), size_of::<T::Real>());
    while let Some(end) = bytes.iter().position(|&byte| byte == b'\n') {
        let header: Vec<_> = std::str::from_utf8(bytes.split_off(..=end).unwrap())
            .unwrap()
            .split_whitespace()
            .collect();
        let [rows, cols] = [1, 2].map(|n| header[n].parse::<usize>().unwrap());
        let data = bytes.split_off(..rows * cols * size).unwrap();
        let rows = data.chunks(cols * size).map(|row| row.chunks(size).map(number).collect());
        tables.insert(header[0].to_owned(), rows.collect());
    }
    tables
}

/// The error of `got` in units of the last place of `want + lost`, or of `floor` if that is larger.
pub fn ulps<T: Sample>(got: T, want: Complex64, lost: f64, floor: f64) -> f64 {
    let got = got.widen();
    if want.is_infinite() {
        // As in Annex G, a complex number is an infinity if either part is.
        let agrees =
            if T::IS_COMPLEX { got.re.is_infinite() || got.im.is_infinite() } else { got == want };
        return if agrees { 0.0 } else { f64::INFINITY };
    }
    let size = want.re.abs().max(want.im.abs()).max(floor);
    let ulp = (f64::from_bits(size.to_bits() >> 52 << 52) * T::EPSILON).max(T::TINIEST);
    let error = (got - want - lost).unscale(ulp).norm();
    if error.is_nan() { f64::INFINITY } else { error }
}

/// OpenCL's limit for a function that the device does not promise to round correctly.
pub fn limit_here<T: Sample>(name: &str, limit: f64) -> f64 {
    match name {
        "sqrt" if !rounds_division::<T>() => 3.0,
        "recip" if !rounds_division::<T>() => 2.5,
        _ => limit,
    }
}

fn check<T: Sample>(functions: Vec<(&str, f64, Function<T>)>) -> Outcome {
    let (tables, parts) = (tables::<T>(), 1 + usize::from(T::IS_COMPLEX));
    let value = |row: &[f64], at: usize| {
        Complex64::new(row[at], if T::IS_COMPLEX { row[at + 1] } else { 0.0 })
    };
    let column =
        |name: &str, at: usize| tables[name].iter().map(|row| T::narrow(value(row, at))).collect();
    let calls: Vec<_> = functions
        .iter()
        .map(|&(name, _, call)| (call, column(name, 0), column(name, parts)))
        .collect();

    let mut failures = Vec::new();
    for (&(name, limit, _), results) in functions.iter().zip(evaluate(&calls)?) {
        let error = |(row, &got): (&Vec<f64>, &T)| {
            let lost = if T::IS_COMPLEX { 0.0 } else { row[row.len() - 1] };
            let floor = if name == "ln_gamma" { 1.0 } else { 0.0 };
            (
                ulps(got, value(row, row.len() - 2), lost, floor),
                format!("{name}{row:?} gave {got:?}"),
            )
        };
        let is_promised = |(row, _): &(&Vec<f64>, &T)| {
            [0, parts, row.len() - 2].iter().all(|&at| is_kept::<T>(value(row, at)))
        };
        let errors = tables[name].iter().zip(&results).filter(is_promised).map(error);
        let (worst, case) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a table has rows");
        println!("ulps {} {name} {worst:.1}", std::any::type_name::<T>());
        if worst > if T::IS_COMPLEX { 16.0 } else { limit_here::<T>(name, limit) } {
            failures.push(format!("{worst:.1} ulps: {case}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

#[test]
fn f32_functions() -> Outcome {
    check::<f32>(real())
}

#[test]
fn f64_functions() -> Outcome {
    with_f64(check::<f64>(real()))
}

#[test]
fn complex32_functions() -> Outcome {
    check::<Complex32>(complex())
}

#[test]
fn complex64_functions() -> Outcome {
    with_f64(check::<Complex64>(complex()))
}
