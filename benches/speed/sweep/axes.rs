//! Operations on three and four axes, with the short axis in each place.

use super::{Sweep, inputs};
use crate::Outcome;
use clfuse::prelude::*;

fn random<S: Dims>(sweep: &mut Sweep, dims: S, seed: u64) -> Outcome<clfuse::Array<f32, S::Rank>> {
    let (lens, len) = (dims.as_ref().iter().map(usize::to_string), dims.as_ref().iter().product());
    sweep.set::<f32>(Vec::from_iter(lens).join("x"), len);
    Ok(inputs::<f32>(len, seed)?.to_shape(dims).eval()?)
}

fn grid(sweep: &mut Sweep, dims @ [a, b, c]: [usize; 3]) -> Outcome {
    let x = random(sweep, dims, 1)?;
    let (mut y, interior) = (x.clone(), s![1..a - 1, 1..b - 1, 1..c - 1]);
    let inside = ((a - 2) * (b - 2) * (c - 2)) as f64 / x.len() as f64;
    let near = |i: usize, j: usize, k: usize| x.slice(s![i..i + a - 2, j..j + b - 2, k..k + c - 2]);
    let around = || {
        near(0, 1, 1)
            + near(2, 1, 1)
            + near(1, 0, 1)
            + near(1, 2, 1)
            + near(1, 1, 0)
            + near(1, 1, 2)
    };
    // Of a short row, whole cache lines are read and written.
    let touched = inside * c as f64 / (c - 2) as f64;
    cases!(sweep;
        "stencil": 1.0 + touched, y.slice_mut(interior).assign(around() - 6.0 * near(1, 1, 1));
        "sum of the interior": touched, x.slice(interior).sum().eval();
        "periodic differences": 2, y.assign((0..3).map(|n| x.rotate_axis(Axis(n), 1) - &x).sum::<Expr<f32, Rank3>>());
    );
    for order in [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        sweep.case(&format!("permute {order:?}").replace(',', ""), 2.0, || {
            x.permute(order).eval()
        })?;
    }
    for (n, len) in dims.into_iter().enumerate() {
        let (axis, per_line) = (Axis(n), 1.0 / len as f64);
        let others = [1, 2].map(|further| Axis((n + further) % 3));
        let line = ramp(len, 0.0_f32, 1.0)
            .to_shape([0, 1, 2].map(|k| if k == n { len } else { 1 }))
            .eval()?;
        let order = ramp(len, 0_u32, 1).rev().eval()?;
        let (first, second) =
            (x.slice_axis(axis, ..len / 2).eval()?, x.slice_axis(axis, len / 2..).eval()?);
        let softmax = |grown: Expr<f32, Rank3>| &grown / grown.sum_axis(axis).insert_axis(axis);
        let greatest = || x.max_axis(axis).insert_axis(axis);
        // A long line that is not packed must be read once to be reduced, and once more to be used.
        let rereads = f64::from(len > if n == 2 { 1 << 16 } else { 32 });
        let name = |what: &str| format!("{what} axis {n}");
        sweep.case(&name("plus a line along"), 2.0, || y.assign(&x + &line).map(drop))?;
        sweep.case(&name("reverse"), 2.0, || y.assign(x.rev_axis(axis)).map(drop))?;
        sweep
            .case(&name("gather along"), 2.0, || y.assign(x.gather_axis(axis, &order)).map(drop))?;
        sweep.case(&name("join along"), 2.0, || {
            y.assign(first.concat_axis(axis, &second)).map(drop)
        })?;
        sweep.case(&name("sum over"), 1.0 + per_line, || x.sum_axis(axis).eval())?;
        sweep.case(&name("argmax over"), 1.0 + 2.0 * per_line, || x.argmax_axis(axis).eval())?;
        sweep.case(&name("mean over all but"), 1.0, || x.mean_axis(others).eval())?;
        sweep.case(&name("cumsum along"), 2.0, || y.assign(x.cumsum_axis(axis)).map(drop))?;
        sweep.case(&name("softmax over"), 2.0 + rereads, || {
            y.assign(softmax(exp(&x - greatest()))).map(drop)
        })?;
    }
    Ok(())
}

/// A batch of images, with their channels last.
fn images(sweep: &mut Sweep, dims @ [count, rows, cols, channels]: [usize; 4]) -> Outcome {
    let x = random(sweep, dims, 1)?;
    let (bytes, planes) = ((&x * 100.0).cast::<u8>().eval()?, x.permute([0, 3, 1, 2]).eval()?);
    let (weights, mixing) = (inputs::<f32>(channels, 2)?, eye::<f32>(channels).eval()?);
    let (spatial, crop) = ([Axis(1), Axis(2)], s![.., 8..rows - 8, 8..cols - 8, ..]);
    let cropped = ((rows - 16) * (cols - 16)) as f64 / (rows * cols) as f64;
    let (halved, per_pixel) = ([count, rows / 2, 2, cols / 2, 2, channels], 1.0 / channels as f64);
    cases!(sweep;
        "bytes to channels first": 1.25, (bytes.cast::<f32>() / 255.0).permute([0, 3, 1, 2]).eval();
        "channels last, to bytes": 1.25, (&planes * 100.0).cast::<u8>().permute([0, 2, 3, 1]).eval();
        "crop and mirror": 2.0 * cropped, x.slice(crop).rev_axis(Axis(2)).eval();
        "mean of each image's channels": 1, x.mean_axis(spatial).eval();
        "deviation of each plane": 1, planes.std_axis([Axis(0), Axis(2), Axis(3)], 0).eval();
        "pooling": 1.25, x.to_shape(halved).max_axis([Axis(2), Axis(4)]).eval();
        "pooling of planes": 1.25, planes.to_shape([count, channels, rows / 2, 2, cols / 2, 2]).max_axis([Axis(3), Axis(5)]).eval();
        "grey": 1.0 + per_pixel, x.matmul(&weights).eval();
        "mixing channels": 2, x.matmul(&mixing).eval();
    );
    Ok(())
}

fn products(sweep: &mut Sweep, side: usize) -> Outcome {
    let dims = [sweep.large / 4 / (side * side), side, side];
    let (a, b) = (random(sweep, dims, 1)?, random(sweep, dims, 2)?);
    let (one, columns) = (a.index_axis(Axis(0), 0).eval()?, b.slice_axis(Axis(2), ..1).eval()?);
    cases!(sweep;
        "products": 3, a.matmul(&b).eval();
        "products with transposes": 3, a.matmul(b.swap_axes(Axis(1), Axis(2))).eval();
        "one matrix by each": 2, one.matmul(&b).eval();
        "each by one matrix": 2, a.matmul(&one).eval();
        "each by a column": 1.0 + 2.0 / side as f64, a.matmul(&columns).eval();
        "transposes": 2, a.swap_axes(Axis(1), Axis(2)).eval();
    );
    Ok(())
}

pub fn all(sweep: &mut Sweep) -> Outcome {
    let len = sweep.large / 2;
    let side = (len as f64).cbrt() as usize;
    for dims in [
        [side, side + 1, side - 1],
        [len / 3000, 1000, 3],
        [3, 700, len / 2100],
        [len / 600, 20, 30],
    ] {
        grid(sweep, dims)?;
    }
    images(sweep, [len / 230_400, 240, 320, 3])?;
    images(sweep, [len / 200_704, 56, 56, 64])?;
    [2, 3, 4, 8, 16, 20, 32].into_iter().try_for_each(|side| products(sweep, side))
}
