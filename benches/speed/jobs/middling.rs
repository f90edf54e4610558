//! Products that are too small to fill a device with large tiles, or that have a transposed side.

use super::{Bench, Job, complex_matrix, matrix};
use crate::Outcome;

pub(super) const JOBS: &[(&str, Job)] = &[
    ("A·B", |bench, name| {
        real(
            bench,
            name,
            &[
                [500; 3],
                [700; 3],
                [1000; 3],
                [1500; 3],
                [2000; 3],
                [3000, 500, 700],
                [200, 9000, 300],
            ],
            [false; 2],
        )
    }),
    ("Aᵀ·B", |bench, name| real(bench, name, &[[1000; 3], [1000, 20_000, 1000]], [true, false])),
    ("A·Bᵀ", |bench, name| real(bench, name, &[[1000; 3], [5000, 128, 5000]], [false, true])),
    ("complex A·B", complex),
];

/// Each size is the rows, the inner dimension and the columns.
fn real(bench: &mut Bench, name: &str, sizes: &[[usize; 3]], transposed: [bool; 2]) -> Outcome {
    let side = |rows, cols, n: usize| -> clfuse::Result<_> {
        let seed = n as u32 + 1;
        Ok(if transposed[n] {
            matrix(cols, rows, seed)?.t().expr()
        } else {
            matrix(rows, cols, seed)?.expr()
        })
    };
    for size @ &[rows, inner, cols] in sizes {
        let (a, b) = (side(rows, inner, 0)?, side(inner, cols, 1)?);
        bench.time((name, size, 0), || a.matmul(&b).eval())?;
    }
    Ok(())
}

fn complex(bench: &mut Bench, name: &str) -> Outcome {
    for side in [600, 1000] {
        let (a, b) = (complex_matrix(side, side, 1)?, complex_matrix(side, side, 3)?);
        bench.time((name, &[side; 3], 0), || a.matmul(&b).eval())?;
    }
    Ok(())
}
