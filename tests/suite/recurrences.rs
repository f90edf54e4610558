//! Recurrences against sequential loops.

use crate::common::*;
use clfuse::prelude::*;
use ndarray::{Array3, Zip};
use proptest::prelude::*;

/// SciPy's transposed direct form, in `T`.
fn sequential<T: Sample>(sections: &[[f64; 6]], x: impl Iterator<Item = T>) -> Vec<T> {
    let mut states = vec![[T::zero(); 2]; sections.len()];
    let step = |mut x: T| {
        for (section, z) in sections.iter().zip(&mut states) {
            let [b0, b1, b2, _, a1, a2] = section.map(|c| T::from_f64(c / section[3]));
            let y = b0 * x + z[0];
            (*z, x) = ([b1 * x - a1 * y + z[1], b2 * x - a2 * y], y);
        }
        x
    };
    x.map(step).collect()
}

/// Poles at this radius and angle, with coefficients that `f32` holds.
fn resonator(radius: f64, angle: f64, numerator: [f64; 3]) -> [f64; 6] {
    let [b0, b1, b2] = numerator;
    [b0, b1, b2, 1.0, -2.0 * radius * angle.cos(), radius * radius].map(|c| f64::from(c as f32))
}

fn peak(values: &[Complex64]) -> f64 {
    values.iter().fold(0.0, |most, x| most.max(x.norm()))
}

#[derive(Clone, Copy, Debug)]
struct Case {
    dims: [usize; 3],
    axis: usize,
}

impl Case {
    fn values<T: Sample>(&self, seed: u64) -> Array3<T> {
        Array3::from_shape_vec(self.dims, noise(self.dims.iter().product(), seed)).unwrap()
    }

    /// In two blocks, which are cut after `cut` elements or at the end.
    fn sections<T: Sample>(&self, count: usize, cut: Option<usize>) -> Outcome {
        let (x, axis) = (self.values::<T>(1), Axis(self.axis));
        let section = |n: usize| {
            resonator(0.9 - 0.08 * n as f64, 0.3 + n as f64, [0.5, 0.25, -0.125]).map(|c| 2.0 * c)
        };
        let sections: Vec<_> = (0..count).map(section).collect();
        let mut want = x.mapv(T::widen);
        for mut line in want.lanes_mut(axis) {
            let filtered = sequential(&sections, line.iter().copied());
            line.assign(&ndarray::Array1::from(filtered));
        }
        let mut y = ClArray3::from_ndarray(&x)?;
        if let Some(cut) = cut.map(|cut| cut.min(self.dims[self.axis])) {
            let mut dims = [count, self.dims[0], self.dims[1], self.dims[2]];
            dims[1 + self.axis] = 2;
            let mut state = ClArray4::<T>::zeros(dims)?;
            for block in [0..cut, cut..self.dims[self.axis]] {
                let both =
                    y.slice_axis(axis, block.clone()).sos_filter_axis_from(&sections, axis, &state);
                both.assign_to((y.slice_axis_mut(axis, block), &mut state))?;
            }
        } else {
            y.sos_filter_axis(&sections, axis).assign_to(&mut y)?;
        }
        let (want, what) = (want.as_slice().unwrap(), format!("{self:?}, {count}, {cut:?}"));
        let tolerance = 16.0 * T::EPSILON * peak(want).max(1.0);
        assert_near(&what, &y.to_vec()?, want, |_| tolerance);
        Ok(())
    }

    /// The factors differ along a line, or only from line to line.
    fn linear<T: Sample>(&self, is_steady: bool) -> Outcome {
        let (b, axis) = (self.values::<T>(1), Axis(self.axis));
        let mut a = self.values::<T>(2).mapv(|x| T::from_f64(0.8) + x * T::from_f64(0.125));
        if is_steady {
            a.slice_axis_inplace(axis, (..1).into());
        }
        let mut want = b.mapv(T::widen);
        Zip::from(want.lanes_mut(axis)).and(a.broadcast(self.dims).unwrap().lanes(axis)).for_each(
            |mut y, a| {
                (1..y.len()).for_each(|n| y[n] = a[n].widen() * y[n - 1] + y[n]);
            },
        );
        let got = linear_scan_axis(ClArray3::from_ndarray(&a)?, ClArray3::from_ndarray(&b)?, axis);
        let tolerance = 8.0 * T::EPSILON * peak(want.as_slice().unwrap());
        assert_near(&format!("{self:?}"), &got.to_vec()?, want.as_slice().unwrap(), |_| tolerance);
        Ok(())
    }

