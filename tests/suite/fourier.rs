//! Fourier transforms, against `rustfft`. Each length is a kernel to compile, so the quick tests take the four
//! transforms in turn where the thorough ones take them all.

use crate::common::*;
use crate::spectra::*;
use clfuse::prelude::*;
use proptest::prelude::*;
use std::f64::consts::TAU;

/// With one kind and precision for each `turn`, or with all.
pub fn check_in_turn<S: Dims>(turn: usize, dims: S, axis: usize) {
    for case in (0..precisions(4)).filter(|&case| is_thorough() || case == turn % precisions(4)) {
        let check = if case < 4 { check::<f32, S> } else { check::<f64, S> };
        check(KINDS[case % 4], dims, axis);
    }
}

#[test]
fn every_length_up_to_64() {
    for len in 1..=64 {
        // Odd and even lengths both meet each kind.
        check_in_turn(len + len / 8, [11, len], 1);
    }
}

#[test]
fn longer_rows() {
    let lens = [1024, 1000, 4096, 1009, 8192, 4290, 250, 2 * 1009, 2187];
    lens.into_iter().enumerate().for_each(|(turn, len)| check_in_turn(turn, [3, len], 1));
}

#[test]
fn rows_that_take_several_passes() {
    let lens = [1 << 17, 75_000, 150_000, 2 * 177_147];
    lens.into_iter().enumerate().for_each(|(turn, len)| check_in_turn(turn, [2, len], 1));
}

#[test]
fn a_long_real_signal_there_and_back() {
    let (x, host) = both::<f32, _>([3 << 16], 1);
    assert_within("long", x.rfft().irfft(3 << 16), &host, 2.0 * bound::<f32>(&[3 << 16]));
}

#[test]
fn along_any_axis() {
    check_in_turn(0, [96, 8], 0);
    check_in_turn(2, [2, 40, 3, 5], 1);
    check_in_turn(3, [100, 19], 0);
    check_in_turn(1, [9000, 17], 0);
    check_in_turn(2, [128, 3], 0);
    if is_thorough() {
        check_in_turn(0, [20_000, 2], 0);
        check_in_turn(0, [2, 20_000, 18], 1);
        check_in_turn(0, [67, 21], 0);
        let (z, host) = both::<Complex32, _>([5000, 9], 1);
        let want = forward(&host, &[0]).reversed_axes();
        assert_within("transposed", z.eval().unwrap().t().fft(), &want, bound::<f32>(&[5000]));
        check_in_turn(0, [2, 2, 2, 6, 2, 9], 3);
    }
}

proptest! {
    #![proptest_config(cases(2))]

    #[test]
    fn random_shapes(dims in [up_to(20), up_to(3000), up_to(20)], turn in 0..8_usize, axis in 0..3_usize) {
        let mut dims: [usize; 3] = dims;
        dims.swap(1, axis);
        let check = if turn % precisions(4) < 4 { check::<f32, _> } else { check::<f64, _> };
        check(KINDS[turn % 4], dims, axis);
    }
}

#[test]
fn several_axes() {
    let (axes, limit) = ([Axis(2), Axis(0)], bound::<f32>(&[12, 10]));
    let (x, host) = both::<f32, _>([10, 3, 12], 1);
    assert_within("rfft", x.rfft_axis(axes), &real_forward(&host, &[2, 0]), limit);
    let (bins, host) = both::<Complex32, _>([7, 3, 12], 2);
    assert_within("irfft", bins.irfft_axis(axes, 10), &real_inverse(&host, &[2, 0], 10), limit);
}

#[test]
fn views_in_and_out() -> Outcome {
    let values = noise::<Complex32>(48 * 21, 1);
    let (mut m, host) = (matrix(48, 21, &values), host(&[48, 21], &values));
    let want = forward(&host, &[0]);
    assert_within("transposed", m.t().fft(), &want.t().to_owned(), bound::<f32>(&[48]));
    // The result replaces its own operand, and is stored backward.
    let spectra = m.fft_axis(Axis(0));
    m.rev_axis_mut(Axis(0)).assign(spectra)?;
    assert_within("in place", m.rev_axis(Axis(0)).expr(), &want, bound::<f32>(&[48]));
    Ok(())
}

#[test]
fn inputs_that_have_tripped_other_libraries() -> Outcome {
    let x = [1.0_f32, 2.0, 3.0, 4.0, 5.0];
    assert_within("odd", vector(&x).rfft().irfft(5), &host(&[5], &x), 2.0 * bound::<f32>(&[5]));
    let ends = Complex32::new(4.0, 9.0);
    assert_eq!(vector(&[ends, 0.0.into(), ends]).irfft(4).to_vec()?, [2.0, 0.0, 2.0, 0.0]);
    assert_eq!(vector(&[ends]).fft().ifft().to_vec()?, [ends]);
    let none = ClMatrix::<f32>::zeros(0, 8)?.rfft();
    assert_eq!((none.eval()?.shape(), none.irfft(8).eval()?.shape()), ((0, 5), (0, 8)));
    Ok(())
}

