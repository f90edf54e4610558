//! Small jobs whose answers are known, one for each kind of loop.
//!
//! The data are small whole numbers, so that most answers are exact in any order of operations.

use crate::error::Result;
use crate::prelude::*;

const ROWS: usize = 37;
const COLS: usize = 70;

fn entry(i: usize, j: usize) -> f32 {
    ((i * 5 + j * j) % 7) as f32 - 3.0
}

fn grid(rows: usize, cols: usize, value: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    (0..rows * cols).map(|n| value(n / cols, n % cols)).collect()
}

fn total(len: usize, term: impl Fn(usize) -> f32) -> f32 {
    (0..len).map(term).sum()
}

/// What the device gave, and what it should have.
type Answers = Result<[Vec<f32>; 2]>;

fn functions(m: &ClMatrix<f32>) -> Answers {
    let square = m.block(.., ..ROWS);
    let got = sin(square) / (exp(square.t()) + 1.0) + sqrt(abs(square)) * sgn(square.t());
    let want = grid(ROWS, ROWS, |i, j| {
        let (x, y) = (entry(i, j), entry(j, i));
        x.sin() / (y.exp() + 1.0) + x.abs().sqrt() * y.clamp(-1.0, 1.0)
    });
    Ok([got.to_vec()?, want])
}

fn short_sum(m: &ClMatrix<f32>) -> Answers {
    let x = ClVector::from_slice_on(m.device(), &[0.0_f32, 0.0, 5.0, -2.0])?;
    Ok([x.sum().to_vec()?, vec![3.0]])
}

fn column_sums(m: &ClMatrix<f32>) -> Answers {
    let got = m.cast::<i32>().sum_axis(Axis(0)).cast::<f32>();
    Ok([got.to_vec()?, grid(1, COLS, |_, j| total(ROWS, |i| entry(i, j)))])
}

fn normalized_rows(m: &ClMatrix<f32>) -> Answers {
    let got = m / m.norm_l2_axis(Axis(1)).as_col();
    let want = grid(ROWS, COLS, |i, j| entry(i, j) / total(COLS, |k| entry(i, k).powi(2)).sqrt());
    Ok([got.to_vec()?, want])
}

fn complex_running_sum(m: &ClMatrix<f32>) -> Answers {
    let x = m.flatten();
    let got = complex(x, x.rev()).cumsum().to_vec()?;
    let host = grid(ROWS, COLS, entry);
    let want = host.iter().zip(host.iter().rev()).scan(Complex32::ZERO, |sum, (&re, &im)| {
        *sum += Complex32::new(re, im);
        Some(*sum)
    });
    Ok([got, want.collect()].map(|sums| sums.iter().flat_map(|z| [z.re, z.im]).collect()))
}

fn matrix_product(m: &ClMatrix<f32>) -> Answers {
    let want = grid(ROWS, ROWS, |i, j| total(COLS, |k| entry(i, k) * entry(j, k)));
    Ok([m.matmul(m.t()).to_vec()?, want])
}

/// Describes the first wrong answer, if there is one.
pub(super) fn find_fault(device: &Device) -> Result<Option<String>> {
    type Check = fn(&ClMatrix<f32>) -> Answers;
    let checks: [(&str, Check); 6] = [
        ("a short sum", short_sum),
        ("elementwise functions", functions),
        ("column sums", column_sums),
        ("normalized rows", normalized_rows),
        ("a complex running sum", complex_running_sum),
        ("a matrix product", matrix_product),
    ];
    let m = ClMatrix::from_slice_on(device, ROWS, COLS, &grid(ROWS, COLS, entry))?;
    for (name, check) in checks {
        let [got, want] = check(&m)?;
        let is_right = |&(got, want): &(f32, f32)| (got - want).abs() <= 1e-5;
        if let Some((got, want)) = got.into_iter().zip(want).find(|pair| !is_right(pair)) {
            return Ok(Some(format!("{name} gave {got} for {want}")));
        }
    }
    Ok(None)
}