    fn check<T: Sample>(&self, kind: usize, count: usize, cut: usize) -> Outcome {
        match kind {
            0 | 1 => self.linear::<T>(kind == 0),
            _ => self.sections::<T>(count, (kind == 2).then_some(cut)),
        }
    }
}

fn any_case() -> impl Strategy<Value = Case> {
    ([up_to(4), up_to(600)], 0..3_usize, up_to(300_000)).prop_map(|(others, axis, len)| {
        let mut dims = others.to_vec();
        dims.insert(axis, len.min(400_000 / (others[0] * others[1])));
        Case { dims: dims.try_into().unwrap(), axis }
    })
}

proptest! {
    #![proptest_config(cases(3))]

    #[test]
    fn along_any_axis(case in any_case(), kind in 0..4_usize, count in 1..11_usize, cut in up_to(5000), dtype in 0..precisions(2)) {
        let check = [Case::check::<f32>, Case::check::<Complex32>, Case::check::<f64>, Case::check::<Complex64>];
        check[dtype](&case, kind, count, cut - 1).unwrap();
    }
}

proptest! {
    #![proptest_config(cases(12))]

    /// These share a few kernels, so many cases are cheap.
    #[test]
    fn one_signal_of_any_length_in_any_two_blocks(len in up_to(600_000), cut in up_to(600_000)) {
        Case { dims: [1, 1, len], axis: 2 }.sections::<f32>(2, Some(cut)).unwrap();
    }
}

#[test]
fn many_channels_either_way() -> Outcome {
    Case { dims: [1, 700, 90], axis: 1 }.sections::<f32>(1, None)?;
    Case { dims: [1, 700, 90], axis: 2 }.linear::<f32>(false)
}

fn largest_error(got: &[f32], want: &[f64]) -> f64 {
    assert!(got.len() == want.len() && got.iter().all(|y| y.is_finite()));
    got.iter().zip(want).fold(0.0, |most, (&got, want)| most.max((f64::from(got) - want).abs()))
}

#[test]
fn narrow_filters_are_about_as_accurate_as_the_sequential_loop() -> Outcome {
    let x: Vec<_> = noise::<f32>(1 << 20, 3).iter().map(|x| x + 0.25).collect();
    let v = vector(&x);
    let filters = [
        resonator(0.999, 0.001, [1e-6, 2e-6, 1e-6]),
        resonator(0.999, 0.001, [1.0, -2.0, 1.0]),
        resonator(0.99999, 1.3, [1e-3, 0.0, -1e-3]),
        resonator(0.9999, 3.139, [1.0, 0.0, 0.0]),
        [1e-5, 0.0, 0.0, 1.0, -0.99999, 0.0].map(|c: f32| c.into()),
    ];
    for section in filters {
        let want = sequential(&[section], x.iter().map(|&x| f64::from(x)));
        let got = [v.sos_filter(&[section]).to_vec()?, sequential(&[section], x.iter().copied())];
        let [ours, theirs] = got.map(|got| largest_error(&got, &want));
        println!("{section:?}: {ours:.1e} against {theirs:.1e}");
        assert!(ours <= 2.0 * theirs, "{section:?}: {ours} against {theirs}");
    }
    for a in [0.9_f32, 0.999, 0.99999] {
        let (mut exact, mut single) = (0.0, 0.0);
        let step = |&x: &f32| {
            (exact, single) = (f64::from(a) * exact + f64::from(x), a * single + x);
            (exact, single)
        };
        let (want, in_f32): (Vec<_>, Vec<_>) = x.iter().map(step).unzip();
        for got in [linear_scan(a, &v), linear_scan(full(x.len(), a), &v)] {
            let [ours, theirs] = [&got.to_vec()?, &in_f32].map(|got| largest_error(got, &want));
            println!("{a}: {ours:.1e} against {theirs:.1e}");
            assert!(ours <= 2.0 * theirs, "{a}: {ours} against {theirs}");
        }
    }
    Ok(())
}

