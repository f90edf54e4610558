//! Matrix products against sums of exact products.

use crate::common::*;
use crate::model::*;
use clfuse::prelude::*;
use proptest::prelude::*;

fn multiplies<T: Sample>(places: [Placement; 2], [rows, inner, cols]: [usize; 3]) -> Outcome {
    let (a, host_a) = places[0].over(&noise::<T>(Placement::room(rows, inner), 1), rows, inner);
    let (b, host_b) = places[1].over(&noise::<T>(Placement::room(inner, cols), 2), inner, cols);
    // Adding 1 makes the padding of a tile matter, if it is ever mistaken for data.
    let mut got = matrix(rows, cols, &vec![T::from_f64(f64::NAN); rows * cols]);
    got.assign((a.conj() + T::one()).matmul(b))?;
    let sums = Grid::from_fn(rows, cols, |i, j| {
        let mut sum = Exact::default();
        (0..inner).for_each(|k| {
            sum.add_product((host_a.at(i, k) + T::one()).widen().conj(), host_b.at(k, j).widen())
        });
        sum
    });
    let want: Vec<_> = sums.data.iter().map(Exact::value).collect();
    // Rounding errors add up as a random walk, far below the worst case.
    let tolerance = |at: usize| {
        (inner as f64).min(2.0 + (inner as f64).sqrt()) * T::EPSILON * sums.data[at].magnitude
    };
    assert_near("product", &got.to_vec()?, &want, tolerance);
    Ok(())
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn products_of_views(places in [Placement::any(), Placement::any()], sizes in prop::array::uniform3(prop::sample::select(&SIZES[..16])), kind in 0..4_usize) {
        [multiplies::<f32>, multiplies::<Complex32>, multiplies::<f64>, multiplies::<Complex64>][kind % precisions(2)](places, sizes).unwrap();
    }
}

#[test]
fn every_tile_and_split() -> Outcome {
    for sizes in [
        [257, 193, 129],
        [2000, 700, 3],
        [3, 700, 2000],
        [9, 60_001, 8],
        [1, 900, 301],
        [301, 900, 1],
    ] {
        multiplies::<f32>([Placement::DENSE; 2], sizes)?;
    }
    with_f64(multiplies::<f64>([Placement::TRANSPOSED, Placement::AWKWARD], [130, 260, 131]))?;
    multiplies::<Complex32>([Placement::DENSE, Placement::TRANSPOSED], [130, 260, 131])
}

/// Many rows by one small matrix, and many small products, have a loop with their sizes compiled in.
#[test]
fn tiny_matrices_of_every_type() -> Outcome {
    fn batch<T: Sample>([count, rows, inner, cols]: [usize; 4]) -> Outcome {
        let (x, y) = (noise::<T>(count * rows * inner, 1), noise::<T>(count * inner * cols, 2));
        let (a, b) = (
            ClArray3::from_slice([count, rows, inner], &x)?,
            ClArray3::from_slice([count, inner, cols], &y)?,
        );
        let sum = |n: usize| {
            let (mut sum, row) = (Exact::default(), n / cols);
            let right = |k: usize| y[(row / rows * inner + k) * cols + n % cols].widen();
            (0..inner).for_each(|k| sum.add_product(x[row * inner + k].widen(), right(k)));
            sum
        };
        let sums: Vec<_> = (0..count * rows * cols).map(sum).collect();
        let want: Vec<_> = sums.iter().map(Exact::value).collect();
        assert_near("batch", &a.matmul(&b).to_vec()?, &want, |n| sums[n].bound::<T>(inner) / 8.0);
        Ok(())
    }
    multiplies::<f32>([Placement::AWKWARD, Placement::TRANSPOSED], [1500, 3, 5])?;
    multiplies::<Complex32>([Placement::DENSE; 2], [1031, 50, 21])?;
    batch::<Complex32>([601, 2, 4, 3])?;
    batch::<f32>([23, 11, 40, 35])?;
    with_f64(batch::<Complex64>([70, 12, 5, 9]))?;
    let bytes = ramp(3 * 2000, 0_u8, 7).to_shape([2000, 1, 3]);
    let want: Vec<_> =
        bytes.to_vec()?.chunks(3).flat_map(|x| [x[2], x[0]].map(|x| 255 * u64::from(x))).collect();
    assert_equal("bytes", &bytes.matmul(matrix(3, 2, &[0_u8, 255, 0, 0, 255, 0])).to_vec()?, &want);
    Ok(())
}

