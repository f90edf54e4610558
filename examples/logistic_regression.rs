//! Logistic regression on a .npy file of `f64` or `f32`, whose last column holds labels of 0 and 1.
//!
//! Without a path, it writes and fits a file whose true weights are known.

use clfuse::prelude::*;
use ndarray::Array2;
use ndarray_npy::{ReadNpyError, read_npy};
use std::{error::Error, fmt::Display, path::Path};

fn sigmoid(x: VectorExpr<f32>) -> VectorExpr<f32> {
    1.0 / (1.0 + exp(-x))
}

/// NumPy saves `f64` unless it is told otherwise. Every device computes in `f32`.
fn load(path: &Path) -> Result<Array2<f32>, ReadNpyError> {
    match read_npy::<_, Array2<f64>>(path) {
        Err(ReadNpyError::WrongDescriptor(_)) => read_npy(path),
        doubles => Ok(doubles?.mapv(|x| x as f32)),
    }
}

fn fit(path: &Path) -> Result<ClVector<f32>, Box<dyn Error>> {
    let refuse = |cause: &dyn Display| {
        format!("{} is no table of f64 or f32 to fit: {cause}", path.display())
    };
    let table = ClMatrix::from_ndarray(&load(path).map_err(|error| refuse(&error))?)?;
    let (rows, cols) = table.shape();
    if rows == 0 || cols < 2 {
        return Err(refuse(&format!(
            "it is {rows} x {cols}, and needs a row, a feature and a label"
        ))
        .into());
    }
    let features = cols - 1;
    let (x, labels) = (table.block(.., ..features), table.col(features));
    if !(x.is_finite().all() & (labels.eq_elem(0.0) | labels.eq_elem(1.0)).all()).get()? {
        return Err(refuse(&"its features must be finite, and its last column 0 or 1").into());
    }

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
    ndarray_npy::write_npy(file.path(), &table.to_ndarray()?.mapv(f64::from))?;
    assert!((fit(file.path())? - truth).norm_max().get()? < 0.05);
    Ok(())
}
