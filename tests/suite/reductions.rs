//! Reductions and scans against sums in higher precision, over views, types and shapes.

use crate::common::*;
use crate::model::*;
use clfuse::prelude::*;
use proptest::prelude::{any, *};

/// What to fold: everything, or axis 0 or 1.
fn lines<T: Copy>(host: &Grid<T>, axis: Option<usize>) -> Vec<Vec<T>> {
    axis.map_or_else(|| vec![host.data.clone()], |axis| host.lines(axis))
}

/// A reduction over all elements as a vector of one, or along an axis.
macro_rules! folded {
    ($x:expr, $axis:expr, $name:ident($($argument:expr),*)) => {
        paste::paste!(match $axis {
            None => if_else(full(1, true), $x.$name($($argument),*), $x.$name($($argument),*)),
            Some(axis) => $x.[<$name _axis>](Axis(axis) $(, $argument)*),
        })
    };
}

fn sums<T: Sample>(place: Placement, (rows, cols): (usize, usize), axis: Option<usize>) -> Outcome
where
    T::Real: Sample,
{
    let (x, host) = place.over(&noise::<T>(Placement::room(rows, cols), 4), rows, cols);
    let lines = lines(&host, axis);
    let count = lines.first().map_or(0, Vec::len);
    let n = count as f64;
    let exact = |term: &dyn Fn(Complex64, Complex64) -> Complex64| -> Vec<_> {
        let mean = |line: &[T]| Exact::of(line.iter().map(|x| x.widen())).value() / n;
        lines
            .iter()
            .map(|line| (line, mean(line)))
            .map(|(line, mean)| Exact::of(line.iter().map(|x| term(x.widen(), mean))))
            .collect()
    };
    let (plain, squares) = (exact(&|x, _| x), exact(&|x, _| x.norm_sqr().into()));
    let (sizes, spread) =
        (exact(&|x, _| x.norm().into()), exact(&|x, mean| (x - mean).norm_sqr().into()));
    fn check<U: Sample>(
        name: &str,
        got: ClVector<U>,
        sums: &[Exact],
        count: usize,
        finish: impl Fn(Complex64) -> Complex64,
    ) -> Outcome {
        let want: Vec<_> = sums.iter().map(|sum| finish(sum.value())).collect();
        let tolerance =
            |at: usize| (finish(sums[at].value() + sums[at].bound::<U>(count)) - want[at]).norm();
        assert_near(name, &got.to_vec()?, &want, tolerance);
        Ok(())
    }
    let (sum, mean, l1) =
        (folded!(x, axis, sum()), folded!(x, axis, mean()), folded!(x, axis, norm_l1()));
    let (sum, mean, l1, l2, var) =
        (sum, mean, l1, folded!(x, axis, norm_l2()), folded!(x, axis, var(0))).eval()?;
    check("sum", sum, &plain, count, |sum| sum)?;
    check("mean", mean, &plain, count, |sum| sum / n)?;
    check("norm_l1", l1, &sizes, count, |sum| sum)?;
    check("norm_l2", l2, &squares, count, |sum| sum.sqrt())?;
    check("var", var, &spread, count, |sum| sum / n)
}

fn extremes(
    place: Placement,
    (rows, cols): (usize, usize),
    axis: Option<usize>,
    with_nan: bool,
) -> Outcome {
    let mut data: Vec<f32> = noise::<f32>(Placement::room(rows, cols), 5)
        .iter()
        .map(|x| (x * 40.0).round() + 0.5)
        .collect();
    data.iter_mut().skip(11).step_by(97).filter(|_| with_nan).for_each(|x| *x = f32::NAN);
    let (x, host) = place.over(&data, rows, cols);
    let got = (
        folded!(x, axis, min()),
        folded!(x, axis, max()),
        folded!(x, axis, argmin()),
        folded!(x, axis, argmax()),
    )
        .eval();
    if axis.map_or(rows * cols, |axis| [rows, cols][axis]) == 0 {
        assert_error(got, &["min", "no elements"]);
        return Ok(());
    }
    let (got, lines) = (got?, lines(&host, axis));
    for (values, positions, sign) in [(got.0, got.2, 1.0), (got.1, got.3, -1.0)] {
        let first = |line: &Vec<f32>| {
            let best = (0..line.len())
                .reduce(|best, n| if sign * line[n] < sign * line[best] { n } else { best });
            line.iter().position(|x| x.is_nan()).or(best).unwrap()
        };
        assert_equal(
            "position",
            &positions.to_vec()?,
            &lines.iter().map(|line| first(line) as u64).collect::<Vec<_>>(),
        );
        assert_bits(
            "value",
            &values.to_vec()?,
            &lines.iter().map(|line| line[first(line)]).collect::<Vec<_>>(),
        );
    }
    Ok(())
}

