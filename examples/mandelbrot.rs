//! The Mandelbrot set. Writes mandelbrot.png.

mod common;

use clfuse::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (rows, cols, limit) = (800, 1000, 500_u32);
    let c = complex(linspace(-2.2_f32, 0.8, cols).as_row(), linspace(1.2_f32, -1.2, rows).as_col());

    // Each point runs its own loop in registers, and stops when it escapes.
    let (_, age) = iterate_while(
        limit,
        (&c, 0_u32),
        |(z, _)| z.norm_sqr().le(4.0),
        |(z, age), _step| (z.sqr() + &c, age + 1),
    );
    let age = age.eval()?;

    let area = age.eq_elem(limit).cast::<f32>().mean().get()? * 3.0 * 2.4;
    println!("area: {area:.3} (the limit is about 1.507)");
    assert!((area - 1.507).abs() < 0.02);
    let shade = age.cast::<f32>().ln_1p() / (limit as f32).ln();
    common::save_png(1, "mandelbrot.png", if_else(age.lt(limit), shade, 0.0))
}
