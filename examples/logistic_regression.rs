//! Logistic regression on a .npy file of `f32`, whose last column holds labels of 0 and 1.
//!
//! Without a path, it writes and fits a file whose true weights are known.

use clfuse::prelude::*;
use ndarray::Array2;
use std::{error::Error, path::Path};

fn sigmoid(x: VectorExpr<f32>) -> VectorExpr<f32> {
    1.0 / (1.0 + exp(-x))
}

fn fit(path: &Path) -> Result<ClVector<f32>, Box<dyn Error>> {
    let table: Array2<f32> = ndarray_npy::read_npy(path)?;
    let table = ClMatrix::from_ndarray(&table)?;
    let features = table.cols().checked_sub(1).ok_or("the table has no columns")?;
    let (x, labels) = (table.block(.., ..features), table.col(features));

    let mut weights = ClVector::<f32>::zeros(features)?;
    for _ in 0..300 {
        let errors = sigmoid(x.matmul(&weights)) - labels;
        weights -= errors.matmul(x) * (2.0 / x.rows() as f32);
    }
    let accuracy = x.matmul(&weights).gt(0.0).eq_elem(labels.gt(0.5)).cast::<f32>().mean();
    println!("weights {weights:.2}, accuracy {:.3}", accuracy.get()?);
    Ok(weights)
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(path) = std::env::args_os().nth(1) {
        return fit(path.as_ref()).map(drop);
    }
    let (rows, truth, mut rng) =
        (100_000, ClVector::from_slice(&[1.5_f32, -2.0, 0.0, 0.5])?, ClRng::new(3));
    let mut table = rng.normal::<f32>(rows * 5).reshape(rows, 5).eval()?;
    let chances = sigmoid(table.block(.., ..4).matmul(&truth));
    table.col_mut(4).assign(rng.uniform::<f32>(rows).lt(chances).cast::<f32>())?;

    let file = tempfile::NamedTempFile::with_suffix(".npy")?;
    ndarray_npy::write_npy(file.path(), &table.to_ndarray()?)?;
    assert!((fit(file.path())? - truth).norm_max().get()? < 0.05);
    Ok(())
}
