//! Black-Scholes prices of a million calls and puts, in one kernel.

use clfuse::prelude::*;

const RATE: f32 = 0.05;
const VOLATILITY: f32 = 0.2;

fn normal_cdf(x: impl IntoExpr<Elem = f32, Rank = Rank1>) -> VectorExpr<f32> {
    0.5 * erfc(-x.into_expr() / 2.0_f32.sqrt())
}

fn main() -> clfuse::Result<()> {
    let (count, strike) = (1_000_001, 100.0);
    let spot = linspace(50.0_f32, 150.0, count).eval()?;
    let years = linspace(0.5_f32, 1.5, count).eval()?;

    let spread = VOLATILITY * years.sqrt();
    let discounted = strike * exp(-RATE * &years);
    let d = ln(&spot / &discounted) / &spread + 0.5 * &spread;
    let call = &spot * normal_cdf(&d) - &discounted * normal_cdf(&d - &spread);
    let (calls, puts) = (&call, &call - &spot + &discounted).eval()?;

    let (call, put) = (calls.at(count / 2).get()?, puts.at(count / 2).get()?);
    println!("at the money, one year out: call {call:.4}, put {put:.4}");
    assert!((call - 10.4506).abs() < 1e-3 && (put - 5.5735).abs() < 1e-3);
    Ok(())
}