fn scan<T: Sample>(place: Placement, (rows, cols): (usize, usize), axis: Option<usize>) -> Outcome {
    let (x, host) = place.over(&noise::<T>(Placement::room(rows, cols), 6), rows, cols);
    let got = match axis {
        None => x.cumsum().to_vec()?,
        Some(0) => Grid { rows, cols, data: x.cumsum_axis(Axis(0)).to_vec()? }.t().data,
        Some(axis) => x.cumsum_axis(Axis(axis)).to_vec()?,
    };
    let mut sums = Vec::new();
    for line in lines(&host, axis) {
        let mut sum = Exact::default();
        sums.extend(line.iter().map(|x| (sum.add(x.widen()), sum).1));
    }
    let want: Vec<_> = sums.iter().map(Exact::value).collect();
    assert_near("cumsum", &got, &want, |at| sums[at].bound::<T>(rows * cols));
    Ok(())
}

fn axes() -> impl Strategy<Value = Option<usize>> {
    prop::sample::select(vec![None, Some(0), Some(1)])
}

proptest! {
    #![proptest_config(cases(5))]

    #[test]
    fn sums_of_views(place in Placement::any(), shape in shapes(), axis in axes(), kind in 0..4_usize) {
        [sums::<f32>, sums::<Complex32>, sums::<f64>, sums::<Complex64>][kind % precisions(2)](place, shape, axis).unwrap();
    }

    #[test]
    fn extremes_of_views(place in Placement::any(), shape in shapes(), axis in axes(), with_nan in any::<bool>()) {
        extremes(place, shape, axis, with_nan).unwrap();
    }

    #[test]
    fn scans_of_views(place in Placement::any(), shape in shapes(), axis in axes(), kind in 0..4_usize) {
        [scan::<f32>, scan::<Complex32>, scan::<f64>, scan::<Complex64>][kind % precisions(2)](place, shape, axis).unwrap();
    }

    /// The maximum is exact, so the whole tree is.
    #[test]
    fn reductions_within_trees(tree in Tree::any(), (rows, cols) in shapes(), axis in axes(), place in Placement::any()) {
        prop_assume!(rows * cols > 0);
        let arrays = [1, 2].map(|seed| noise::<f32>(Placement::room(rows + 4, cols + 4), seed)).map(|data| (vector(&data), data));
        let (x, host) = tree.build(&arrays, rows, cols);
        let most = |line: Vec<f32>| line.into_iter().map(f32::abs).max_by(f32::total_cmp).unwrap();
        let largest: Vec<_> = lines(&host, axis).into_iter().map(most).collect();
        let value = match axis {
            None => &x - x.norm_max(),
            Some(0) => &x - x.norm_max_axis(Axis(0)).as_row(),
            Some(_) => &x - x.norm_max_axis(Axis(1)).as_col(),
        };
        let [(mut array, _), _] = arrays;
        placed!(array.view_mut(), place, rows, cols).assign(value)?;
        let want = Grid::from_fn(rows, cols, |i, j| host.at(i, j) - largest[axis.map_or(0, |axis| [j, i][axis])]);
        assert_bits("less the maximum", &placed!(array, place, rows, cols).to_vec()?, &want.data);
    }
}

#[test]
fn every_loop_for_large_arrays() -> Outcome {
    let shapes = [(300, 1111), (60_000, 3), (3, 60_000), (4000, 40), (8200, 61), (8200, 100)];
    for shape in shapes {
        for axis in [None, Some(0), Some(1)] {
            extremes(Placement::DENSE, shape, axis, false)?;
            scan::<f32>(Placement::DENSE, shape, axis)?;
        }
        extremes(Placement::TRANSPOSED, shape, None, true)?;
    }
    sums::<f32>(Placement::DENSE, (700, 500), None)?;
    sums::<f32>(Placement::TRANSPOSED, (70, 5000), Some(1))
}