#[test]
fn an_impulse_of_a_large_prime_length() -> Outcome {
    // The second is too long for a table of its chirp.
    for len in [100_003, 262_147].into_iter().take(if is_thorough() { 2 } else { 1 }) {
        let mut impulse = vec![0.0_f32; len];
        impulse[1] = 1.0;
        let want = Vec::from_iter((0..len).map(|k| Complex64::cis(-TAU * k as f64 / len as f64)));
        assert_near("roots", &vector(&impulse).fft().to_vec()?, &want, |_| bound::<f32>(&[len]));
    }
    Ok(())
}

#[test]
fn rows_do_not_spoil_their_neighbours() -> Outcome {
    for len in [64, 15] {
        let mut values = noise::<f32>(12 * len, 5);
        values[len + 3] = f32::NAN;
        values[4 * len..5 * len].iter_mut().for_each(|x| *x *= 1e30);
        values[7 * len] = f32::INFINITY;
        let (bins, host) = (matrix(12, len, &values).rfft().eval()?, host(&[12, len], &values));
        let (want, bins) = (real_forward(&host, &[1]), bins.to_vec()?);
        for (row, (got, want)) in bins.chunks(len / 2 + 1).zip(want.rows()).enumerate() {
            let norm = want.iter().map(|z| z.norm_sqr()).sum::<f64>().sqrt();
            match row {
                1 => assert!(got.iter().all(|z| z.is_nan()), "{got:?}"),
                7 => assert!(got.iter().all(|z| !z.is_finite()), "{got:?}"),
                _ => assert_near("row", got, &want.to_vec(), |_| norm * bound::<f32>(&[len])),
            }
        }
    }
    Ok(())
}

#[test]
fn faults_are_named() -> Outcome {
    let (empty, m) = (ClVector::<f32>::zeros(0)?, ClMatrix::<f32>::zeros(3, 8)?);
    assert_error(empty.fft().eval(), &["fft", "length of 0"]);
    assert_error(empty.rfft().abs().sum().get(), &["rfft", "length of 0"]);
    assert_error(m.rfft().irfft(0).eval(), &["irfft", "length of 0"]);
    assert_error(m.rfft().irfft(10).eval(), &["irfft", "10 values need 6 bins", "has 5"]);
    assert_error(m.ifft_axis([Axis(1), Axis(1)]).eval(), &["ifft_axis", "axis 1 is named twice"]);
    assert_error(m.fft_axis(Axis(2)).eval(), &["fft_axis", "axis 2"]);
    assert_error(m.fft_shift_axis(Axis(2)).eval(), &["fft_shift_axis", "axis 2"]);
    assert_error((&m + m.t()).rfft().irfft(8).eval(), &["add"]);
    assert_error(m.row(0).fft_convolve(&empty, Mode::Full).eval(), &["fft_convolve", "empty"]);
    assert_error(fft_freq(0, 1.0_f32).eval(), &["fft_freq", "length of 0"]);
    assert_error(rfft_freq(8, 0.0_f32).eval(), &["rfft_freq", "spacing"]);
    assert_error(kaiser(8, f32::NAN).eval(), &["kaiser", "beta"]);
    Ok(())
}

fn launches<T: Element, D: Rank>(value: &Expr<T, D>) -> usize {
    let (result, counts) = trace(|| value.clone().eval());
    result.map(|_| counts.launches).unwrap()
}

#[test]
fn a_spectral_filter_is_one_launch() {
    let ((z, host), (h, gains)) =
        (both::<Complex32, _>([9, 360], 1), both::<Complex32, _>([360], 2));
    let filtered = || ifft(fft(&z) * h.as_row());
    assert_eq!(launches(&filtered()), 1);
    let want = inverse(&(forward(&host, &[1]) * &gains), &[1]);
    assert_within("complex", filtered(), &want, 2.0 * bound::<f32>(&[360]));

    let (x, host) = both::<f32, _>([9, 200], 3);
    let correlation = || x.rfft().norm_sqr().irfft(200);
    assert_eq!(launches(&correlation()), 1);
    let power = real_forward(&host, &[1]).mapv(|z| z.norm_sqr().into());
    assert_within(
        "real",
        correlation(),
        &real_inverse(&power, &[1], 200),
        3.0 * bound::<f32>(&[200]),
    );
}

