//! Solves a tridiagonal system. The scalars stay on the device, so the host waits only to test for
//! convergence.

use clfuse::prelude::*;

/// The matrix has 2.1 on its diagonal and -1 beside it.
fn apply(x: &ClVector<f32>) -> VectorExpr<f32> {
    2.1 * x - x.shift(1, 0.0) - x.shift(-1, 0.0)
}

fn main() -> clfuse::Result<()> {
    let truth = ClRng::new(1).normal::<f32>(1_000_000).eval()?;
    let b = apply(&truth).eval()?;

    let (mut x, mut r, mut p) = (ClVector::<f32>::zeros(b.len())?, b.clone(), b.clone());
    let mut rr = r.dot(&r);
    for iteration in 1..=200 {
        let ap = apply(&p).eval()?;
        let alpha = &rr / p.dot(&ap);
        (&x + &alpha * &p, &r - &alpha * &ap).assign_to((&mut x, &mut r))?;
        let next = r.dot(&r);
        p.assign(&r + &next / &rr * &p)?;
        rr = next;
        if iteration % 10 == 0 && rr.get()? < 1e-6 {
            println!("converged in {iteration} iterations");
            break;
        }
    }

    let error = (&x - &truth).norm_max().get()?;
    println!("largest error: {error:.1e}");
    assert!(error < 1e-4);
    Ok(())
}
