//! Matrix products, beside ndarray's `dot` on a CPU.

use crate::data::{check, values};
use crate::timing::{Report, time};
use crate::{Outcome, baselines};
use clfuse::prelude::*;
use ndarray::{Array1, Array2, LinalgScalar};

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    let large = if device.is_gpu() { 4096 } else { 2048 };
    let thin = [
        [1 << 20, 32, 16],
        [16, 32, 1 << 20],
        [32, 1 << 20, 32],
        [large, 32, large],
        [2 * large, 2 * large, 1],
        [1, 2 * large, 2 * large],
    ];
    let per_byte = baselines::copy_speed(device, 16 * large * large)?;
    for sizes in [256, 1000, large, large + 1].map(|side| [side; 3]).into_iter().chain(thin) {
        product::<f32>(device, report, sizes, per_byte)?;
        product::<f64>(device, report, sizes, per_byte)?;
    }
    Ok(())
}

fn product<T: Real + LinalgScalar>(
    device: &Device,
    report: &mut Report,
    [rows, inner, cols]: [usize; 3],
    per_byte: f64,
) -> Outcome {
    let (name, size) = (std::any::type_name::<T>(), format!("{rows}x{inner}x{cols}"));
    if !report.wants(&format!("{name} {size}")) {
        return Ok(());
    }
    let host = |rows, cols, seed| Array2::from_shape_vec((rows, cols), values(rows * cols, seed));
    let (wide_a, wide_b) =
        (host(rows, inner, 1)?.mapv(f64::from), host(inner, cols, 2)?.mapv(f64::from));
    let (host_a, host_b) = (wide_a.mapv(T::from_f64), wide_b.mapv(T::from_f64));
    let a = ClMatrix::from_slice(rows, inner, host_a.as_slice().unwrap())?;
    let b = ClMatrix::from_slice(inner, cols, host_b.as_slice().unwrap())?;
    let mut c = ClMatrix::<T>::zeros(rows, cols)?;
    let mut row = vec![("clfuse", time(device, || Ok(c.assign(a.matmul(&b)).map(drop)?))?)];
    if rows.min(inner).min(cols) <= 32 {
        row.push(("floor", ((a.len() + b.len() + c.len()) * size_of::<T>()) as f64 * per_byte));
    }
    if !device.is_gpu() {
        let on_host = || match (rows, cols) {
            (_, 1) => host_a.dot(&host_b.column(0)).len(),
            (1, _) => host_a.row(0).dot(&host_b).len(),
            _ => host_a.dot(&host_b).len(),
        };
        row.push((
            "ndarray",
            time(device, || {
                std::hint::black_box(on_host());
                Ok(())
            })?,
        ));
    }

    // Freivalds' check, which every element enters: C·x must equal A·(B·x).
    let x = Array1::from(values(cols, 3)).mapv(f64::from);
    let got = Array2::from_shape_vec((rows, cols), c.to_vec()?)?.mapv(T::into).dot(&x);
    let [got, want] = [got, wide_a.dot(&wide_b.dot(&x))]
        .map(|sums: Array1<f64>| sums.mapv(|sum| sum as f32).to_vec());
    check(&size, &got, &want, 0.0)?;
    report.add(name, size, row);
    Ok(())
}
