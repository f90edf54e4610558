//! Padding, windows and their reductions, running extremes and `gather_or`, against plain loops.

use crate::common::*;
use clfuse::prelude::*;
use ndarray::{Array2, Array3, ArrayView1};
use proptest::prelude::*;

/// The index that lies `at` places from the first, found by walking there.
fn walk(at: isize, len: usize, edge: Edge<f32>) -> Option<usize> {
    let (mut index, mut way, last) = (0, at.signum(), len as isize - 1);
    for _ in 0..at.abs() {
        if (0..=last).contains(&(index + way)) {
            index += way;
            continue;
        }
        match edge {
            Edge::Constant(_) => return None,
            Edge::Nearest => {}
            Edge::Reflect => (index, way) = ((index - way).clamp(0, last), -way),
            Edge::Symmetric => way = -way,
            Edge::Wrap => index = last - index,
        }
    }
    Some(index as usize)
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn padding_of_any_width(
        dims in [1..5_usize, 1..40_usize],
        widths in [(1..12_usize, 0..12_usize), (0..90_usize, 1..90_usize)],
        edge in prop::sample::select(&[Edge::Constant(-1.0), Edge::Nearest, Edge::Reflect, Edge::Symmetric, Edge::Wrap]),
    ) {
        let x = counting(dims[0] * dims[1]);
        let source = |axis: usize, at: usize| walk(at as isize - widths[axis].0 as isize, dims[axis], edge);
        let padded = [0, 1].map(|axis| widths[axis].0 + dims[axis] + widths[axis].1);
        let want = Array2::from_shape_fn(padded, |(i, j)| source(0, i).zip(source(1, j)).map_or(-1.0, |(i, j)| x[i * dims[1] + j]));
        let m = matrix(dims[0], dims[1], &x);
        let (got, counts) = trace(|| m.pad(widths, edge).eval().unwrap());
        prop_assert_eq!(got.to_ndarray().unwrap(), want);
        prop_assert_eq!((counts.launches, counts.downloads), (1, 0));
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    dims: [usize; 3],
    axis: usize,
    len: usize,
    hop: usize,
}

impl Case {
    /// Reduces each window of `x` on the device and on the host.
    fn both<T: Element, R: Element, W>(
        &self,
        x: Vec<T>,
        on_device: impl Fn(Expr<T, Rank4>) -> Expr<R, Rank3>,
        on_host: impl Fn(ArrayView1<T>) -> W,
    ) -> clfuse::Result<(Vec<R>, Vec<W>)> {
        let (&Self { mut dims, axis, len, hop }, x) =
            (self, Array3::from_shape_vec(self.dims, x).unwrap());
        let got = on_device(ClArray3::from_ndarray(&x)?.windows_axis(Axis(axis), len, hop).expr())
            .to_vec()?;
        dims[axis] = (dims[axis] - len) / hop + 1;
        let window = |at: (usize, usize, usize)| {
            let (at, mut line) = (<[usize; 3]>::from(at), x.view().into_dyn());
            (0..3)
                .rev()
                .filter(|&n| n != axis)
                .for_each(|n| line.index_axis_inplace(Axis(n), at[n]));
            on_host(line.slice(s![at[axis] * hop..at[axis] * hop + len]))
        };
        Ok((got, ndarray::indices(dims).into_iter().map(window).collect()))
    }

    fn values<T: Sample>(&self, offset: f64) -> Vec<T> {
        let all = noise::<T>(self.dims.iter().product(), self.len as u64);
        all.into_iter().map(|x| x + T::from_f64(offset)).collect()
    }

    /// Of values near 1,000, one of which is NaN.
    fn means<T: Sample>(&self) -> Outcome {
        let mut x = self.values::<T>(1000.0);
        let at = x.len() / 3;
        x[at] = T::from_f64(f64::NAN);
        let sum = |window: ArrayView1<T>| Exact::of(window.iter().map(|x| x.widen()));
        let (got, sums) = self.both(x, |windows| windows.mean_axis(Axis(3)), sum)?;
        let want: Vec<_> = sums.iter().map(|sum| sum.value() / self.len as f64).collect();
        assert_near(&format!("{self:?}"), &got, &want, |_| 4.0 * T::EPSILON * 1000.0);
        Ok(())
    }

    fn maxima(&self) -> Outcome {
        let greatest = |window: ArrayView1<f32>| window.fold(f32::MIN, |most, &x| most.max(x));
        let (got, want) =
            self.both(self.values(0.0), |windows| windows.max_axis(Axis(3)), greatest)?;
        assert_equal(&format!("{self:?}"), &got, &want);
        Ok(())
    }

    fn byte_sums_and_minima(&self) -> Outcome {
        let x: Vec<_> = self.values::<f32>(1.0).iter().map(|x| (x * 127.0) as u8).collect();
        let on_device = |windows: Expr<u8, Rank4>| {
            windows.sum_axis(Axis(3)) * 256 + windows.min_axis(Axis(3)).cast::<u64>()
        };
        let on_host = |window: ArrayView1<u8>| {
            window.fold(0, |sum, &x| sum + u64::from(x)) * 256
                + u64::from(*window.iter().min().unwrap())
        };
        let (got, want) = self.both(x, on_device, on_host)?;
        assert_equal(&format!("{self:?}"), &got, &want);
        Ok(())
    }

    fn variances(&self) -> Outcome {
        let variance = |window: ArrayView1<f32>| Complex64::from(window.mapv(f64::from).var(0.0));
        let (got, want) =
            self.both(self.values(1000.0), |windows| windows.var_axis(Axis(3), 0), variance)?;
        assert_near(&format!("{self:?}"), &got, &want, |at| {
            32.0 * <f32 as Sample>::EPSILON * want[at].re
        });
        Ok(())
    }
}

fn any_case() -> impl Strategy<Value = Case> {
    let hop = prop_oneof![Just(1), up_to(20)];
    ([up_to(4), up_to(300)], 0..3_usize, up_to(2000), up_to(3000), hop).prop_map(
        |(others, axis, len, more, hop)| {
            let (len, mut dims) = (9 + len, others.to_vec());
            let count = (4 + more).min(4 + 4_000_000 / (len * others[0] * others[1]));
            dims.insert(axis, len + count * hop - 1);
            Case { dims: dims.try_into().unwrap(), axis, len, hop }
        },
    )
}

proptest! {
    #![proptest_config(cases(5))]

    #[test]
    fn rolling_along_any_axis(case in any_case(), kind in 0..4 + precisions(1)) {
        let check = [
            Case::maxima,
            Case::byte_sums_and_minima,
            Case::variances,
            Case::means::<Complex32>,
            Case::means::<f32>,
            Case::means::<f64>,
        ];
        check[kind](&case).unwrap();
    }
}

proptest! {
    #![proptest_config(cases(16))]

    /// These share a few kernels, so many cases are cheap.
    #[test]
    fn rolling_means_of_one_signal(len in up_to(1000), more in 30..9000_usize) {
        Case { dims: [1, 1, len + 9 + more], axis: 2, len: len + 9, hop: 1 }.means::<f32>().unwrap();
    }
}

/// Every window has one extreme, which tells exactly where it begins or ends.
#[test]
fn windows_longer_than_a_tile() -> Outcome {
    for (rows, cols, len) in [(300_000, 1, 30_001), (1_500_000, 1, 1_234_567), (9000, 20, 2777)] {
        let m = matrix(rows, cols, &counting(rows * cols));
        let got =
            (m.windows_axis(Axis(0), len, 1).cast::<i32>() % 1001).sum_axis(Axis(2)).to_vec()?;
        let mut sums = vec![0; cols];
        (0..rows * cols).for_each(|n| sums.push(sums[n] + n as i64 % 1001));
        let want: Vec<_> =
            sums[len * cols..].iter().zip(&sums).map(|(end, start)| end - start).collect();
        assert_equal(&format!("{len} of {rows}"), &got, &want);
    }
    Ok(())
}

#[test]
fn equal_terms_keep_the_bound_of_a_sum_and_a_mean_does_not_overflow() -> Outcome {
    for (len, x) in [(900, 0.1_f32), (200_001, 0.1), (900, 3e38), (900, 3e-38)] {
        let got = vector(&vec![x; len + 9000])
            .to_shape([1, 1, len + 9000])
            .windows_axis(Axis(2), len, 1)
            .mean_axis(Axis(3));
        assert_near("means", &got.to_vec()?, &[x.widen(); 9001], |_| {
            4.0 * <f32 as Sample>::EPSILON * f64::from(x)
        });
    }
    Ok(())
}

#[test]
fn a_product_does_not_overflow_on_the_way() -> Outcome {
    let x: Vec<_> =
        (0..160).map(|n| if n % 16 < 8 { 65_536.0_f32 } else { 1.0 / 65_536.0 }).collect();
    assert_eq!(vector(&x).windows(64, 8).product_axis(Axis(1)).to_vec()?, [1.0; 13]);
    Ok(())
}

#[test]
fn extremes_order_the_zeros_and_keep_nan_to_its_windows() -> Outcome {
    let special = [0.0, -0.0, f32::INFINITY, -1.0, f32::NEG_INFINITY, -f32::NAN, f32::NAN];
    let x: Vec<_> = (0..400)
        .map(|n| if n % 50 == 20 { special[n / 50 % 7] } else { special[n / 30 % 2] })
        .collect();
    let v = vector(&x);
    let extreme = |window: &[f32], sign: f32| match window.iter().any(|x| x.is_nan()) {
        true => f32::NAN,
        false => sign * window.iter().map(|x| sign * x).max_by(f32::total_cmp).unwrap(),
    };
    for (got, sign) in
        [(v.windows(12, 1).max_axis(Axis(1)), 1.0), (v.windows(12, 1).min_axis(Axis(1)), -1.0)]
    {
        assert_bits(
            "extremes",
            &got.to_vec()?,
            &Vec::from_iter(x.windows(12).map(|window| extreme(window, sign))),
        );
    }
    Ok(())
}

/// The data is part of something so long that its kernels take 64-bit indices.
#[test]
fn wide_indices() -> Outcome {
    let x = (ramp(1 << 33, 0_u64, 1) % 7).cast::<f32>().select(7 << 30..(7 << 30) + 30_000);
    assert_equal("sums", &x.windows(7000, 3).sum_axis(Axis(1)).to_vec()?, &[21_000.0; 7667]);
    let (delayed, state) = x.sos_filter_from(&[[0.0, 0.0, 1.0, 1.0, 0.0, 0.0]], 0.0).eval()?;
    assert_each("delayed", &delayed.to_vec()?, &[(); 30_000], |n, y, ()| {
        *y == (n.saturating_sub(2) % 7) as f32
    });
    assert_eq!(state.to_vec()?, [3.0, 4.0]);
    Ok(())
}

#[test]
fn windows_along_two_axes_and_of_expressions() -> Outcome {
    let x = Array2::from_shape_vec([40, 90], noise::<f32>(3600, 1))?;
    let patches = (ClMatrix::from_ndarray(&x)? * 2.0).windows_axis(Axis(0), 5, 1).windows_axis(
        Axis(1),
        12,
        2,
    );
    let greatest = |(i, j)| {
        x.slice(s![i..i + 5, 2 * j..2 * j + 12]).fold(f32::MIN, |most, x| most.max(2.0 * x))
    };
    assert_eq!(
        patches.max_axis([Axis(2), Axis(3)]).to_ndarray()?,
        Array2::from_shape_fn([36, 40], greatest)
    );
    Ok(())
}

#[test]
fn windows_are_views_that_keep_their_values() -> Outcome {
    let mut v = vector(&counting(7));
    assert_eq!(
        (v.windows(3, 2).dims(), v.windows(7, 9).dims(), v.windows(8, 1).dims()),
        ([3, 3], [1, 7], [0, 8])
    );
    assert_eq!(v.windows(8, 1).max_axis(Axis(1)).to_vec()?, []);
    let held = v.rev().windows(3, 2).expr();
    v.select_mut(2..).assign(0.0)?;
    assert_eq!(held.to_vec()?, [6.0, 5.0, 4.0, 4.0, 3.0, 2.0, 2.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn running_extremes() -> Outcome {
    let mut x: Vec<_> =
        noise::<f32>(70_000, 1).iter().zip(counting(70_000)).map(|(x, n)| x * n).collect();
    x[60_000] = f32::NAN;
    let mut most = f32::MIN;
    let mut rise = |x: &f32| {
        most = if most.is_nan() || *x <= most { most } else { *x };
        most
    };
    assert_bits("maxima", &vector(&x).cummax().to_vec()?, &Vec::from_iter(x.iter().map(&mut rise)));
    let m = matrix(3, 2, &[true, true, false, true, true, true]);
    assert_eq!(m.cummin_axis(Axis(0)).to_vec()?, [true, true, false, true, false, true]);
    Ok(())
}

#[test]
fn gather_or_never_waits() -> Outcome {
    let (v, indices) =
        (vector(&[5.0_f32, 6.0, 7.0]), matrix(2, 3, &[2, -1, 0, 3, i64::MIN, (1 << 32) + 1]));
    let (got, counts) = trace(|| v.gather_or(&indices, 0.5).eval());
    assert_eq!((got?.to_vec()?, counts.downloads), (vec![7.0, 0.5, 5.0, 0.5, 0.5, 0.5], 0));
    assert_eq!(v.select(..0).gather_or(&indices, 0.5).to_vec()?, [0.5; 6]);
    Ok(())
}

#[test]
fn faults_are_named() -> Outcome {
    let (v, none) = (vector(&[1.0_f32, 2.0]), vector::<f32>(&[]));
    assert_error(v.try_windows(0, 1), &["windows", "length", "0"]);
    assert_error(v.expr().try_windows(1, 0), &["windows", "hop", "0"]);
    assert_error(v.try_windows_axis(Axis(1), 1, 1), &["windows_axis", "axis 1"]);
    assert_error(none.pad([(1, 0)], Edge::Reflect).eval(), &["pad", "empty", "Reflect"]);
    assert_error(v.pad([(usize::MAX, 9)], Edge::Wrap).eval(), &["too"]);
    assert_eq!(none.pad([(1, 1)], Edge::Constant(3.0)).to_vec()?, [3.0; 2]);
    Ok(())
}
