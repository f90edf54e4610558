//! Convolutions against plain loops.

use crate::common::*;
use clfuse::prelude::*;
use ndarray::{Array3, Slice};
use proptest::prelude::*;

/// One convolution of rank 3, of upsampled data, of which every `steps`-th result from `starts` on is kept.
#[derive(Clone, Copy, Debug)]
struct Case {
    data: [usize; 3],
    kernel: [usize; 3],
    mode: Mode,
    factors: [usize; 3],
    starts: [usize; 3],
    steps: [usize; 3],
}

impl Case {
    fn plain(data: [usize; 3], kernel: [usize; 3], mode: Mode) -> Self {
        Self { data, kernel, mode, factors: [1; 3], starts: [0; 3], steps: [1; 3] }
    }

    /// The places among the results of `Mode::Full` that are kept along an axis.
    fn places(&self, axis: usize) -> Vec<usize> {
        let (len, taps) = (self.data[axis] * self.factors[axis], self.kernel[axis]);
        let all = match self.mode {
            Mode::Full => 0..len + taps - 1,
            Mode::Same => (taps - 1) / 2..(taps - 1) / 2 + len,
            Mode::Valid => len.min(taps) - 1..len.max(taps),
        };
        all.clone().skip(self.starts[axis] % all.len()).step_by(self.steps[axis]).collect()
    }

    /// The pairs of a tap and an element that meet at a place.
    fn pairs(&self, axis: usize, place: usize) -> Vec<[usize; 2]> {
        let (factor, taps) = (self.factors[axis], self.kernel[axis]);
        let elements = (place + 1).saturating_sub(taps).div_ceil(factor)
            ..self.data[axis].min(place / factor + 1);
        elements.map(|element| [place - element * factor, element]).collect()
    }

    fn on_host<T: Sample, K: Sample>(&self, x: &Array3<T>, kernel: &Array3<K>) -> Vec<Exact> {
        let pairs = [0, 1, 2]
            .map(|n| Vec::from_iter(self.places(n).into_iter().map(|at| self.pairs(n, at))));
        let result = |(i, j, k): (usize, usize, usize)| {
            let mut sum = Exact::default();
            for (a, b) in pairs[0][i].iter().flat_map(|a| pairs[1][j].iter().map(move |b| (a, b))) {
                for c in &pairs[2][k] {
                    sum.add_product(
                        kernel[[a[0], b[0], c[0]]].widen(),
                        x[[a[1], b[1], c[1]]].widen(),
                    );
                }
            }
            sum
        };
        ndarray::indices(pairs.each_ref().map(Vec::len)).into_iter().map(result).collect()
    }

    fn check<T: Sample + Mix<K, Output: Sample>, K: Sample>(&self) -> Outcome {
        let x = Array3::from_shape_vec(self.data, noise::<T>(self.data.iter().product(), 1))?;
        let kernel =
            Array3::from_shape_vec(self.kernel, noise::<K>(self.kernel.iter().product(), 2))?;
        let mut data = ClArray3::from_ndarray(&x)?.expr();
        for axis in (0..3).filter(|&axis| self.factors[axis] > 1) {
            data = data.upsample_axis(Axis(axis), self.factors[axis]);
        }
        let mut results = data.convolve(ClArray3::from_ndarray(&kernel)?, self.mode);
        for (axis, len) in results.dims()?.into_iter().enumerate() {
            results = results
                .slice_axis(Axis(axis), self.starts[axis] % len..)
                .step_by_axis(Axis(axis), self.steps[axis]);
        }
        let (got, counts) = trace(|| results.to_vec());
        let sums = self.on_host(&x, &kernel);
        let want: Vec<_> = sums.iter().map(Exact::value).collect();
        assert_near(&format!("{self:?}"), &got?, &want, |at| 8.0 * T::EPSILON * sums[at].magnitude);
        // Only a long kernel may take a second launch, in which its parts meet.
        assert!(counts.launches <= 1 + usize::from(kernel.len() > 1024), "{self:?}: {counts:?}");
        Ok(())
    }
}

