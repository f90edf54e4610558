//! The public surface: each way of writing a thing compiles, and means what it should.

use crate::common::*;
use clfuse::prelude::*;

#[test]
#[allow(clippy::op_ref, reason = "each form must compile")]
fn operators_take_every_operand_on_either_side() -> Outcome {
    let (mut a, s) = (vector(&[1.0_f32, 2.0]), ClScalar::new(4.0_f32)?);
    let (e, v) = (&a + 0.0, a.view());
    let forms = [
        &a / &s,
        a.clone() / s.clone(),
        v / 4.0,
        &v / s.expr(),
        &e / [4.0_f32].first().unwrap(),
        e.clone() * 0.25,
        0.25 * v,
        0.25 * &e,
        0.25 * a.clone(),
        -(-&a / 4.0),
    ];
    for form in forms {
        assert_eq!(form.to_vec()?, [0.25, 0.5]);
    }
    assert_eq!((2.0 / &a - &s % 3.0).to_vec()?, [1.0, 0.0]);
    let z = Complex32::I * &a + 1.0;
    assert_eq!(
        (2.0 * &z - &a / &z.abs().sgn()).to_vec()?,
        [Complex32::new(1.0, 2.0), Complex32::new(0.0, 4.0)]
    );

    let borrowed = &mut a;
    *borrowed += 1.0;
    let mut tail = borrowed.select_mut(1..);
    tail *= &s;
    tail %= 7.0;
    tail.assign(&tail - 1.0)?.sqrt_mut()?.neg_mut()?.powi_mut(3)?.clamp_mut(-5.0, 0.0)?;
    assert_eq!(a.to_vec()?, [2.0, -5.0]);

    let mut grown = a.expr();
    grown += &a;
    grown /= 2.0;
    assert_eq!([&grown, &grown].into_iter().sum::<VectorExpr<f32>>().to_vec()?, [4.0, -10.0]);
    assert_eq!(
        (maximum(0.0, &a).to_vec()?, pow(2.0, &a).to_vec()?),
        (vec![2.0, 0.0], vec![4.0, 0.03125])
    );
    Ok(())
}

#[test]
fn one_bound_is_enough_for_generic_code() -> Outcome {
    fn axpy<T: Float>(s: T, x: &ClVector<T>, y: VectorView<T>) -> VectorExpr<T> {
        s * x + y * (s - T::from_f64(1.0)) - s * (s * y) / x.norm_max()
    }
    fn rotated<T: Real>(x: &ClMatrix<T>, angle: T) -> MatrixExpr<T::Complex> {
        cis(x * angle) * x.abs() + (angle.abs() / x).cast::<T::Complex>() * x.gt(angle).cast::<T>()
    }
    fn power<T: Float>(x: impl IntoExpr<Elem = T>) -> ScalarExpr<T::Real> {
        norm_sqr(x).mean()
    }
    fn cube<T: Real, D: Rank>(x: &Expr<T, D>) -> Expr<T, D> {
        x * x * x * T::from_f64(1.0)
    }
    fn mixed<T: Real>(
        a: impl IntoExpr<Elem = T>,
        b: impl IntoExpr<Elem = T>,
        out: &mut ClVector<T>,
    ) -> clfuse::Result<()> {
        out.assign(sin(a) + maximum(b, T::zero()) * T::from_f64(2.0))?
            .div_mut(T::from_f64(4.0))
            .map(drop)
    }
    fn converted<T: CastsTo<U>, U: Element>(x: &ClVector<T>) -> VectorExpr<U> {
        x.cast()
    }
    assert_eq!(converted::<_, u8>(&vector(&[2.5_f32, 300.0])).to_vec()?, [2, 255]);
    let (x, mut out) = (vector(&[1.0_f32, -2.0]), ClVector::zeros(2)?);
    assert_eq!(axpy(2.0, &x, x.rev()).to_vec()?, [4.0, -5.0]);
    assert_eq!(rotated(&x.as_row().eval()?, 0.0).to_vec()?, [1.0.into(), 2.0.into()]);
    assert_eq!((power(&&x).get()?, power(Complex32::I * &x).get()?), (2.5, 2.5));
    assert_eq!(cube(&x.expr()).to_vec()?, [1.0, -8.0]);
    mixed(0.0, &x, &mut out)?;
    assert_eq!(out.to_vec()?, [0.5, 0.0]);
    Ok(())
}