/// Equal terms round the same way at each addition, which is the worst for a long chain of them.
#[test]
fn long_products_are_as_accurate_as_sums() -> Outcome {
    fn check<T: Sample>([rows, inner, cols]: [usize; 3]) -> Outcome {
        let (left, right) = (noise::<T>(rows, 1), noise::<T>(cols, 2));
        let ones = || full(inner, T::one());
        let (a, b) =
            (vector(&left).as_col() * ones().as_row(), ones().as_col() * vector(&right).as_row());
        let term = |n: usize| left[n / cols].widen() * right[n % cols].widen();
        let want: Vec<_> = (0..rows * cols).map(|n| term(n) * inner as f64).collect();
        let bound = |n: usize| ((inner as f64).log2() + 32.0) * T::EPSILON * want[n].norm();
        assert_near("product", &a.matmul(b).to_vec()?, &want, bound);
        Ok(())
    }
    let x = full(40_000_000, 0.1_f32).reshape(20_000_000, 2).eval()?;
    let want = [(2e7 * f64::from(0.1_f32).powi(2)).into(); 4];
    assert_near("XᵀX", &x.t().matmul(&x).to_vec()?, &want, |_| 2.0);
    for sizes in [[2, 900_001, 3], [20, 9000, 20], [40, 300_000, 70], [400, 5000, 400]] {
        check::<f32>(sizes)?;
    }
    if best().is_gpu() {
        check::<f32>([2050, 40_000, 2050])?;
    }
    check::<Complex32>([30, 100_000, 30])?;
    with_f64(check::<f64>([40, 100_000, 70]))
}

#[test]
fn a_long_product_keeps_an_infinity() -> Outcome {
    let mut a = full(2 * 1_000_000, 1.0_f32).reshape(2, 1_000_000).eval()?;
    a.at_mut(0, 3).assign(f32::INFINITY)?;
    let inf = f32::INFINITY;
    assert_eq!(a.matmul(a.t()).to_vec()?, [inf, inf, inf, 1e6]);
    Ok(())
}

/// Whole numbers keep these exact, so the largest tiles can be checked through a row sum.
#[test]
fn the_largest_tiles() -> Outcome {
    fn check<T: Real>() -> Outcome {
        let (side, inner) = (2050, 37);
        let entry = |seed: usize| {
            move |i: usize, j: usize| T::from_f64(((i * seed + j * j) % 11) as f64 - 5.0)
        };
        let (a, b) = (Grid::from_fn(side, inner, entry(3)), Grid::from_fn(inner, side, entry(7)));
        let got = matrix(side, inner, &a.data).matmul(matrix(inner, side, &b.data)).to_vec()?;
        // Both sides repeat after 11 rows or columns.
        let want =
            Grid::from_fn(11, 11, |i, j| (0..inner).map(|k| a.at(i, k) * b.at(k, j)).sum::<T>());
        assert_each("product", &got, &got, |n, got, _| {
            *got == want.at(n / side % 11, n % side % 11)
        });
        Ok(())
    }
    check::<f32>()?;
    with_f64(check::<f64>())
}