fn modes() -> impl Strategy<Value = Mode> {
    prop::sample::select(&[Mode::Full, Mode::Same, Mode::Valid])
}

fn mostly_one(most: usize) -> impl Strategy<Value = usize> {
    prop_oneof![2 => Just(1), 1 => up_to(most)]
}

/// Any one axis may be the long one.
fn any_case() -> impl Strategy<Value = Case> {
    let data = (mostly_one(9), up_to(70), up_to(9000));
    let kernel = (mostly_one(4), mostly_one(12), up_to(1500));
    let rates = || (mostly_one(2), mostly_one(6), mostly_one(200));
    let order = Just(vec![0, 1, 2]).prop_shuffle();
    (data, kernel, modes(), rates(), rates(), rates(), order)
        .prop_map(|(data, kernel, mode, factors, starts, steps, order)| {
            let arranged =
                |lens: (usize, usize, usize)| [0, 1, 2].map(|n| <[usize; 3]>::from(lens)[order[n]]);
            let [data, kernel, factors, starts, steps] =
                [data, kernel, factors, starts, steps].map(arranged);
            Case { data, kernel, mode, factors, starts: starts.map(|start| start - 1), steps }
        })
        .prop_filter("the host would take too long, or the mode is refused", |case| {
            let len = |n: usize| case.data[n] * case.factors[n];
            let exceeds = |a: usize, b: usize| a > b && b > 1;
            let is_crossed = (0..3).any(|n| exceeds(len(n), case.kernel[n]))
                && (0..3).any(|n| exceeds(case.kernel[n], len(n)));
            let terms = |n: usize| case.kernel[n].div_ceil(case.factors[n]).min(case.data[n]);
            let work: usize = (0..3).map(|n| case.places(n).len() * terms(n)).product();
            work < 3_000_000 && !(is_crossed && case.mode == Mode::Valid)
        })
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn any_shape_rate_and_part(case in any_case(), types in 0..precisions(3)) {
        let check = [
            Case::check::<f32, f32>,
            Case::check::<Complex32, f32>,
            Case::check::<f32, Complex32>,
            Case::check::<f64, f64>,
            Case::check::<Complex64, Complex64>,
            Case::check::<Complex64, f64>,
        ];
        check[types](&case).unwrap();
    }
}

proptest! {
    #![proptest_config(cases(40))]

    /// These share a few kernels, so many cases are cheap.
    #[test]
    fn one_signal_at_any_length_and_rate(
        len in up_to(20_000), taps in up_to(300), mode in modes(), factor in mostly_one(170), step in mostly_one(170),
    ) {
        let len = len.min(20_000 / factor).max(taps.div_ceil(3));
        let case = Case::plain([1, 1, len], [1, 1, taps + 1], mode);
        Case { factors: [1, 1, factor], steps: [1, 1, step], ..case }.check::<f32, f32>().unwrap();
    }

    #[test]
    fn pictures_of_any_size(rows in 2..90_usize, cols in 20..600_usize, down in 2..7_usize, along in 2..7_usize, mode in modes()) {
        Case::plain([1, rows + down, cols], [1, down, along], mode).check::<f32, f32>().unwrap();
    }
}

#[test]
fn colours_volumes_and_channels() -> Outcome {
    for (data, kernel) in
        [([45, 130, 3], [5, 4, 1]), ([9, 20, 70], [3, 3, 3]), ([3, 300, 70], [1, 40, 1])]
    {
        Case::plain(data, kernel, Mode::Same).check::<f32, f32>()?;
    }
    Ok(())
}

#[test]
fn long_kernels_and_few_results() -> Outcome {
    for (len, taps, mode) in
        [(3000, 2500, Mode::Same), (40_020, 40_000, Mode::Valid), (7, 5000, Mode::Full)]
    {
        Case::plain([1, 1, len], [1, 1, taps], mode).check::<f32, f32>()?;
    }
    Ok(())
}

