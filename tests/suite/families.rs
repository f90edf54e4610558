//! One small case of every kind of kernel. CI runs these under Oclgrind, which is too slow for the rest.

use crate::common::*;
use crate::loops::{gpu_group, ran, ran_either};
use crate::spectra;
use clfuse::prelude::*;

/// A CPU's loop over rows also serves for one row.
const FLAT: [&str; 2] = ["map Flat", "map Rows"];

const ROWS: [&str; 2] = ["rows Registers", "rows Passes"];

/// Small whole numbers, whose sums and products are exact in any order.
fn whole(len: usize) -> Vec<f32> {
    (0..len).map(|n| (n * n % 7) as f32 - 3.0).collect()
}

fn grid(rows: usize, cols: usize, value: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    (0..rows * cols).map(|n| value(n / cols, n % cols)).collect()
}

#[test]
fn flat_strided_and_in_place() -> Outcome {
    let x = whole(1100);
    let (a, mut y) = (vector(&x), vector(&x));
    ran_either(FLAT, || y.select_mut(3..).assign(a.select(3..).rev() * 2.0).map(drop))?;
    ran_either(FLAT, || y.step_by_mut(2).add_mut(a.select(..550)).map(drop))?;
    let want = grid(1, 1100, |_, j| if j < 3 { x[j] } else { 2.0 * x[1102 - j] } + if j % 2 == 0 { x[j / 2] } else { 0.0 });
    assert_equal("flat", &y.to_vec()?, &want);
    let z = ran_either(FLAT, || (complex(&a, 1.0) * Complex32::I).eval()?.rev().to_vec())?;
    assert_each("complex", &z, &x, |n, z, _| *z == Complex32::new(-1.0, x[1099 - n]));
    Ok(())
}

#[test]
fn rows_and_tiles() -> Outcome {
    let (rows, cols, x) = (37, 141, whole(37 * 141));
    let (m, tall) = (matrix(rows, cols, &x), matrix(cols, rows, &x));
    let got = ran("map Rows", || (m.block(1.., 2..) + m.block(..1, 2..)).to_vec())?;
    assert_equal(
        "rows",
        &got,
        &grid(rows - 1, cols - 2, |i, j| x[(i + 1) * cols + j + 2] + x[j + 2]),
    );
    assert_equal(
        "tiles",
        &ran("map Tiled", || (&m - tall.t()).to_vec())?,
        &grid(rows, cols, |i, j| x[i * cols + j] - x[j * rows + i]),
    );
    Ok(())
}

#[test]
fn a_tile_that_is_mostly_idle_stores_nothing_else() -> Outcome {
    let (m, mut y) = (matrix(3, 5, &counting(15)), ClMatrix::<f32>::zeros(40, 200)?);
    ran("map Tiled", || y.block_mut(..5, ..3).assign(m.t()).map(drop))?;
    let want = grid(40, 200, |i, j| if i < 5 && j < 3 { (5 * j + i) as f32 } else { 0.0 });
    assert_equal("corner", &y.to_vec()?, &want);
    Ok(())
}

#[test]
fn thin_rows() -> Outcome {
    let x = whole(33_000);
    let m = matrix(11_000, 3, &x);
    assert_equal(
        "map",
        &ran_either(FLAT, || (&m + m.block(..1, ..)).to_vec())?,
        &grid(11_000, 3, |i, j| x[3 * i + j] + x[j]),
    );
    assert_equal(
        "sums",
        &ran("reduce Across", || m.sum_axis(Axis(1)).to_vec())?,
        &grid(1, 11_000, |_, i| x[3 * i..][..3].iter().sum()),
    );
    let centred = grid(11_000, 3, |i, j| x[3 * i + j] - x[3 * i..][..3].iter().sum::<f32>());
    assert_equal(
        "centred",
        &ran("rows Across", || (&m - m.sum_axis(Axis(1)).as_col()).to_vec())?,
        &centred,
    );
    let running = grid(11_000, 3, |i, j| x[3 * i..][..=j].iter().sum());
    assert_equal("running", &ran("scan Across", || m.cumsum_axis(Axis(1)).to_vec())?, &running);
    Ok(())
}

