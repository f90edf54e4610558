//! Whole programs, written plainly. `benches/peers.py` has the same ones, and each gives one number
//! by which the answers are compared.

use crate::Outcome;
use crate::data::values;
use crate::timing::{Report, time};
use clfuse::Result;
use clfuse::prelude::*;

type Program = Box<dyn FnMut() -> Result<f32>>;
type Setup = fn(usize) -> Result<Program>;

fn matrix(rows: usize, cols: usize, seed: u32) -> Result<ClMatrix<f32>> {
    ClMatrix::from_slice(rows, cols, &values(rows * cols, seed))
}

/// 50 iterations on a tridiagonal system.
fn conjugate_gradients(len: usize) -> Result<Program> {
    let b = ClVector::from_slice(&values(len, 1))?;
    Ok(Box::new(move || {
        let (mut x, mut r, mut p, mut rr) =
            (ClVector::<f32>::zeros(len)?, b.clone(), b.clone(), b.dot(&b));
        for _ in 0..50 {
            let ap = (2.01 * &p - p.shift(1, 0.0) - p.shift(-1, 0.0)).eval()?;
            let alpha = &rr / p.dot(&ap);
            (&x + &alpha * &p, &r - &alpha * &ap).assign_to((&mut x, &mut r))?;
            let next = r.dot(&r);
            p.assign(&r + &next / &rr * &p)?;
            rr = next;
        }
        x.mean().get()
    }))
}

/// 1,000 explicit steps.
fn heat(len: usize) -> Result<Program> {
    let last = len.isqrt() - 1;
    let start = matrix(last + 1, last + 1, 1)?;
    Ok(Box::new(move || {
        let (mut u, mut next) = (start.clone(), start.clone());
        for _ in 0..1000 {
            let around = u.block(..last - 1, 1..last)
                + u.block(2.., 1..last)
                + u.block(1..last, ..last - 1)
                + u.block(1..last, 2..);
            next.block_mut(1..last, 1..last).assign(0.2 * (around + u.block(1..last, 1..last)))?;
            std::mem::swap(&mut u, &mut next);
        }
        u.at(3, 3).get()
    }))
}

/// A European call, from 20 batches of paths.
fn monte_carlo(len: usize) -> Result<Program> {
    Ok(Box::new(move || {
        let (mut rng, mut total) = (ClRng::new(1), ClScalar::new(0.0_f32)?);
        for _ in 0..20 {
            total += maximum(exp(0.3 * rng.normal::<f32>(len) - 0.025) - 1.0, 0.0).mean();
        }
        Ok(total.get()? / 20.0 * (-0.02_f32).exp())
    }))
}

/// 20 of Lloyd's iterations, with 16 centres in 16 dimensions.
fn k_means(len: usize) -> Result<Program> {
    let points = matrix(len / 16, 16, 1)?;
    Ok(Box::new(move || {
        let mut centres = points.block(..16, ..).eval()?;
        for _ in 0..20 {
            let distances =
                centres.sqr().sum_axis(Axis(1)).as_row() - 2.0 * points.matmul(centres.t());
            let members = distances
                .argmin_axis(Axis(1))
                .as_col()
                .eq_elem(ramp(16, 0_u64, 1).as_row())
                .cast::<f32>();
            centres.assign(members.t().matmul(&points) / members.sum_axis(Axis(0)).as_col())?;
        }
        centres.std(0).get()
    }))
}

/// 100 steps of gradient descent, with 64 features.
fn logistic(len: usize) -> Result<Program> {
    let x = (matrix(len / 64, 64, 1)? - 1.0).eval()?;
    let labels = (x.col(0) + x.col(1)).gt(0.0).cast::<f32>().eval()?;
    Ok(Box::new(move || {
        let mut weights = ClVector::<f32>::zeros(64)?;
        for _ in 0..100 {
            let error = 1.0 / (1.0 + exp(-x.matmul(&weights))) - &labels;
            weights -= error.matmul(&x) / labels.len() as f32;
        }
        weights.at(0).get()
    }))
}

/// Two uploads, `a / b - 2`, and a download into a new `Vec`.
fn round_trip(len: usize) -> Result<Program> {
    let (a, b) = (values(len, 1), values(len, 2));
    Ok(Box::new(move || {
        Ok((ClVector::from_slice(&a)? / ClVector::from_slice(&b)? - 2.0).to_vec()?[len - 1])
    }))
}

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    let programs: [(&str, Setup); 6] = [
        ("conjugate gradients", conjugate_gradients),
        ("heat", heat),
        ("monte carlo", monte_carlo),
        ("k-means", k_means),
        ("logistic regression", logistic),
        ("round trip", round_trip),
    ];
    for len in [1 << 14, if device.is_gpu() { 1 << 24 } else { 1 << 20 }] {
        for (name, setup) in programs {
            if report.wants(name) {
                let mut program = setup(len)?;
                let elapsed = time(device, || Ok(program().map(drop)?))?;
                report.add(name, len, vec![("clfuse", elapsed), ("answer", program()?.into())]);
            }
        }
    }
    Ok(())
}
