//! Zeros, infinities and NaN, the functions that are exact, and a dense sweep of `f32`.

use crate::accuracy::{either, evaluate, limit_here, real, tables, ulps};
use crate::common::*;
use clfuse::prelude::*;

const INF: f64 = f64::INFINITY;

/// The host's C-conforming functions, in `f64`.
pub fn host(name: &str, x: f64, y: f64) -> f64 {
    let inverted = |name| host(name, 1.0 / x, y);
    match name {
        "sqrt" => x.sqrt(),
        "rsqrt" => 1.0 / x.sqrt(),
        "recip" => 1.0 / x,
        "cbrt" => x.cbrt(),
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "exp10" => 10_f64.powf(x),
        "exp_m1" => x.exp_m1(),
        "ln" => x.ln(),
        "log2" => x.log2(),
        "log10" => x.log10(),
        "ln_1p" => x.ln_1p(),
        "log" => x.ln() / y.ln(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tan" => x.tan(),
        "cot" => 1.0 / x.tan(),
        "sec" => 1.0 / x.cos(),
        "csc" => 1.0 / x.sin(),
        "sinh" => x.sinh(),
        "cosh" => x.cosh(),
        "tanh" => x.tanh(),
        "coth" => 1.0 / x.tanh(),
        "sech" => 1.0 / x.cosh(),
        "csch" => 1.0 / x.sinh(),
        "asin" => x.asin(),
        "acos" => x.acos(),
        "atan" => x.atan(),
        "asinh" => libm::asinh(x),
        "acosh" if x < 1.0 => f64::NAN,
        "acosh" => libm::acosh(x),
        "atanh" => libm::atanh(x),
        "acot" => inverted("atan"),
        "asec" => inverted("acos"),
        "acsc" => inverted("asin"),
        "acoth" => inverted("atanh"),
        "asech" => inverted("acosh"),
        "acsch" => inverted("asinh"),
        "erf" => libm::erf(x),
        "erfc" => libm::erfc(x),
        "gamma" => libm::tgamma(x),
        "ln_gamma" => libm::lgamma(x),
        "hypot" => x.hypot(y),
        "atan2" => x.atan2(y),
        "pow" => x.powf(y),
        power => x.powf(power.trim_start_matches("powi_").parse().expect("a known function")),
    }
}

/// Zeros and infinities must match in sign, and NaN must be NaN. Other values are within the limit.
pub fn agrees<T: Sample>(name: &str, limit: f64, got: T, want: f64) -> bool {
    let rounded = T::from_f64(want).widen().re;
    let limit = limit_here::<T>(name, limit);
    match want {
        _ if got.is_zero() && !is_kept::<T>(want.into()) => true,
        _ if want == 0.0 || !rounded.is_finite() => is_same(got.widen().re, rounded),
        _ => ulps(got, want.into(), 0.0, if name == "ln_gamma" { 1.0 } else { 0.0 }) <= limit,
    }
}

fn against_host<T: Sample + Real>(x: Vec<T>, y: Vec<T>, slack: f64) -> Outcome {
    let calls: Vec<_> =
        real::<T>().into_iter().map(|function| (function.2, x.clone(), y.clone())).collect();
    let mut failures = Vec::new();
    for ((name, limit, _), results) in real::<T>().into_iter().zip(evaluate(&calls)?) {
        let wrong =
            (0..x.len()).map(|n| (x[n], y[n], results[n], host(name, x[n].into(), y[n].into())));
        let wrong = wrong.filter(|case| is_kept::<T>(Complex64::new(case.0.into(), case.1.into())));
        let mut wrong = wrong.filter(|case| !agrees(name, limit + slack, case.2, case.3));
        failures.extend(
            wrong
                .next()
                .map(|(x, y, got, want)| format!("{name}({x:?}, {y:?}) is {got:?}, not {want:?}")),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn pairs<T: Float>(values: &[f64]) -> (Vec<T>, Vec<T>) {
    let signed: Vec<_> =
        values.iter().flat_map(|&value| [value, -value]).map(T::from_f64).collect();
    signed.iter().flat_map(|&x| signed.iter().map(move |&y| (x, y))).unzip()
}

#[test]
fn real_functions_follow_annex_f() -> Outcome {
    let values = [0.0, 0.5, 1.0, 2.0, 3.0, 1e30, INF, f64::NAN];
    let (x, y) = pairs::<f32>(&values);
    against_host(x, y, 0.0)?;
    // Here the host rounds in the same precision, so its own error adds to the limit.
    let (x, y) = pairs::<f64>(&values);
    with_f64(against_host(x, y, 1.0))
}

#[test]
fn f32_functions_hold_over_a_dense_sweep() -> Outcome {
    let mut random = fastrand::Rng::with_seed(3);
    let mut draw = |n: usize| match n % 3 {
        0 => f32::from_bits(random.u32(..)),
        1 => 24.0 * random.f32() - 12.0,
        _ => 2.4 * random.f32() - 1.2,
    };
    let len = 30_000 * cases(1).cases as usize;
    against_host((0..len).map(&mut draw).collect(), (1..=len).map(|n| draw(n / 3)).collect(), 0.0)
}

fn exact<T: Sample + Real>() -> Outcome {
    let below_half = 0.5 - T::EPSILON / 4.0;
    let odd = 1.0 / T::EPSILON + 1.0;
    let (mut x, mut y) = pairs::<T>(&[
        0.0,
        if is_kept::<T>(T::TINIEST.into()) { T::TINIEST } else { 2_f64.powi(-60) },
        0.1,
        below_half,
        0.5,
        1.0,
        1.5,
        2.5,
        7.0,
        odd,
        1e30,
        INF,
        f64::NAN,
    ]);
    x.extend(noise::<T>(500, 1).iter().map(|&x| x * T::from_f64(1e3)));
    y.extend(noise::<T>(500, 2));
    let (a, b) = (vector(&x), vector(&y));
    let check = |name: &str, got: ClVector<T>, want: &dyn Fn(T, T) -> T| -> Outcome {
        assert_bits(
            name,
            &got.to_vec()?,
            &x.iter().zip(&y).map(|(&x, &y)| want(x, y)).collect::<Vec<_>>(),
        );
        Ok(())
    };
    let r =
        (a.floor(), a.ceil(), a.round(), a.trunc(), a.fract(), &a % &b, a.sgn(), a.mul_add(&b, &a))
            .eval()?;
    check("floor", r.0, &|x, _| x.floor())?;
    check("ceil", r.1, &|x, _| x.ceil())?;
    check("round", r.2, &|x, _| x.round())?;
    check("trunc", r.3, &|x, _| x.trunc())?;
    check("fract", r.4, &|x, _| x.fract())?;
    check("rem", r.5, &|x, y| x % y)?;
    check("sgn", r.6, &|x, _| if x.is_zero() { T::zero() } else { x.signum() })?;
    check("mul_add", r.7, &|x, y| x.mul_add(y, x))?;
    let r = (a.round_ties_even(), a.rem_euclid(&b)).eval()?;
    check("round_ties_even", r.0, &|x, _| T::from_f64(x.into().round_ties_even()))?;
    check("rem_euclid", r.1, &|x, y| if x % y < T::zero() { x % y + y.abs() } else { x % y })?;

    let pick = |x: T, y: T, wants_less: bool| match x.is_nan() || y.is_nan() {
        true => T::nan(),
        false if x.into().total_cmp(&y.into()).is_lt() == wants_less => x,
        false => y,
    };
    let r = (
        a.minimum(&b),
        a.maximum(&b),
        a.copysign(&b),
        a.abs(),
        a.sqrt(),
        &a * &b + &a,
        &a / &b,
        a.arg(),
    )
        .eval()?;
    check("minimum", r.0, &|x, y| pick(x, y, true))?;
    check("maximum", r.1, &|x, y| pick(x, y, false))?;
    check("copysign", r.2, &|x, y| x.copysign(y))?;
    check("abs", r.3, &|x, _| x.abs())?;
    check("no contraction", r.5, &|x, y| x * y + x)?;
    if rounds_division::<T>() {
        check("sqrt", r.4, &|x, _| x.sqrt())?;
        check("div", r.6, &|x, y| x / y)?;
    } else {
        let quotient = |n: usize| x[n].into() / y[n].into();
        assert_each("div", &r.6.to_vec()?, &x, |n, &got, _| agrees("div", 2.5, got, quotient(n)));
        assert_each("sqrt", &r.4.to_vec()?, &x, |_, &got, &x| {
            agrees("sqrt", 0.5, got, x.into().sqrt())
        });
    }
    check(
        "copysign, chosen",
        if_else(a.gt(T::from_f64(1.0 / T::EPSILON)), &b, a.copysign(&b)).eval()?,
        &|x, y| if x.into() > 1.0 / T::EPSILON { y } else { x.copysign(y) },
    )?;
    check("arg", r.7, &|x, _| T::zero().atan2(x))
}

#[test]
fn exact_functions_give_the_hosts_bits() -> Outcome {
    assert_eq!(vector(&[1e-6_f32, -1.0]).rem_euclid(360.0).to_vec()?, [1e-6, 359.0]);
    exact::<f32>()?;
    with_f64(exact::<f64>())
}

#[test]
fn round_numbers_come_out_round() -> Outcome {
    with_f64(round_numbers())
}

fn round_numbers() -> Outcome {
    let n = ramp(11, 0.0_f64, 1.0);
    let tens: Vec<_> = (0..11).map(|n| 10_f64.powi(n)).collect();
    let (factorials, digits, bits, roots) =
        ((&n + 1.0).gamma(), vector(&tens).log10(), n.exp2().log2(), n.powi(3).cbrt()).eval()?;
    assert_eq!(
        factorials.select(..9).to_vec()?,
        [1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0, 40320.0]
    );
    for result in [digits, bits, roots] {
        assert_eq!(result.to_vec()?, n.to_vec()?);
    }
    Ok(())
}

fn annex_g<T: Sample>() -> Outcome {
    let tables = tables::<T>();
    let table = |name: &str| tables.get(&format!("special_{name}"));
    let points: Vec<_> =
        table("exp").unwrap().iter().map(|row| T::narrow(Complex64::new(row[0], row[1]))).collect();
    let calls: Vec<_> =
        either::<T>().iter().map(|function| (function.2, points.clone(), points.clone())).collect();
    let mut failures = Vec::new();
    for ((name, ..), results) in either::<T>().into_iter().zip(evaluate(&calls[..36])?) {
        for (row, got) in table(name).into_iter().flatten().zip(results) {
            // The standard leaves signs open where a NaN, or the cosine of infinity, decides them.
            let angle = if ["sin", "cos", "tan"].contains(&name) { row[0] } else { row[1] };
            let is_periodic = !name.starts_with(['a', 'l']) && name != "sqrt";
            let is_open =
                row[0].is_nan() || row[1].is_nan() || (is_periodic && angle.is_infinite());
            let agrees = |got: f64, want: f64| match want {
                _ if want.is_normal() => (got - want).abs() <= 16.0 * T::EPSILON * want.abs(),
                _ if is_open => is_same(got.abs(), want.abs()),
                _ => is_same(got, want),
            };
            if !(agrees(got.widen().re, row[2]) && agrees(got.widen().im, row[3])) {
                failures.push(format!("{name}{row:?} gave {got:?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

#[test]
fn complex_functions_follow_annex_g() -> Outcome {
    annex_g::<Complex32>()?;
    with_f64(annex_g::<Complex64>())
}

#[test]
fn complex_arithmetic_keeps_infinities_and_avoids_overflow() -> Outcome {
    with_f64(complex_arithmetic())
}

fn complex_arithmetic() -> Outcome {
    let c = Complex64::new;
    let z = vector(&[
        c(INF, f64::NAN),
        c(1.0, 2.0),
        c(1.0, 1.0),
        c(0.0, 0.0),
        c(1.0, 0.0),
        c(1e300, 1e300),
    ]);
    let w = vector(&[
        c(1.0, 1.0),
        c(0.0, 0.0),
        c(INF, -INF),
        c(0.0, 0.0),
        c(1e300, 1e300),
        c(1e300, 1e300),
    ]);
    let (products, quotients) = (&z * &w, &z / &w).eval()?;
    let (products, quotients) = (products.to_vec()?, quotients.to_vec()?);
    let is_infinite = |z: Complex64| z.re.is_infinite() || z.im.is_infinite();
    assert!([products[0], products[2], quotients[0], quotients[1]].into_iter().all(is_infinite));
    assert_eq!((products[5], quotients[2], quotients[5]), (c(0.0, INF), c(0.0, 0.0), c(1.0, 0.0)));
    assert!(quotients[3].is_nan());
    assert!((quotients[4] * 1e300 - c(0.5, -0.5)).norm() < 1e-15);

    let z = vector(&[c(3e200, 4e200), c(1000.0, 0.0), c(-1.0, -0.0), c(0.0, 0.0), c(INF, -0.0)]);
    let (abs, tanh, sqrt, square, doubled, sign) =
        (z.abs(), z.tanh(), z.sqrt(), z.pow(2.0), &z * 2.0, z.sgn()).eval()?;
    assert!((abs.to_vec()?[0] / 5e200 - 1.0).abs() < 4e-16);
    let got = [
        tanh.to_vec()?[1],
        sqrt.to_vec()?[2],
        square.to_vec()?[3],
        doubled.to_vec()?[4],
        sign.to_vec()?[3],
    ];
    assert_bits(
        "pitfalls",
        &got,
        &[c(1.0, 0.0), c(0.0, -1.0), c(0.0, 0.0), c(INF, -0.0), c(0.0, 0.0)],
    );

    let zero = vector(&[c(0.0, 0.0); 3]);
    assert_eq!(
        zero.pow(vector(&[c(0.0, 0.0), c(2.0, 0.0), c(0.5, 1.0)])).to_vec()?,
        [c(1.0, 0.0), c(0.0, 0.0), c(0.0, 0.0)]
    );
    Ok(())
}

/// Large and special neighbours, a tail, a stride and a single element must all give the same bits.
#[test]
fn a_value_does_not_depend_on_its_position_or_neighbours() -> Outcome {
    let f = |x: VectorView<f32>| x.sin() + x.tan() * x.exp().erf() + x.abs().pow(x).tanh();
    let small: Vec<f32> = noise::<f32>(101, 5).iter().map(|x| x.powi(5)).collect();
    let want = f(vector(&small).view()).to_vec()?;
    let mixed = vector(
        &small
            .iter()
            .zip([1e30, f32::INFINITY, 9e6, f32::NAN].iter().cycle())
            .flat_map(|(&x, &y)| [x, y])
            .collect::<Vec<_>>(),
    );
    let beside_large: Vec<_> = f(mixed.view()).to_vec()?.into_iter().step_by(2).collect();
    assert_bits("beside large lanes", &beside_large, &want);
    assert_bits("strided", &f(mixed.step_by(2)).to_vec()?, &want);
    assert_bits("alone", &f(mixed.select(14..15)).to_vec()?, &want[7..8]);
    Ok(())
}