#[test]
fn computed_indices() -> Outcome {
    let x = whole(50);
    let (a, mut y) = (vector(&x), vector(&[0.0_f32; 4]));
    let joined = (a.rotate(3) + a.shift(-2, 9.0)).concat(a.gather(vector(&[49_u32, 0])));
    let got = ran_either(FLAT, || joined.to_vec())?;
    let mut want = grid(1, 50, |_, j| x[(j + 47) % 50] + x.get(j + 2).unwrap_or(&9.0));
    want.extend([x[49], x[0]]);
    assert_equal("gather", &got, &want);
    ran_either(FLAT, || y.scatter(vector(&[3_u64, 1, 3]), vector(&[5.0_f32, 6.0, 7.0])).map(drop))?;
    assert_eq!(y.to_vec()?, [0.0, 6.0, 0.0, 7.0]);
    ran_either(FLAT, || y.scatter(vector(&[0_u64, 0, 2]), vector(&[1.0_f32, 2.0, 3.0])).map(drop))?;
    assert_eq!(y.to_vec()?, [2.0, 6.0, 3.0, 7.0]);
    Ok(())
}

#[test]
fn reductions() -> Outcome {
    for (rows, cols) in [(5, 70), (330, 200)] {
        let x = whole(rows * cols);
        let m = matrix(rows, cols, &x);
        let (sum, first) = ran("reduce Along", || (m.sum(), m.argmax()).eval())?;
        assert_eq!((sum.get()?, first.get()?), (x.iter().sum(), 2));
        let columns = grid(1, cols, |_, j| x[j..].iter().step_by(cols).sum());
        let got = ran_either(["reduce Along", "reduce Across"], || m.sum_axis(Axis(0)).to_vec())?;
        assert_equal("columns", &got, &columns);
        let inner: f32 = grid(rows - 1, cols - 2, |i, j| x[(i + 1) * cols + j]).iter().sum();
        assert_eq!(ran("reduce Along", || m.block(1.., ..cols - 2).sum().get())?, inner);
    }
    Ok(())
}

#[test]
fn results_stored_by_a_reduction() -> Outcome {
    for (rows, cols) in [(5, 70), (330, 200), (9000, 5)] {
        let x = whole(rows * cols);
        let (mut m, mut total) = (matrix(rows, cols, &x), ClScalar::new(2.0_f32)?);
        let next = m.block(.., 1..) * &total;
        let sum = next.sum() + m.at(0, 1);
        ran("reduce Along", || (next, sum).assign_to((m.block_mut(.., 1..), &mut total)))?;
        let want = grid(rows, cols, |i, j| x[i * cols + j] * if j == 0 { 1.0 } else { 2.0 });
        assert_equal("stored", &m.to_vec()?, &want);
        assert_eq!(total.get()?, want.chunks(cols).flat_map(|row| &row[1..]).sum::<f32>() + x[1]);
    }
    Ok(())
}

#[test]
fn whole_rows() -> Outcome {
    for cols in [21, 1100] {
        let x = whole(3 * cols);
        let mut m = matrix(3, cols, &x);
        let is_held = gpu_group().is_none_or(|items| cols <= 16 * items);
        let names = if is_held { ROWS } else { ["rows Passes"; 2] };
        ran_either(names, || m -= m.sum_axis(Axis(1)).as_col());
        assert_equal(
            "centred",
            &m.to_vec()?,
            &grid(3, cols, |i, j| x[i * cols + j] - x[i * cols..][..cols].iter().sum::<f32>()),
        );
    }
    Ok(())
}

#[test]
fn scans_and_reductions_of_one_row() -> Outcome {
    for (rows, cols, names) in [(5, 70, ROWS), (11_000, 3, ["rows Across"; 2])] {
        let x = whole(rows * cols);
        let running = matrix(rows, cols, &x).cumsum_axis(Axis(1));
        let below_peak = &running - running.max_axis(Axis(1)).as_col();
        let got = ran_either(names, || below_peak.sum_axis(Axis(1)).to_vec())?;
        let want = grid(1, rows, |_, i| {
            let running = grid(1, cols, |_, j| x[i * cols..][..=j].iter().sum());
            running.iter().sum::<f32>() - cols as f32 * running.into_iter().fold(f32::MIN, f32::max)
        });
        assert_equal("below the peak", &got, &want);
    }
    Ok(())
}

