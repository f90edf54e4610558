//! The example from the README.

use clfuse::prelude::*;

fn main() -> clfuse::Result<()> {
    let a = ClVector::from_slice(&[2.0_f32, 9.0, -4.0, 1.0])?;
    let b = ClVector::from_slice(&[1.0_f32, 3.0, 2.0, 4.0])?;

    let mut y = (&a / &b - 2.0).eval()?; // one kernel
    y.assign(sgn(&y) * sqrt(&b))?; // one kernel, in place
    y.select_mut(1..=2).assign(a.select(..2) - b.select(2..))?; // views copy nothing
    y /= y.norm_l2(); // the norm never visits the host
    println!("{y} on {}", y.device().name());

    let length = 29.0_f32.sqrt();
    assert_eq!(y.to_vec()?, [0.0, 0.0, 5.0 / length, -2.0 / length]);
    Ok(())
}