#[test]
fn a_welch_spectrum_stores_no_spectra() -> Outcome {
    let (len, frames) = (256, 45);
    let samples =
        Vec::from_iter(noise::<f32>(128 * (frames + 1), 1).iter().map(|x| (3e4 * x) as i16));
    let (x, (w, taper)) = (vector(&samples), both::<f32, _>([len], 2));
    let welch =
        || (x.windows(len, 128).cast::<f32>() * w.as_row()).rfft().norm_sqr().mean_axis(Axis(0));
    let text = welch().explain()?;
    assert!(launches(&welch()) == 2 && text.contains("the parts of a reduction"), "{text}");
    let frame = |at: ndarray::IxDyn| f64::from(samples[128 * at[0] + at[1]]) * taper[at[1]];
    let spectra = real_forward(&Host::from_shape_fn(vec![frames, len], frame), &[1]);
    let want = spectra.mapv(|z| Complex64::from(z.norm_sqr() / frames as f64)).sum_axis(Axis(0));
    assert_within("welch", welch(), &want, 2.0 * bound::<f32>(&[len]));
    Ok(())
}

#[test]
fn reductions_of_spectra_in_several_channels() {
    let ((z, host), (w, weights)) =
        (both::<Complex32, _>([2, 19, 20], 1), both::<f32, _>([1, 19, 1], 2));
    let want = (forward(&host, &[2]) * &weights).sum_axis(Axis(1));
    // The weights are an expression that is lowered after the transform.
    let doubled = &w + &w;
    let got = (0.5 * doubled * z.fft()).sum_axis(Axis(1));
    assert_within("weighted", got, &want, 2.0 * bound::<f32>(&[20]));
}

#[test]
fn reductions_of_different_types_share_the_spectra() -> Outcome {
    let (x, host) = both::<f32, _>([16, 1024], 1);
    let power = x.rfft().norm_sqr();
    let (loud, total) = (power.gt(0.0).cast::<u8>().max_axis(Axis(0)), power.sum_axis(Axis(0)));
    drop(power);
    let want = real_forward(&host, &[1]).mapv(|z| Complex64::from(z.norm_sqr())).sum_axis(Axis(0));
    let (loud, total) = (loud, total).eval()?;
    assert_equal("loud", &loud.to_vec()?, &[1; 513]);
    assert_within("total", total.expr(), &want, 2.0 * bound::<f32>(&[1024]));
    Ok(())
}

#[test]
fn long_bodies_and_generators_fuse() {
    let steps = |x: VectorExpr<f32>| (0..4).fold(x, |x, _| x.sin() + x.cos());
    let x = steps(ramp(96, 0.0, 0.5));
    let (values, got) = (x.to_vec().unwrap(), x.fft());
    assert_eq!(launches(&got), 1);
    assert_within("generated", got, &forward(&host(&[96], &values), &[0]), bound::<f32>(&[96]));
}

#[test]
fn random_values_and_gathers_fuse() -> Outcome {
    let (table, mut indices) =
        (vector(&noise::<f32>(7, 1)), Vec::from_iter((0..150).map(|n| n * n % 7_u32)));
    let x = (table.gather(vector(&indices)) + ClRng::new(3).normal::<f32>(150)).to_shape([3, 50]);
    let (got, values) = (x.rfft().eval()?, x.to_vec()?);
    assert_within(
        "noise",
        got.expr(),
        &real_forward(&host(&[3, 50], &values), &[1]),
        bound::<f32>(&[50]),
    );
    indices[149] = 7;
    assert_error(table.gather(vector(&indices)).rfft().eval(), &["gather", "7"]);
    Ok(())
}

/// Against the plain sums, relative to the largest result of all.
fn check_convolution<T: Sample, S: Dims>(dims: S, taps: S, mode: Mode) {
    // A long kernel is mostly zeros, which the plain sums can pass over.
    let mut values = noise::<T>(taps.as_ref().iter().product(), 2);
    let spacing = values.len().div_ceil(200);
    values.chunks_mut(spacing).for_each(|chunk| chunk[1..].fill(T::zero()));
    let (k, kernel) = (vector(&values).expr().to_shape(taps), host(taps.as_ref(), &values));
    let (x, data) = both::<T, S>(dims, 1);
    let (lens, taps) = (dims.as_ref(), taps.as_ref());
    let mut full = Host::zeros(Vec::from_iter(lens.iter().zip(taps).map(|(n, k)| n + k - 1)));
    for (at, &tap) in kernel.indexed_iter().filter(|tap| *tap.1 != Complex64::ZERO) {
        let reach = |axis: usize| (at[axis]..at[axis] + lens[axis]).into();
        full.slice_each_axis_mut(|axis| reach(axis.axis.0)).scaled_add(tap, &data);
    }
    let kept = |n: usize, k: usize| match mode {
        Mode::Full => 0..n + k - 1,
        Mode::Same => (k - 1) / 2..(k - 1) / 2 + n,
        Mode::Valid => n.min(k) - 1..n.max(k),
    };
    let want = full.slice_each_axis(|axis| kept(lens[axis.axis.0], taps[axis.axis.0]).into());
    let (got, what) = (x.fft_convolve(k, mode), format!("{mode:?} of {lens:?} and {taps:?}"));
    assert_eq!(got.dims().unwrap().as_ref(), want.shape(), "{what}");
    let limit = bound::<T>(&[2 * full.len()]) * full.iter().map(|z| z.norm()).fold(0.0, f64::max);
    assert_near(&what, &got.to_vec().unwrap(), &Vec::from_iter(want.iter().copied()), |_| limit);
}