/// Whole numbers make every order of addition exact, so a total that is lost or counted twice shows.
#[test]
fn totals_meet_across_many_groups() -> Outcome {
    let mut random = fastrand::Rng::with_seed(3);
    for (rows, cols) in [(1, 4_500_001), (3, 700_001), (90_001, 37), (1025, 1027)] {
        let data: Vec<_> = (0..rows * cols).map(|_| random.i32(-9..10)).collect();
        let m = matrix(rows, cols, &data);
        let host = Grid { rows, cols, data: data.into_iter().map(i64::from).collect() };
        for axis in [0, 1] {
            let mut running = host.lines(axis);
            running
                .iter_mut()
                .for_each(|line| (1..line.len()).for_each(|n| line[n] += line[n - 1]));
            let got = Grid { rows, cols, data: m.cumsum_axis(Axis(axis)).to_vec()? };
            assert_equal("cumsum", &got.lines(axis).concat(), &running.concat());
            let totals: Vec<_> = running.iter().map(|line| line[line.len() - 1]).collect();
            assert_equal("sum", &m.sum_axis(Axis(axis)).to_vec()?, &totals);
        }
        let block: i64 = host.lines(1).iter().flat_map(|row| &row[1..]).sum();
        assert_eq!(m.block(.., 1..).sum().get()?, block);
        let transposed = m.t().eval()?;
        let squares: Vec<i64> =
            host.lines(1).iter().map(|row| row.iter().map(|x| x * x).sum()).collect();
        assert_eq!(m.dot(transposed.t()).get()?, squares.iter().sum::<i64>());
        assert_equal("mixed", &(&m * transposed.t()).sum_axis(Axis(1)).to_vec()?, &squares);
    }
    Ok(())
}

/// People search running sums as distributions.
#[test]
fn running_sums_never_fall_and_a_zero_changes_nothing() -> Outcome {
    fn check<T: Sample>((rows, cols): (usize, usize), axis: usize, has_signs: bool) -> Outcome {
        let mut random = fastrand::Rng::with_seed(rows as u64);
        let mut part = |n: usize| {
            let size = random.f64() * [0.0, 0.0, 1.0, 1e-9, 1e-18][random.usize(..5)];
            // Some runs of zeros are longer than any part of a loop.
            let is_gap = n / 20_011 % 3 == 1;
            if is_gap {
                0.0
            } else if has_signs && random.bool() {
                -size
            } else {
                size
            }
        };
        let data: Vec<_> =
            (0..rows * cols).map(|n| T::narrow(Complex64::new(part(n), part(n)))).collect();
        let got = matrix(rows, cols, &data).cumsum_axis(Axis(axis)).to_vec()?;
        let [terms, sums] = [data, got].map(|data| Grid { rows, cols, data }.lines(axis));
        for (terms, sums) in terms.iter().zip(&sums) {
            let mut exact = Exact::default();
            let want: Vec<_> = terms.iter().map(|x| (exact.add(x.widen()), exact).1).collect();
            let values: Vec<_> = want.iter().map(Exact::value).collect();
            assert_near("cumsum", sums, &values, |n| want[n].bound::<T>(n + 1));
            assert_each("step", &sums[1..], &sums[..sums.len() - 1], |n, next, before| {
                let [x, next, before] =
                    [terms[n + 1], *next, *before].map(|z| [z.widen().re, z.widen().im]);
                (0..2).all(|part| {
                    next[part].total_cmp(&before[part]).is_eq()
                        || next[part].partial_cmp(&before[part]) == x[part].partial_cmp(&0.0)
                })
            });
        }
        Ok(())
    }
    for shape in [(1, 100_000), (1, 3_000_001), (3, 90_001), (300, 1111), (9000, 40)] {
        for (shape, axis) in [(shape, 1), ((shape.1, shape.0), 0)] {
            check::<f32>(shape, axis, false)?;
            check::<f32>(shape, axis, true)?;
        }
    }
    check::<Complex32>((1, 300_000), 1, true)?;
    with_f64(check::<f64>((1, 300_000), 1, false))?;
    with_f64(check::<f64>((70_000, 5), 0, false))
}

#[test]
fn running_sums_pass_special_values_on_and_no_further_back() -> Outcome {
    let (len, inf) = (200_000, f32::INFINITY);
    let mut data = vec![1.0; len];
    (data[70_001], data[150_003]) = (inf, -inf);
    let sum = |n: usize| {
        if n < 70_001 {
            n as f32 + 1.0
        } else if n < 150_003 {
            inf
        } else {
            f32::NAN
        }
    };
    let want: Vec<_> = (0..len).map(sum).collect();
    assert_bits("along", &vector(&data).cumsum().to_vec()?, &want);
    let columns = (vector(&data).as_col() * full(9, 1.0).as_row()).cumsum_axis(Axis(0)).eval()?;
    assert_bits("down", &columns.col(8).to_vec()?, &want);
    Ok(())
}