#[test]
fn columns_of_many_held_rows() -> Outcome {
    let (rows, cols, x) = (3800, 70, whole(3800 * 70));
    let (m, mut running) = (matrix(rows, cols, &x), x.clone());
    (1..x.len()).filter(|n| n % cols > 0).for_each(|n| running[n] += running[n - 1]);
    let want = grid(1, cols, |_, j| running[j..].iter().step_by(cols).sum());
    assert_equal("columns", &m.cumsum_axis(Axis(1)).sum_axis(Axis(0)).to_vec()?, &want);
    let sums = m.cumsum_axis(Axis(1));
    let want = grid(rows, cols - 9, |i, j| x[i * cols + j + 1..][..9].iter().sum());
    assert_equal("windows", &(sums.block(.., 9..) - sums.block(.., ..cols - 9)).to_vec()?, &want);
    Ok(())
}

#[test]
fn held_rows_that_lie_side_by_side() -> Outcome {
    let (rows, cols, x) = (70, 3800, whole(70 * 3800));
    let (running, mut want) = (matrix(rows, cols, &x).cumsum_axis(Axis(0)), x.clone());
    (cols..x.len()).for_each(|n| want[n] += want[n - cols]);
    let peaks =
        grid(1, cols, |_, j| want[j..].iter().step_by(cols).fold(f32::MIN, |a, &b| a.max(b)));
    let got = (&running - running.max_axis(Axis(0)).as_row()).to_vec()?;
    assert_equal("columns", &got, &grid(rows, cols, |i, j| want[i * cols + j] - peaks[j]));
    Ok(())
}

#[test]
fn stencils_through_tiles() -> Outcome {
    let (rows, cols, x) = (262, 520, whole(262 * 520));
    let m = matrix(rows, cols, &x);
    let along: MatrixExpr<f32> = (0..6).map(|k| m.block(.., k..k + cols - 5).expr()).sum();
    let blurred: MatrixExpr<f32> = (0..4).map(|k| along.block(k..k + rows - 3, ..)).sum();
    let want =
        grid(rows - 3, cols - 5, |i, j| (0..24).map(|k| x[(i + k / 6) * cols + j + k % 6]).sum());
    assert_equal("blur", &ran("stencil Stencil", || blurred.to_vec())?, &want);
    let (down, along) = (blurred.sum_axis(Axis(0)), blurred.sum_axis(Axis(1)));
    let column = |_, j: usize| want[j..].iter().step_by(cols - 5).sum();
    assert_equal("columns", &down.to_vec()?, &grid(1, cols - 5, column));
    let row = |_, i: usize| want[i * (cols - 5)..][..cols - 5].iter().sum();
    assert_equal("rows", &along.to_vec()?, &grid(1, rows - 3, row));
    Ok(())
}

#[test]
fn a_loop_whose_elements_stop() -> Outcome {
    let halved = iterate_while(9, vector(&counting(300)), |x| x.ge(1.0), |x, _| x * 0.5);
    let want = grid(1, 300, |_, j| j as f32 / (j + 1).next_power_of_two() as f32);
    assert_equal("halved", &ran_either(FLAT, || halved.to_vec())?, &want);
    Ok(())
}

#[test]
fn whole_columns() -> Outcome {
    for (rows, cols, names) in [(9, 30, ROWS), (4, 8300, ["rows Across"; 2])] {
        let x = whole(rows * cols);
        let mut m = matrix(rows, cols, &x);
        let sums = m.sum_axis(Axis(0));
        ran_either(names, || m -= sums.as_row());
        let want = grid(1, cols, |_, j| x[j..].iter().step_by(cols).sum());
        assert_equal("centred", &m.to_vec()?, &grid(rows, cols, |i, j| x[i * cols + j] - want[j]));
        assert_equal("kept", &sums.to_vec()?, &want);
    }
    Ok(())
}