/// The products of the factors overflow and underflow, but no result does.
#[test]
fn growth_and_decay_beyond_the_range_of_a_factor() -> Outcome {
    let (len, start) = (300_000, 250_037);
    for (a, first) in [(2.0_f32, -100), (0.5, 100)] {
        let mut x = vec![0.0; len];
        x[start] = 2.0_f32.powi(first);
        let want = |n: usize| {
            if n < start {
                0.0
            } else {
                x[start] * a.powi((n - start) as i32 / 2) * a.powi((n - start).div_ceil(2) as i32)
            }
        };
        let (want, v) = (Vec::from_iter((0..start + 200).map(want)), vector(&x));
        let section = [1.0, 0.0, 0.0, 1.0, -a, 0.0];
        for got in [linear_scan(a, &v), linear_scan(full(len, a), &v), v.sos_filter(&[section])] {
            assert_equal(&format!("{a}"), &got.to_vec()?[..start + 200], &want);
        }
    }
    Ok(())
}

#[test]
fn a_nan_spoils_only_what_follows_and_integers_wrap() -> Outcome {
    let mut x = vec![1.0_f32; 300_000];
    x[123_457] = f32::NAN;
    for got in
        [linear_scan(0.5, vector(&x)), vector(&x).sos_filter(&[resonator(0.5, 1.0, [1.0; 3])])]
    {
        assert_each("NaNs", &got.to_vec()?, &x, |n, y, _| y.is_nan() == (n >= 123_457));
    }
    let bytes: Vec<_> = (0..9000).map(|n| (n * n) as u8).collect();
    let hash = |hash: &mut u64, &byte: &u8| {
        *hash = hash.wrapping_mul(31).wrapping_add(byte.into());
        Some(*hash)
    };
    assert_equal(
        "hashes",
        &linear_scan(31, vector(&bytes)).to_vec()?,
        &Vec::from_iter(bytes.iter().scan(0, hash)),
    );
    Ok(())
}

#[test]
fn a_gain_too_small_for_the_data_is_spread_over_the_sections() -> Outcome {
    let (mut sections, v) =
        ([[1.0, 0.0, 0.0, 1.0, -0.999_023_437_5, 0.0]; 16], vector(&[1.0_f32; 60_000]));
    sections[0][0] = 0.5_f64.powi(160);
    let want = sequential(&sections, std::iter::repeat_n(Complex64::ONE, 60_000));
    assert_near("step response", &v.sos_filter(&sections).to_vec()?, &want, |_| 1e-5);
    assert_error(
        v.sos_filter_from(&sections, 0.0).eval(),
        &["section 0", "range", "spread the gain"],
    );
    Ok(())
}

#[test]
fn faults_are_named() -> Outcome {
    let (v, section) = (vector(&[1.0_f32, 2.0]), [1.0, 0.0, 0.0, 1.0, 0.5, 0.0]);
    assert_error(
        v.sos_filter(&[section, [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]]).eval(),
        &["sos_filter", "`a0` of section 1 is 0"],
    );
    assert_error(v.sos_filter(&[[f64::NAN; 6]]).eval(), &["section 0", "not finite"]);
    assert_error(v.sos_filter::<f32>(&[]).eval(), &["no sections"]);
    assert_error(v.sos_filter_axis(&[section], Axis(1)).eval(), &["sos_filter_axis", "axis 1"]);
    assert_error(
        v.sos_filter_from(&[section], matrix(2, 3, &counting(6))).eval(),
        &["matrix[1x2]", "matrix[2x3]", "state"],
    );
    assert_error(linear_scan(&v, v.select(1..)).eval(), &["linear_scan", "vector[2]", "vector[1]"]);
    assert_eq!(v.select(..0).sos_filter(&[section]).to_vec()?, []);
    Ok(())
}