#[test]
fn lines_less_their_maxima_at_every_length() -> Outcome {
    let shapes =
        [(9000, 7), (8200, 33), (8200, 64), (400, 100), (140, 300), (140, 1500), (140, 4200)];
    for (rows, cols) in shapes {
        let host = Grid { rows, cols, data: noise::<f32>(rows * cols, 8) };
        let most: Vec<_> =
            host.lines(1).iter().map(|row| row.iter().copied().fold(-1.0, f32::max)).collect();
        let want = Grid::from_fn(rows, cols, |i, j| host.at(i, j) - most[i]);
        let (mut m, mut t) = (matrix(rows, cols, &host.data), matrix(cols, rows, &host.t().data));
        let across = (t.t() - t.t().max_axis(Axis(1)).as_col()).to_vec()?;
        assert_bits("rows of a transpose", &across, &want.data);
        m -= m.max_axis(Axis(1)).as_col();
        assert_bits("rows", &m.to_vec()?, &want.data);
        t -= t.max_axis(Axis(0)).as_row();
        assert_bits("columns", &t.to_vec()?, &want.t().data);
    }
    Ok(())
}

#[test]
fn softmax_is_one_kernel_at_every_row_length_that_fits() -> Outcome {
    let longest = crate::loops::gpu_group().map_or(4096, |items| 16 * items);
    for (rows, cols) in
        [(1, 2), (700, 3), (20_001, 5), (9, 257), (5, 1024), (3, 1025), (3, 4096), (2, 70_000)]
    {
        let data = noise::<f32>(rows * cols, 7);
        let m = matrix(rows, cols, &data);
        let e = exp(&m * 5.0 - (&m * 5.0).max_axis(Axis(1)).as_col());
        let (got, trace) = trace(|| (&e / e.sum_axis(Axis(1)).as_col()).eval());
        assert!(trace.launches == 1 || cols > longest, "{rows}x{cols}: {trace:?}");
        let softmax = |row: &[f32]| {
            let grown: Vec<_> = row.iter().map(|&x| f64::from(x * 5.0).exp()).collect();
            let sum: f64 = grown.iter().sum();
            grown.into_iter().map(move |x| Complex64::from(x / sum))
        };
        let want: Vec<_> = data.chunks(cols).flat_map(softmax).collect();
        assert_near("softmax", &got?.to_vec()?, &want, |at| 2e-6 * want[at].re);
    }
    Ok(())
}

/// More dear values are shared between passes than a CPU keeps, in rows that fit its stash or do not.
#[test]
fn values_shared_between_passes() -> Outcome {
    with_f64(shares_values_between_passes())
}

fn shares_values_between_passes() -> Outcome {
    for (rows, cols) in [(5, 19), (7000, 5), (2, 16_384), (2, 16_385)] {
        let data = noise::<f64>(rows * cols, 9);
        let mut m = matrix(rows, cols, &data);
        let centred = |x: MatrixExpr<f64>| &x - x.mean_axis(Axis(1)).as_col();
        m.assign(centred(cos(centred(exp(&m)))) + centred(sin(&m)))?;
        let centred = |row: Vec<f64>| {
            let mean = row.iter().sum::<f64>() / cols as f64;
            row.into_iter().map(move |x| x - mean)
        };
        let line = |row: &[f64]| {
            let [grown, sines] = [f64::exp, f64::sin].map(|f| row.iter().map(|&x| f(x)).collect());
            let cosines = centred(centred(grown).map(f64::cos).collect());
            cosines.zip(centred(sines)).map(|(a, b)| Complex64::from(a + b))
        };
        let want: Vec<_> = data.chunks(cols).flat_map(line).collect();
        assert_near("centred", &m.to_vec()?, &want, |_| 1e-13);
    }
    Ok(())
}

/// Powers of two multiply exactly, however far the products in between lie out of range.
#[test]
fn running_products_leave_the_range_and_return() -> Outcome {
    let mut random = fastrand::Rng::with_seed(4);
    let (mut exponent, mut factors, mut want) = (0, Vec::new(), Vec::new());
    let least = if best().has_subnormals() { -149 } else { -126 };
    for n in 0..100_000 {
        let step = match n / 40 % 3 {
            0 => random.i32(-3..=3),
            1 if n / 120 % 2 == 0 => random.i32(least..-120),
            1 => random.i32(least..=127),
            _ => (-exponent).clamp(least, 127),
        };
        exponent += step;
        factors.push(2_f64.powi(step) as f32);
        want.push(2_f64.powi(exponent.clamp(-200, 200)) as f32);
    }
    assert_each("cumprod", &vector(&factors).cumprod().to_vec()?, &want, |_, got, want| {
        got.to_bits() == want.to_bits() || *got == 0.0 && !is_kept::<f32>(want.widen())
    });
    Ok(())
}