#[test]
fn scans() -> Outcome {
    for (rows, cols) in [(5, 70), (330, 200), (1500, 33)] {
        let x = whole(rows * cols);
        let m = matrix(rows, cols, &x);
        let (mut flat, mut down) = (x.clone(), x.clone());
        (1..x.len()).for_each(|n| flat[n] += flat[n - 1]);
        (cols..x.len()).for_each(|n| down[n] += down[n - cols]);
        assert_equal("flat", &ran("scan Along", || m.cumsum().to_vec())?, &flat);
        let got = ran_either(["scan Along", "scan Across"], || m.cumsum_axis(Axis(0)).to_vec())?;
        assert_equal("down", &got, &down);
    }
    // The last group of each row is nearly idle.
    let (cols, mut along) = (8252, whole(4 * 8252));
    let got = ran("scan Along", || matrix(4, cols, &along).cumsum_axis(Axis(1)).to_vec())?;
    (1..along.len()).filter(|n| n % cols > 0).for_each(|n| along[n] += along[n - 1]);
    assert_equal("along", &got, &along);
    Ok(())
}

#[test]
fn products() -> Outcome {
    for (rows, inner, cols) in [(67, 19, 65), (5, 600, 7), (16, 15_700, 16)] {
        let (x, y) = (whole(rows * inner), whole(inner * cols));
        let product = matrix(rows, inner, &x).matmul(matrix(inner, cols, &y)) + 1.0;
        let got = ran("matmul Tiled", || product.to_vec())?;
        let want = grid(rows, cols, |i, j| {
            1.0 + (0..inner).map(|k| x[i * inner + k] * y[k * cols + j]).sum::<f32>()
        });
        assert_equal("product", &got, &want);
    }
    Ok(())
}

#[test]
fn stacks_of_planes() -> Outcome {
    let (dims, x) = ([9, 70, 72], whole(9 * 70 * 72));
    let u = ClArray3::from_slice(dims, &x)?;
    let part = |i: usize, j: usize| u.slice(s![i..i + 7, j..j + 69, 1..]);
    let sum = part(0, 0) + part(2, 0) + part(1, 1) - part(1, 0);
    let at = |row: usize, k: usize, [i, j]: [usize; 2]| {
        x[((row / 69 + i) * 70 + row % 69 + j) * 72 + k + 1]
    };
    let want = grid(7 * 69, 71, |n, k| {
        at(n, k, [0, 0]) + at(n, k, [2, 0]) + at(n, k, [1, 1]) - at(n, k, [1, 0])
    });
    assert_equal("stencil", &ran_either(["map Stacked", "map Rows"], || sum.to_vec())?, &want);
    Ok(())
}

/// Each batch is long enough to be split, and so has scratch memory of its own.
#[test]
fn batches() -> Outcome {
    let (len, x) = (17_000, whole(2 * 17_000 * 3));
    let u = ClArray3::from_slice([2, len, 3], &x)?;
    let mut running = x.clone();
    (3..x.len()).filter(|n| n / 3 != len).for_each(|n| running[n] += running[n - 3]);
    assert_equal("scan", &ran("scan Along", || u.cumsum_axis(Axis(1)).to_vec())?, &running);
    let totals = grid(2, 3, |image, channel| running[3 * (image * len + len - 1) + channel]);
    assert_equal("sums", &ran("reduce Along", || u.sum_axis(Axis(1)).to_vec())?, &totals);
    let middle = u.to_shape([3, 2, len]).sum_axis([Axis(0), Axis(2)]);
    let want = grid(1, 2, |_, j| x.chunks(len).skip(j).step_by(2).flatten().sum());
    assert_equal("rows that lie apart", &ran("reduce Along", || middle.to_vec())?, &want);
    Ok(())
}