#[test]
fn what_surrounds_a_product_joins_its_kernel() -> Outcome {
    let (x, w) = (matrix(2, 3, &counting(6)), matrix(3, 2, &[1.0_f32, -1.0, 0.0, 2.0, -1.0, 0.5]));
    let (bias, v) = (vector(&[3.0_f32, -4.0]), vector(&[1.0_f32, 1.0, 2.0]));
    let layer = maximum(x.matmul(&w) + bias.as_row(), 0.0);
    let residual = &bias - x.matmul(&v);
    let scaled = (2.0 * x.t()).matmul(w.t());
    for text in [layer.explain()?, residual.explain()?, scaled.explain()?] {
        assert!(
            text.contains("1 kernel(s), 1 launch(es)") && !text.contains("temporary"),
            "{text}"
        );
    }
    assert!(!layer.explain()?.contains("*out") || layer.explain()?.matches("*out").count() == 1);
    assert_eq!(
        (layer.to_vec()?, residual.to_vec()?),
        (vec![1.0, 0.0, 1.0, 3.5], vec![-2.0, -21.0])
    );
    assert_eq!(
        (scaled.row(0).to_vec()?, v.matmul(&w).to_vec()?),
        (vec![-6.0, 12.0, 3.0], vec![-1.0, 2.0])
    );
    Ok(())
}

#[test]
fn a_product_may_overwrite_its_operands() -> Outcome {
    let mut a = full(999 * 999, 1.0_f32).reshape(999, 999).eval()?;
    a.assign(a.matmul(&a))?;
    assert_equal("A·A", &a.to_vec()?, &vec![999.0; 999 * 999]);

    let mut c = matrix(2, 2, &[1.0_f32, 2.0, 3.0, 4.0]);
    c += c.matmul(eye::<f32>(2));
    c.matmul(c.row(0)).assign_to(c.col_mut(0))?;
    assert_eq!(c.to_vec()?, [20.0, 4.0, 44.0, 8.0]);
    Ok(())
}

#[test]
fn empty_mixed_and_mismatched_products() -> Outcome {
    let (tall, wide) = (ClMatrix::<f32>::zeros(2, 0)?, ClMatrix::<f32>::zeros(0, 3)?);
    assert_eq!(tall.matmul(&wide).to_vec()?, [0.0; 6]);
    let m = matrix(2, 2, &[1.0_f32, 2.0, 3.0, 4.0]);
    assert_eq!(
        m.matmul(Complex32::I * m.row(0)).to_vec()?,
        [Complex32::new(0.0, 5.0), Complex32::new(0.0, 11.0)]
    );
    assert_eq!(m.cast::<i32>().matmul(m.cast::<i32>()).to_vec()?, [7, 10, 15, 22]);
    assert_error(m.matmul(&wide).eval(), &["matmul", "matrix[2x2]", "matrix[0x3]"]);
    assert_error(full(3, 1.0_f32).matmul(&m).eval(), &["matmul", "vector[3]", "matrix[2x2]"]);
    Ok(())
}

#[test]
fn a_matrix_by_its_own_transpose() -> Outcome {
    let (long, short) = (530, 300);
    let x: Vec<_> = (0..long * (short + 1)).map(|n| (n * n % 11) as f32 - 5.0).collect();
    let wide = matrix(long, short + 1, &x);
    let (stored, beside) = (wide.block(.., ..short), wide.block(.., 1..));
    let product = |shift: usize, scale: f32| -> Vec<_> {
        let term = |i: usize, j: usize, row: &[f32]| scale * row[i] * row[j + shift];
        let sum =
            |n: usize| x.chunks(short + 1).map(|row| term(n / short, n % short, row)).sum::<f32>();
        (0..short * short).map(|n| sum(n) + (n % short) as f32).collect()
    };
    let (doubled, columns) = (stored * 2.0, ramp(short, 0.0_f32, 1.0).as_row());
    for (got, want, mirrors) in [
        (stored.t().matmul(stored), product(0, 1.0), true),
        (doubled.t().matmul(&doubled), product(0, 4.0), true),
        (stored.t().matmul(beside), product(1, 1.0), false),
    ] {
        let got = got + &columns;
        assert!(mirrors || !got.explain()?.contains("mirrors: true"));
        assert_equal("product", &got.to_vec()?, &want);
    }
    Ok(())
}