#[test]
fn extremes_and_nothing() -> Outcome {
    let inf = f32::INFINITY;
    assert_eq!(
        (vector(&[-2.0_f32, -1.0]).max().get()?, vector(&[inf, inf]).min().get()?),
        (-1.0, inf)
    );
    assert_eq!(vector(&[inf, inf]).argmin().get()?, 0);
    let x = vector(&[1.0, f32::NAN, 5.0, 0.1]);
    assert!(x.min().get()?.is_nan());
    assert_eq!(x.argmin().get()?, 1);

    let none = ClMatrix::<f32>::zeros(0, 10)?;
    assert_eq!(
        (none.sum_axis(Axis(0)).to_vec()?, none.sum_axis(Axis(1)).to_vec()?),
        (vec![0.0; 10], vec![])
    );
    assert_eq!(
        [none.sum().get()?, none.product().get()?, none.norm_l2().get()?, none.norm_max().get()?],
        [0.0, 1.0, 0.0, 0.0]
    );
    assert!(
        none.mean().get()?.is_nan() && none.var(0).get()?.is_nan() && none.rms().get()?.is_nan()
    );
    assert_eq!((none.gt(0.0).any().get()?, none.gt(0.0).all().get()?), (false, true));
    assert_error(none.argmax().get(), &["argmax", "matrix[0x10]"]);
    assert_error(none.sum_axis(Axis(2)).eval(), &["sum_axis", "axis 2"]);
    Ok(())
}

#[test]
fn masks_products_and_dots() -> Outcome {
    let m = matrix(2, 3, &[1.0_f32, -2.0, 3.0, 4.0, 0.5, -1.0]);
    let mask = m.gt(0.0);
    assert_eq!((mask.any().get()?, mask.all().get()?, mask.count().get()?), (true, false, 4));
    assert_eq!(
        (mask.all_axis(Axis(0)).to_vec()?, mask.argmin().get()?, mask.max().get()?),
        (vec![true, false, false], 1, true)
    );
    assert_eq!(
        (m.product().get()?, m.cumprod().to_vec()?),
        (12.0, vec![1.0, -2.0, -6.0, -24.0, -12.0, 12.0])
    );
    assert_eq!(
        (m.row(0).dot(m.row(1)).get()?, m.dot_axis(&m, Axis(1)).to_vec()?),
        (0.0, vec![14.0, 17.25])
    );
    let wide = m.cast::<f64>();
    with_f64((wide.row(0).rms(), wide.col(0).std(1)).eval().map_err(Into::into).map(
        |(rms, std)| {
            assert_eq!((rms.get(), std.get()), (Ok((14.0_f64 / 3.0).sqrt()), Ok(4.5_f64.sqrt())));
        },
    ))?;
    let z = vector(&[Complex32::I, Complex32::new(3.0, 4.0)]);
    assert_eq!(
        (z.dot(&z).get()?, z.product().get()?),
        (Complex32::new(-8.0, 24.0), Complex32::new(-4.0, 3.0))
    );
    assert_eq!((z.norm_max().get()?, z.norm_l1().get()?), (5.0, 6.0));
    Ok(())
}