#[test]
fn samples_to_a_decimated_magnitude_is_one_launch() -> Outcome {
    let samples: Vec<_> = (0..9001_i32).map(|n| (n * n % 2003 - 1000) as i16).collect();
    let taps: Vec<_> =
        (0..31).map(|n| Complex32::new((n % 5) as f32, (n % 3) as f32 - 1.0)).collect();
    let filtered = vector(&samples).cast::<f32>().correlate(vector(&taps), Mode::Valid);
    let (got, counts) = trace(|| filtered.abs().step_by(8).to_vec());
    let magnitude = |window: &[i16]| {
        let sum: Complex32 =
            window.iter().zip(&taps).map(|(&x, tap)| f32::from(x) * tap.conj()).sum();
        Complex64::from(sum.widen().norm())
    };
    let want: Vec<_> = samples.windows(31).step_by(8).map(magnitude).collect();
    assert_near("magnitudes", &got?, &want, |at| 2.0 * <f32 as Sample>::EPSILON * want[at].re);
    assert_eq!(counts.launches, 1);
    Ok(())
}

/// All results would take 4 TB, and their products hours.
#[test]
fn neither_zeros_nor_dropped_results_are_computed() -> Outcome {
    let (x, factor) = (counting(1000), 1 << 30);
    let spread = 2.0 * vector(&x).upsample(factor);
    // These taps meet only zeros.
    let kept = spread.convolve(vector(&[f32::NAN, 5.0, f32::NAN]), Mode::Same).step_by(factor);
    assert_equal("kept", &kept.diff().to_vec()?, &[10.0; 999]);
    assert_eq!(
        kept.select(2..5).rev().pad([(1, 1)], Edge::Wrap).to_vec()?,
        [20.0, 40.0, 30.0, 20.0, 40.0]
    );
    Ok(())
}

#[test]
fn a_nan_reaches_only_the_results_that_it_is_in() -> Outcome {
    for (len, taps, at) in [(5000, 20, 3000), (7, 5000, 3)] {
        let mut x = vec![1.0_f32; len];
        x[at] = f32::NAN;
        let [x, kernel] = [x, vec![1.0; taps]]
            .map(|values| vector(&values).to_shape([1, 1, values.len()]).expr());
        let got = x.convolve(kernel, Mode::Full).to_vec()?;
        assert_each("NaNs", &got, &got, |n, y, _| y.is_nan() == (at..at + taps).contains(&n));
    }
    Ok(())
}

#[test]
fn integers_are_exact_and_the_result_may_replace_the_data() -> Outcome {
    let x = ndarray::Array2::from_shape_fn([30, 50], |at| (at.0 * 77 + at.1 * at.1) as u8);
    let got = ClMatrix::from_ndarray(&x)?.correlate(matrix(1, 2, &[255_u8, 254]), Mode::Valid);
    let part = |range: Slice| x.slice_axis(Axis(1), range).mapv(u64::from);
    assert_eq!(got.to_ndarray()?, part((..-1).into()) * 255 + part((1..).into()) * 254);

    let mut y = vector(&counting(9000));
    y.select(..8999).convolve(vector(&[1.0_f32, 1.0]), Mode::Full).assign_to(y.select_mut(..))?;
    assert_each("sums", &y.to_vec()?[1..8999], &counting(8998), |_, y, n| *y == 2.0 * n + 1.0);
    Ok(())
}

#[test]
fn faults_are_named() -> Outcome {
    let (x, none, m) = (vector(&[1.0_f32, 2.0]), vector::<f32>(&[]), matrix(2, 3, &counting(6)));
    assert_error(x.convolve(&none, Mode::Full).eval(), &["convolve", "kernel", "empty"]);
    assert_error(m.correlate(m.t(), Mode::Valid).eval(), &["correlate", "matrix[3x2]", "Valid"]);
    assert_eq!(none.convolve(&x, Mode::Full).to_vec()?, []);
    // No result that is kept depends on the last index.
    let gathered = x.gather(vector(&[0_u32, 1, 0, 1, 0, 1, 2]));
    assert_error(gathered.convolve(&x, Mode::Valid).step_by(4).eval(), &["gather", "2"]);
    Ok(())
}