#[test]
fn types_are_shareable() {
    fn owned<X: Clone + Send + Sync + std::fmt::Debug + 'static>() {}
    fn copied<X: Copy + Send + Sync + std::fmt::Display>() {}
    fn error<X: std::error::Error + Send + Sync + 'static>() {}
    let _ = (
        owned::<ClMatrix<Complex32>>,
        owned::<ScalarExpr<bool>>,
        owned::<Device>,
        copied::<MatrixView<u8>>,
        error::<clfuse::Error>,
    );
    assert_eq!(size_of::<VectorExpr<f32>>(), size_of::<usize>());
}

#[test]
fn shapes_meet_by_the_rules() -> Outcome {
    let (m, v) = (matrix(2, 3, &counting(6)), vector(&counting(6)));
    let outer = v.select(1..3).as_col() * v.select(1..4).as_row();
    assert_eq!((outer.shape()?, outer.to_vec()?), ((2, 3), vec![1.0, 2.0, 3.0, 2.0, 4.0, 6.0]));
    assert_eq!((&v + m.t()).eval()?.to_string(), "[[0, 4],\n [3, 7],\n [6, 10]]");

    let (mut y, mut z) = (v.clone(), ClMatrix::<Complex32>::zeros(2, 3)?);
    assert_eq!(y.assign(m.t())?.to_vec()?, [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    assert_eq!(y.add_mut(&m)?.at(5).get()?, 10.0);
    assert_eq!(
        z.assign(&v)?.add_mut(m.row(1).as_row())?.re().to_vec()?,
        [3.0, 5.0, 7.0, 6.0, 8.0, 10.0]
    );
    assert_eq!((y.set(m.col(2))?.to_vec()?, z.set(m.t())?.rows()), (vec![2.0, 5.0], 3));
    Ok(())
}

#[test]
fn views_read_and_write() -> Outcome {
    let mut m = matrix(3, 4, &counting(12));
    assert_eq!(
        (m.diag().to_vec()?, m.select(2..=9).step_by(3).rev().to_vec()?),
        (vec![0.0, 5.0, 10.0], vec![8.0, 5.0, 2.0])
    );
    assert_eq!(m.block(1.., 1..3).t().flatten().select(1..).to_vec()?, [9.0, 6.0, 10.0]);
    assert_eq!(((&m * 2.0).t().diag().at(1).get()?, m.reshape(4, 3).at(1, 0).get()?), (10.0, 3.0));
    assert_eq!(
        ((m.select(3..3) * 2.0).to_vec()?, m.row(0).step_by(usize::MAX).to_vec()?),
        (vec![], vec![0.0])
    );

    m.diag_mut().assign(-1.0)?;
    m.col_mut(3).rev().write_from(&[20.0, 21.0, 22.0])?;
    let mut corner = m.block_mut(1.., ..2);
    corner.view_mut().row_mut(1).assign(7.0)?;
    corner.t().at_mut(0, 0).assign(8.0)?;
    let mut got = [0.0; 12];
    m.read_into(&mut got)?;
    assert_eq!(got, [-1.0, 1.0, 2.0, 22.0, 8.0, -1.0, 6.0, 21.0, 7.0, 7.0, -1.0, 20.0]);
    Ok(())
}

#[test]
fn generators_and_reordering() -> Outcome {
    assert_eq!(
        (full(2, 7_u8).to_vec()?, ramp(3, 5_i64, -2).to_vec()?),
        (vec![7, 7], vec![5, 3, 1])
    );
    assert_eq!(eye::<i32>(2).to_vec()?, [1, 0, 0, 1]);

    let x = vector(&[1, 2, 4_i32]);
    assert_eq!([x.rotate(1).to_vec()?, x.rotate(isize::MIN).to_vec()?], [[4, 1, 2], [4, 1, 2]]);
    assert_eq!(
        [x.shift(1, 9).to_vec()?, x.shift(-2, x.at(0)).to_vec()?, x.shift(isize::MAX, 9).to_vec()?],
        [[9, 1, 2], [4, 1, 1], [9; 3]]
    );
    assert_eq!((x.diff().to_vec()?, x.upsample(2).to_vec()?), (vec![1, 2], vec![1, 0, 2, 0, 4, 0]));
    let m = matrix(2, 3, &counting(6));
    assert_eq!(
        m.rotate_axis(Axis(0), 1).rotate_axis(Axis(1), -1).to_string(),
        "[[4, 5, 3],\n [1, 2, 0]]"
    );
    assert_eq!((m.t().shape(), format!("{:.1}", m.sum())), ((3, 2), "15.0".into()));
    let none = x.select(..0);
    assert_eq!(
        none.diff()
            .concat(none.rotate(2))
            .concat(none.shift(1, 0))
            .concat(none.upsample(3))
            .concat(&x)
            .to_vec()?,
        [1, 2, 4]
    );
    Ok(())
}

#[test]
fn numbers_print_briefly_and_as_the_format_asks() -> Outcome {
    let x = vector(&[1e300, -2.5e-300, 0.0, 1234.5678, f64::INFINITY]);
    assert_eq!(x.to_string(), "[1e300, -2.5e-300, 0, 1234.5678, inf]");
    assert_eq!(format!("{x:.2}"), "[1.00e300, -0.00, 0.00, 1234.57, inf]");
    assert!(format!("{x:.2?}").starts_with("[1.00e300, -0.00, 0.00, 1234.57, inf], vector[5]"));
    let z = vector(&[Complex32::new(3e38, 1.0), Complex32::new(0.126, -2.0)]);
    assert_eq!(z.to_string(), "[3e38+1e0i, 0.126-2i]");
    assert!(format!("{z:#.2?}").starts_with("[3.00e38+1.00e0i, 0.13-2.00i], "));
    assert!(format!("{:+5.1?}", vector(&[1.26_f32])).starts_with("[ +1.3], "));
    Ok(())
}

#[test]
fn large_arrays_print_abbreviated() -> Outcome {
    assert_eq!(
        format!("{:.1} {}", vector(&[1.0_f32, -0.25]), ClScalar::new(Complex64::new(1.0, -2.0))?),
        "[1.0, -0.2] 1-2i"
    );
    assert_eq!(
        format!("{} {}", vector::<bool>(&[]), ClMatrix::<u8>::zeros(2, 0)?),
        "[] [[],\n []]"
    );
    let x = ramp(1_000_000, 0_u32, 1).eval()?;
    assert_eq!(x.rev().to_string(), "[999999, 999998, 999997, ..., 2, 1, 0]");
    let text = x.reshape(1000, 1000).to_string();
    assert!(
        text.starts_with("[[0, 1, 2, ..., 997, 998, 999],\n [1000, ")
            && text.lines().nth(3) == Some(" ...,"),
        "{text}"
    );
    assert_eq!(
        (text.lines().count(), format!("{:#}", x.select(..600)).matches(',').count()),
        (7, 599)
    );
    assert!(
        format!("{x:#?}")
            .starts_with("[0, 1, 2, ..., 999997, 999998, 999999], vector[1000000] on ")
    );
    assert_eq!(format!("{:?}", &x + 1), "Expr(vector[1000000] of u32)");
    Ok(())
}