#[test]
fn nothing_overflows_or_cancels_inside() -> Outcome {
    let relative = |got: f32, want: f64| (f64::from(got) / want - 1.0).abs();
    let least = if best().has_subnormals() { 1e-42 } else { 1e-37 };
    for scale in [least, 1e-25_f32, 1.0, 1e25, 4e37] {
        for len in [4, 100_000] {
            let data: Vec<_> = (0..len).map(|n| scale * [3.0, 4.0][n % 2]).collect();
            let (low, high, x) = (f64::from(data[0]), f64::from(data[1]), vector(&data));
            let (mean, rms, std) = (x.mean(), x.rms(), x.std(0)).eval()?;
            let want =
                [(low + high) / 2.0, ((low * low + high * high) / 2.0).sqrt(), (high - low) / 2.0];
            for (got, want) in [mean.get()?, rms.get()?, std.get()?].into_iter().zip(want) {
                assert!(
                    relative(got, want) <= 1e-6 + 1.5e-45 / want,
                    "{scale} x {len}: {got}, not {want}"
                );
            }
        }
    }
    assert!(relative(vector(&[3e38_f32, -3e38]).std(0).get()?, 3e38) < 1e-6);
    assert!(
        relative(
            full(1, 1e38_f32).concat(full(255, 0.0)).std(0).get()?,
            1e38 * 255_f64.sqrt() / 256.0
        ) < 2e-6
    );
    let swinging: Vec<_> = (0..3200).map(|n| 2_f32.powi([70, -70][n % 2])).collect();
    assert_eq!(
        (vector(&swinging).product().get()?, (Complex32::I * vector(&swinging)).product().get()?),
        (1.0, Complex32::ONE)
    );
    assert_eq!(vector(&[0.0_f32, 1.0, 1e30, 1e30]).cumprod().to_vec()?, [0.0; 4]);
    let (up, down) = (2_f32.powi(100), 2_f32.powi(-70));
    let (last, product) = if best().has_subnormals() { (-140, -10) } else { (-126, 4) };
    assert_eq!(
        vector(&[up, up, down, 2_f64.powi(last) as f32]).cumprod().to_vec()?,
        [up, f32::INFINITY, f32::INFINITY, 2_f32.powi(product)]
    );
    let offset = ramp(1_000_000, 0_u32, 1) % 2;
    assert!(relative((offset.cast::<f32>() + 1e7).var(0).get()?, 0.25) < 1e-5);
    assert_eq!(vector(&[f32::INFINITY, 1.0]).norm_l2().get()?, f32::INFINITY);
    assert!(
        vector(&[f32::INFINITY, 1.0]).var(0).get()?.is_nan()
            && vector(&[f32::NAN, 1e30]).norm_l2().get()?.is_nan()
    );
    Ok(())
}

#[test]
fn long_sums_keep_their_bound_and_repeat() -> Outcome {
    let (len, tenth) = (100_000_000, f64::from(0.1_f32));
    let x = full(len, 0.1_f32).eval()?;
    let bound = ((len as f64).log2() + 32.0) * f64::from(f32::EPSILON);
    let assert_close = |got: f32, count: usize| {
        assert!((f64::from(got) / (tenth * count as f64) - 1.0).abs() <= bound, "{got} of {count}")
    };
    assert_close(x.sum().get()?, len);
    assert_close(x.cumsum().at(len - 1).get()?, len);
    for (rows, cols) in [(len / 2, 2), (len / 100, 100)] {
        x.reshape(rows, cols)
            .sum_axis(Axis(0))
            .to_vec()?
            .into_iter()
            .for_each(|sum| assert_close(sum, rows));
    }
    assert_eq!(
        full(40_000_000, 1.0_f32).reshape(20_000_000, 2).mean_axis(Axis(0)).to_vec()?,
        [1.0, 1.0]
    );

    let x = ClRng::new(1).uniform::<f32>(3_000_000).eval()?;
    let run = || Ok::<_, clfuse::Error>((x.sum().get()?, x.cumsum().to_vec()?));
    assert!(run()? == run()? && run()? == run()?);
    Ok(())
}

#[test]
fn reductions_over_all_pairs_of_two_vectors() -> Outcome {
    let spread =
        |len: usize, step: usize| Vec::from_iter((0..len).map(|n| (n * step % 2003) as i32));
    let (ours, theirs) = (spread(9001, 7), spread(3801, 11));
    let apart = (vector(&ours).as_col() - vector(&theirs).as_row() * 2).abs();
    let row = |x: i32| theirs.iter().map(move |y| (x - 2 * y).abs());
    let (nearest, sums) =
        (apart.argmin_axis(Axis(1)), apart.sum_axis(Axis(1)) + vector(&ours).cast::<i64>());
    let (nearest, sums) = (nearest, sums).eval()?;
    let first_least = |&x: &i32| row(x).zip(0_u64..).min().map_or(0, |least| least.1);
    assert_equal("nearest", &nearest.to_vec()?, &Vec::from_iter(ours.iter().map(first_least)));
    let totals = Vec::from_iter(ours.iter().map(|&x| row(x).map(i64::from).sum::<i64>()));
    assert_each("sums", &sums.to_vec()?, &totals, |n, &got, want| got == want + i64::from(ours[n]));
    assert_eq!(apart.sum().get()?, totals.iter().sum());
    Ok(())
}
