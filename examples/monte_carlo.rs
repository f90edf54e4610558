//! Prices a European call from fifty million paths, without an array.

use clfuse::prelude::*;

fn main() -> clfuse::Result<()> {
    let (paths, spot, strike, rate, volatility) = (50_000_000, 100.0, 100.0, 0.05_f32, 0.2);
    let growth =
        rate - 0.5 * volatility * volatility + volatility * ClRng::new(1).normal::<f32>(paths);
    let payoff = (-rate).exp() * maximum(spot * growth.exp() - strike, 0.0);

    // Both reductions share one pass, which makes the random numbers as it goes.
    let (price, deviation) = (payoff.mean(), payoff.std(1)).eval()?;
    let (price, error) = (price.get()?, deviation.get()? / (paths as f32).sqrt());
    println!("price: {price:.4} ± {error:.4} (Black-Scholes gives 10.4506)");
    assert!((price - 10.4506).abs() < 4.0 * error);
    Ok(())
}
