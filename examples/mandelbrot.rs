//! The Mandelbrot set. Writes mandelbrot.png.

mod common;

use clfuse::prelude::*;
use indicatif::ProgressIterator;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (rows, cols, rounds, steps) = (800, 1000, 50, 10);
    let c = complex(linspace(-2.2_f32, 0.8, cols).as_row(), linspace(1.2_f32, -1.2, rows).as_col())
        .eval()?;
    let (mut z, mut age) = (c.clone(), ClMatrix::<f32>::zeros(rows, cols)?);

    for _ in (0..rounds).progress() {
        // Growing the expressions in a loop puts ten steps into one kernel.
        let (mut next, mut older) = (z.expr(), age.expr());
        for _ in 0..steps {
            let is_bound = next.norm_sqr().lt(4.0);
            older += is_bound.cast::<f32>();
            next = if_else(is_bound, next.sqr() + &c, &next);
        }
        (next, older).assign_to((&mut z, &mut age))?;
    }

    let limit = (rounds * steps) as f32;
    let area = age.eq_elem(limit).cast::<f32>().mean().get()? * 3.0 * 2.4;
    println!("area: {area:.3} (the limit is about 1.507)");
    assert!((area - 1.507).abs() < 0.02);
    common::save_png("mandelbrot.png", if_else(age.lt(limit), age.ln_1p() / limit.ln(), 0.0))
}