#[test]
fn batches_of_products() -> Outcome {
    for ([count, rows, inner, cols], name) in
        [([470, 3, 2, 3], "matmul Tiny"), ([2, 17, 5, 18], "matmul Tiled")]
    {
        let (x, y) = (whole(count * rows * inner), whole(count * inner * cols));
        let (a, b) = (
            ClArray3::from_slice([count, rows, inner], &x)?,
            ClArray3::from_slice([count, inner, cols], &y)?,
        );
        let term =
            |i: usize, j: usize, k: usize| x[i * inner + k] * y[(i / rows * inner + k) * cols + j];
        let want = grid(count * rows, cols, |i, j| (0..inner).map(|k| term(i, j, k)).sum());
        assert_equal(name, &ran(name, || a.matmul(&b).to_vec())?, &want);
    }
    Ok(())
}

#[test]
fn convolutions() -> Outcome {
    let x = whole(2100);
    let v = vector(&x);
    let sum = |at: usize, taps: usize, term: &dyn Fn(usize) -> f32| {
        (0..taps.min(at + 1)).map(|k| x[k] * term(at - k)).sum()
    };
    let spread = |at: usize| if at.is_multiple_of(3) && at < 600 { x[at / 3] } else { 0.0 };
    let resampled = v.select(..200).upsample(3).convolve(v.select(..25), Mode::Full).step_by(7);
    assert_equal(
        "rates",
        &ran("convolve Sliding", || resampled.to_vec())?,
        &grid(1, 90, |_, j| sum(7 * j, 25, &spread)),
    );
    let few = v.convolve(v.select(..2097), Mode::Valid);
    assert_equal("few", &few.to_vec()?, &grid(1, 4, |_, j| sum(2096 + j, 2097, &|at| x[at])));

    let picture = v.reshape(30, 70).correlate(v.select(..20).reshape(4, 5), Mode::Valid);
    let patch = |i: usize, j: usize| (0..20).map(|k| x[k] * x[(i + k / 5) * 70 + j + k % 5]).sum();
    assert_equal("picture", &picture.to_vec()?, &grid(27, 66, patch));
    Ok(())
}

#[test]
fn rolling_sums() -> Outcome {
    for (rows, cols, len) in [(700, 1, 150), (2200, 9, 2100)] {
        let x = whole(rows * cols);
        let sums = matrix(rows, cols, &x).windows_axis(Axis(0), len, 1).sum_axis(Axis(2));
        let want = grid(rows - len + 1, cols, |i, j| {
            x[i * cols + j..].iter().step_by(cols).take(len).sum()
        });
        assert_equal("sums", &ran("rolling Windows", || sums.to_vec())?, &want);
    }
    Ok(())
}

/// The poles lie on the unit circle, so all results are whole numbers.
#[test]
fn recurrences() -> Outcome {
    let mut x = whole(17_000);
    let filtered =
        vector(&x).sos_filter(&[[1.0, 0.0, 0.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0, 0.0, -1.0]]);
    let mut want = x.clone();
    (4..want.len()).for_each(|n| want[n] += want[n - 4]);
    assert_equal("sections", &ran("recurrence Carried", || filtered.to_vec())?, &want);

    x.truncate(900);
    let m = matrix(90, 10, &x);
    let got = linear_scan_axis(m.sgn(), &m, Axis(0)).to_vec()?;
    (10..900)
        .for_each(|n| x[n] += f32::from(i8::from(x[n] > 0.0) - i8::from(x[n] < 0.0)) * x[n - 10]);
    assert_equal("linear", &got, &x);
    Ok(())
}

#[test]
fn fourier_transforms() {
    const LOOPS: [&str; 2] = ["fourier Exchanged", "fourier Buffered"];
    let (x, host) = spectra::both::<f32, _>([9, 120], 1);
    let bound = 2.0 * spectra::bound::<f32>(&[120]);
    let mean = || x.rfft().irfft(120).mean_axis(Axis(0));
    let want = host.sum_axis(Axis(0)).mapv(|sum| sum / 9.0);
    ran_either(LOOPS, || spectra::assert_within("along and back", mean(), &want, bound));
    ran_either(LOOPS, || spectra::check::<f32, _>(spectra::Kind::Irfft, [18, 11], 0));
}