#[test]
fn convolutions() {
    check_convolution::<f32, _>([1501], [58], Mode::Same);
    check_convolution::<Complex32, _>([9, 20], [4, 7], Mode::Full);
    check_convolution::<f32, _>([58], [1501], Mode::Same);
    check_convolution::<f32, _>([5], [1], Mode::Valid);
    for mode in [Mode::Full, Mode::Same, Mode::Valid].into_iter().filter(|_| is_thorough()) {
        check_convolution::<f32, _>([5], [12], mode);
        check_convolution::<f32, _>([1], [2], mode);
        check_convolution::<f32, _>([31], [5000], mode);
        check_convolution::<Complex32, _>([2, 7000], [1, 100], mode);
        check_convolution::<f32, _>([2000, 19], [33, 1], mode);
        check_convolution::<f32, _>([2, 1000, 2], [1, 10, 1], mode);
        check_convolution::<f32, _>([100_000, 16], [5500, 1], mode);
        check_convolution::<f32, _>([33, 3, 50], [6, 1, 11], mode);
    }
}

#[test]
fn frequencies_and_shifts_are_numpys() -> Outcome {
    assert_eq!(fft_freq(4, 0.25_f32).to_vec()?, [0.0, 1.0, -2.0, -1.0]);
    assert_eq!(fft_freq(5, 0.2_f32).to_vec()?, [0.0, 1.0, 2.0, -2.0, -1.0]);
    assert_eq!(rfft_freq(4, 0.25_f32).to_vec()?, [0.0, 1.0, 2.0]);
    let m = matrix(2, 3, &counting(6));
    assert_eq!(m.fft_shift().to_vec()?, [5.0, 3.0, 4.0, 2.0, 0.0, 1.0]);
    assert_eq!(m.ifft_shift().to_vec()?, [4.0, 5.0, 3.0, 1.0, 2.0, 0.0]);
    assert_eq!(m.fft_shift_axis(Axis(1)).to_vec()?, [2.0, 0.0, 1.0, 5.0, 3.0, 4.0]);
    Ok(())
}

#[test]
fn windows_follow_their_formulas() -> Outcome {
    type Formula<'a> = &'a dyn Fn(f64) -> f64;
    // The mean of `exp(x cos t)` round a circle, which the trapezoid rule finds to the last bit.
    let bessel =
        |x: f64| (0..64).map(|n| (x * (TAU * f64::from(n) / 64.0).cos()).exp()).sum::<f64>();
    for len in [0, 1, 2, 51, 1024] {
        let all =
            (hann(len), hamming(len), blackman(len), bartlett(len), kaiser(len, 8.5_f32)).eval()?;
        let formulas: [(_, Formula); 5] = [
            (all.0, &|t| 0.5 - 0.5 * (TAU * t).cos()),
            (all.1, &|t| 0.54 - 0.46 * (TAU * t).cos()),
            (all.2, &|t| 0.42 - 0.5 * (TAU * t).cos() + 0.08 * (2.0 * TAU * t).cos()),
            (all.3, &|t| 1.0 - (2.0 * t - 1.0).abs()),
            (all.4, &|t| bessel(8.5 * (4.0 * t * (1.0 - t)).sqrt()) / bessel(8.5)),
        ];
        for (got, formula) in formulas {
            let place = |j: usize| if len == 1 { 0.5 } else { j as f64 / (len - 1) as f64 };
            let (got, want) =
                (got.to_vec()?, Vec::from_iter((0..len).map(|j| formula(place(j)).into())));
            assert_near("window", &got, &want, |_| 8.0 * f64::from(f32::EPSILON));
            assert!(got.iter().eq(got.iter().rev()), "{got:?}");
        }
    }
    Ok(())
}
