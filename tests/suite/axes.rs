//! Random views of every rank, against ndarray. The values are small whole numbers, whose sums and
//! products are exact in any order.

use crate::common::*;
use clfuse::prelude::*;
use clfuse::{Array, Multiplies, ViewMut};
use fastrand::Rng;
use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD, Dimension, IxDyn, Slice};
use proptest::test_runner::{Config, TestRunner};

/// Runs a generic function of a random source, with each of these ranks, or lists of them.
macro_rules! for_ranks {
    ($check:ident, $count:literal: $(<$($rank:ty),*>)*) => {{
        let checks: &[fn(&mut Rng) -> Outcome] = &[$($check::<$($rank),*>),*];
        for (n, check) in (0..).zip(checks) {
            let run = |seed: u64| Ok(check(&mut Rng::with_seed(seed ^ n)).expect("it runs"));
            TestRunner::new(Config { max_shrink_iters: 0, ..cases($count) }).run(&proptest::num::u64::ANY, run).expect("it agrees");
        }
    }};
}

/// Mostly short axes, some of length 1, and now and then an empty one. Half of the shapes are large
/// enough for the loops of large arrays.
fn any_dims(rng: &mut Rng, rank: usize) -> Vec<usize> {
    let mut dims: Vec<_> = (0..rank).map(|_| rng.usize(1..=4)).collect();
    if rng.u8(..12) == 0 {
        dims[rng.usize(..rank)] = 0;
    } else if rng.bool() {
        let (wanted, long) = (rng.usize(33_000..90_000), [0; 3].map(|_| rng.usize(..rank)));
        while dims.iter().product::<usize>() < wanted {
            let axis = long[rng.usize(..3)];
            dims[axis] += rng.usize(1..=dims[axis]);
        }
    }
    dims
}

fn typed<D: Rank>(dims: &[usize]) -> D::Dims {
    let mut typed = D::Dims::default();
    typed.as_mut().copy_from_slice(dims);
    typed
}

fn rank<D: Rank>() -> usize {
    D::Dims::default().as_ref().len()
}

/// A view with given lengths: a strided, perhaps reversed range of each axis, and then a permutation.
#[derive(Debug)]
struct Cut {
    /// The start, the end, the step and whether to reverse, for each axis of the array.
    parts: Vec<(usize, usize, usize, bool)>,
    order: Vec<usize>,
}

macro_rules! apply_cut {
    ($cut:expr, $view:expr) => {{
        let mut view = $view;
        for (axis, &(start, end, step, reverses)) in $cut.parts.iter().enumerate() {
            view = view.slice_axis(Axis(axis), start..end).step_by_axis(Axis(axis), step);
            view = if reverses { view.rev_axis(Axis(axis)) } else { view };
        }
        view.permute(typed::<D>(&$cut.order))
    }};
}

impl Cut {
    fn new(rng: &mut Rng, dims: &[usize]) -> Self {
        let mut order: Vec<_> = (0..dims.len()).collect();
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        let (mut parts, is_plain) = (vec![(0, 0, 1, false); dims.len()], rng.u8(..3) == 0);
        for (&axis, &len) in order.iter().zip(dims) {
            let mut rarely = || usize::from(!is_plain && rng.u8(..5) == 0);
            let (start, step, reverses) = (rarely(), 1 + rarely(), rarely() == 1);
            parts[axis] = (start, start + len * step, step, reverses);
        }
        Self { parts, order }
    }

    /// The smallest array that has it.
    fn array_dims(&self) -> Vec<usize> {
        self.parts.iter().map(|part| part.1).collect()
    }

    fn of_host<'a>(&self, array: &'a mut ArrayD<f32>) -> ArrayViewMutD<'a, f32> {
        let mut view = array.view_mut();
        for (axis, &(start, end, step, reverses)) in self.parts.iter().enumerate() {
            view.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step as isize));
            if reverses {
                view.invert_axis(Axis(axis));
            }
        }
        view.permuted_axes(&self.order[..])
    }

    fn of_mut<'a, D: Rank>(&self, array: &'a mut Array<f32, D>) -> ViewMut<'a, f32, D> {
        apply_cut!(self, array.view_mut())
    }
}

fn filled<D: Rank>(rng: &mut Rng, dims: &[usize]) -> clfuse::Result<(Array<f32, D>, ArrayD<f32>)> {
    let host = ArrayD::from_shape_simple_fn(dims, || f32::from(rng.i8(-4..=4)));
    let typed = host.view().into_dimensionality::<D::Ix>().expect("the rank is right");
    Ok((Array::from_ndarray(&typed)?, host))
}

/// A random view with these lengths, of an array or of an expression.
fn operand<D: Rank>(rng: &mut Rng, dims: &[usize]) -> clfuse::Result<(Expr<f32, D>, ArrayD<f32>)> {
    let cut = Cut::new(rng, dims);
    let (array, mut host) = filled::<D>(rng, &cut.array_dims())?;
    let view = cut.of_host(&mut host);
    Ok(match rng.bool() {
        true => (apply_cut!(cut, array.view()).expr(), view.to_owned()),
        false => (apply_cut!(cut, &array + 1.0), &view + 1.0),
    })
}

/// These lengths, with some made 1.
fn thinned(rng: &mut Rng, dims: &[usize]) -> Vec<usize> {
    dims.iter().map(|&len| if rng.u8(..3) == 0 { 1 } else { len }).collect()
}

#[track_caller]
fn assert_agrees<T: Element, D: Rank>(
    what: &str,
    got: &Array<T, D>,
    want: ArrayViewD<T>,
) -> Outcome {
    assert_eq!(got.dims().as_ref(), want.shape(), "{what}");
    let what = format!("{what} of {:?}", want.shape());
    assert_equal(&what, &got.to_vec()?, &Vec::from_iter(want.iter().copied()));
    Ok(())
}

fn assigns<D: Rank>(rng: &mut Rng) -> Outcome {
    let dims = any_dims(rng, rank::<D>());
    let thin = if dims.len() == 1 { dims.clone() } else { thinned(rng, &dims) };
    let ((a, host_a), (b, host_b)) = (operand::<D>(rng, &dims)?, operand::<D>(rng, &thin)?);
    let cuts = [0; 2].map(|_| Cut::new(rng, &dims));
    let (mut x, mut host_x) = filled::<D>(rng, &cuts[0].array_dims())?;
    let (mut y, mut host_y) = filled::<D>(rng, &cuts[1].array_dims())?;
    let (sum, host_sum) = (&a * 2.0 + &b, &host_a * 2.0 + &host_b);
    cuts[0].of_host(&mut host_x).assign(&host_sum);
    if rng.bool() {
        cuts[0].of_mut(&mut x).assign(sum)?;
    } else {
        let mut total = ClScalar::new(0.0_f32)?;
        (&sum, b, sum.sum()).assign_to((
            cuts[0].of_mut(&mut x),
            cuts[1].of_mut(&mut y).view_mut(),
            &mut total,
        ))?;
        cuts[1].of_host(&mut host_y).assign(&host_b);
        assert_eq!(total.get()?, host_sum.sum());
    }
    assert_agrees("first", &x, host_x.view())?;
    assert_agrees("second", &y, host_y.view())
}

#[test]
fn views_on_both_sides_broadcast_and_share_tuples() {
    for_ranks!(assigns, 2: <Rank1> <Rank2> <Rank3> <Rank4> <Rank5> <Rank6>);
}

fn overlaps<D: Rank>(rng: &mut Rng) -> Outcome {
    let mut dims = any_dims(rng, rank::<D>());
    // Two permutations need an array that holds both, which must not be huge.
    let (cuts, size) = loop {
        let cuts = [0; 3].map(|_| Cut::new(rng, &dims));
        let most = |axis: usize| cuts.iter().map(|cut| cut.parts[axis].1).max().unwrap_or(0);
        let size: Vec<_> = (0..dims.len()).map(most).collect();
        if size.iter().map(|&len| len as f64).product::<f64>() < 2e6 {
            break (cuts, size);
        }
        dims.iter_mut().for_each(|len| *len -= *len / 8);
    };
    let (mut x, mut host) = filled::<D>(rng, &size)?;
    let [to, from, held] = &cuts;
    let (reader, before) = (apply_cut!(held, x.view()).expr(), held.of_host(&mut host).to_owned());
    let value = apply_cut!(from, x.view()) * 2.0;
    let host_value = &from.of_host(&mut host) * 2.0;
    to.of_mut(&mut x).add_mut(value)?;
    to.of_host(&mut host).zip_mut_with(&host_value, |x, y| *x += y);
    assert_agrees("written", &x, host.view())?;
    assert_agrees("held", &reader.eval()?, before.view())
}

#[test]
fn overlapping_assignments_read_the_old_values() {
    for_ranks!(overlaps, 2: <Rank2> <Rank3> <Rank4> <Rank5> <Rank6>);
}

/// Applies `fold` to the elements of each result, in row-major order. The `axes` keep a length of 1.
fn folded<T>(host: &ArrayD<f32>, axes: &[Axis], fold: impl Fn(Vec<f32>) -> T) -> ArrayD<T> {
    let len = |(axis, &len)| if axes.contains(&Axis(axis)) { 1 } else { len };
    ArrayD::from_shape_fn(Vec::from_iter(host.shape().iter().enumerate().map(len)), |at: IxDyn| {
        let part = |own: ndarray::AxisDescription| match axes.contains(&own.axis) {
            true => Slice::from(..),
            false => Slice::from(at[own.axis.0]..=at[own.axis.0]),
        };
        fold(host.slice_each_axis(part).iter().copied().collect())
    })
}

fn reduces<D: Rank, A>(rng: &mut Rng) -> Outcome
where
    A: Axes<D> + Copy + for<'a> TryFrom<&'a [Axis]>,
{
    let dims = any_dims(rng, rank::<D>());
    let mut order: Vec<_> = (0..dims.len()).map(Axis).collect();
    rng.shuffle(&mut order);
    let axes = &order[rank::<A::Rest>()..];
    let chosen = A::try_from(axes).ok().expect("they are that many");
    let (x, host) = operand::<D>(rng, &dims)?;
    let left: Vec<_> =
        (0..dims.len()).filter(|&n| !axes.contains(&Axis(n))).map(|n| dims[n]).collect();
    let (what, sums) =
        (format!("{axes:?} of {dims:?}"), folded(&host, axes, |all| all.iter().sum::<f32>()));
    let is_empty = axes.iter().any(|axis| dims[axis.0] == 0);
    match rng.u8(..3) {
        0 if !is_empty => {
            let first_greatest =
                |all: Vec<f32>| (0..all.len()).rev().max_by_key(|&n| all[n] as i32).unwrap() as u64;
            let (got, at) = (x.sum_axis(chosen), x.argmax_axis(chosen)).eval()?;
            assert_agrees(&what, &got, sums.to_shape(&left[..])?.view())?;
            assert_agrees(
                &what,
                &at,
                folded(&host, axes, first_greatest).to_shape(&left[..])?.view(),
            )
        }
        1 if !is_empty => {
            let variance = |all: Vec<f32>| {
                Complex64::from(ndarray::Array1::from(all).mapv(f64::from).var(0.0))
            };
            let want = Vec::from_iter(folded(&host, axes, variance));
            assert_near(&what, &x.var_axis(chosen, 0).to_vec()?, &want, |n| 4e-6 * want[n].re);
            Ok(())
        }
        _ => {
            let total = x.sum_axis(chosen);
            let back = total.to_shape(typed::<D>(sums.shape())).broadcast(typed::<D>(&dims));
            assert_agrees(&what, &(&x - back).eval()?, (&host - &sums).view())?;
            assert_agrees(&what, &total.eval()?, sums.to_shape(&left[..])?.view())
        }
    }
}

#[test]
fn reductions_over_one_or_two_axes() {
    for_ranks!(reduces, 2: <Rank1, [Axis; 1]> <Rank2, [Axis; 2]> <Rank3, [Axis; 1]> <Rank3, [Axis; 2]> <Rank4, [Axis; 1]> <Rank4, [Axis; 2]> <Rank6, [Axis; 1]>);
}

#[test]
fn reductions_over_many_axes() {
    for_ranks!(reduces, 2: <Rank3, [Axis; 3]> <Rank4, [Axis; 3]> <Rank5, [Axis; 3]> <Rank5, [Axis; 4]> <Rank6, [Axis; 5]> <Rank6, [Axis; 6]>);
}

fn scans<D: Rank>(rng: &mut Rng) -> Outcome {
    let (dims, axis) = (any_dims(rng, rank::<D>()), Axis(rng.usize(..rank::<D>())));
    let (x, mut want) = operand::<D>(rng, &dims)?;
    want.accumulate_axis_inplace(axis, |before, own| *own += before);
    let cut = Cut::new(rng, &dims);
    let (mut y, mut host) = filled::<D>(rng, &cut.array_dims())?;
    cut.of_mut(&mut y).assign(x.cumsum_axis(axis))?;
    cut.of_host(&mut host).assign(&want);
    assert_agrees(&format!("{axis:?} of {dims:?}"), &y, host.view())
}

#[test]
fn scans_along_any_axis() {
    for_ranks!(scans, 2: <Rank1> <Rank3> <Rank4> <Rank5> <Rank6>);
}

fn reorders<D: Rank>(rng: &mut Rng) -> Outcome {
    let dims = any_dims(rng, rank::<D>());
    let (mut x, mut host) = operand::<D>(rng, &dims)?;
    for _ in 0..2 {
        let axis = Axis(rng.usize(..dims.len()));
        let (mut own, len) = (host.shape().to_vec(), host.len_of(axis));
        let selected = |indices: &[usize]| {
            let dims = (0..own.len()).map(|n| if n == axis.0 { indices.len() } else { own[n] });
            ArrayD::from_shape_fn(Vec::from_iter(dims), |mut at: IxDyn| {
                at[axis.0] = indices[at[axis.0]];
                host[at]
            })
        };
        (x, host) = match rng.u8(..3) {
            0 => {
                let by = rng.isize(-9..9);
                let from = |n: usize| (n as isize - by).rem_euclid(len as isize) as usize;
                (x.rotate_axis(axis, by), selected(&Vec::from_iter((0..len).map(from))))
            }
            1 => {
                let indices: Vec<_> = (0..len + len.min(2)).map(|_| rng.usize(..len)).collect();
                let uploaded = vector(&Vec::from_iter(indices.iter().map(|&n| n as u32)));
                (x.gather_axis(axis, uploaded), selected(&indices))
            }
            _ => {
                own[axis.0] = rng.usize(..3);
                let (y, other) = operand::<D>(rng, &own)?;
                (x.concat_axis(axis, y), ndarray::concatenate(axis, &[host.view(), other.view()])?)
            }
        };
    }
    assert_agrees("reordered", &x.eval()?, host.view())
}

#[test]
fn rotations_gathers_and_joins_along_any_axis() {
    for_ranks!(reorders, 2: <Rank1> <Rank2> <Rank3> <Rank4> <Rank5> <Rank6>);
}

fn reshapes<D: Rank, E: Rank>(rng: &mut Rng) -> Outcome {
    // Both shapes deal out the same factors, so that some of their axes line up and others do not.
    let factors = any_dims(rng, 6);
    let [from, to] = [rank::<D>(), rank::<E>()].map(|rank| {
        let mut places: Vec<_> = factors.iter().map(|_| rng.usize(..rank)).collect();
        if rng.u8(..4) > 0 {
            places.sort_unstable();
        }
        let len = |axis| {
            factors.iter().zip(&places).filter(|pair| *pair.1 == axis).map(|pair| pair.0).product()
        };
        Vec::from_iter((0..rank).map(len))
    });
    let (x, host) = operand::<D>(rng, &from)?;
    let mut host = host.to_shape(&to[..])?.into_owned();
    let mut reshaped: Expr<f32, E> = x.to_shape(typed::<E>(&to));
    if rng.bool() {
        let (y, other) = operand::<E>(rng, &to)?;
        let axis = Axis(rng.usize(..to.len()));
        reshaped = reshaped.rev_axis(axis) + y;
        host.invert_axis(axis);
        host += &other;
    }
    assert_agrees(&format!("from {from:?}"), &reshaped.eval()?, host.view())
}

#[test]
fn any_shape_becomes_any_other() {
    for_ranks!(reshapes, 2: <Rank1, Rank6> <Rank2, Rank4> <Rank3, Rank3> <Rank4, Rank2> <Rank5, Rank3> <Rank6, Rank1>);
}

fn multiplies<L: Multiplies<R>, R: Rank>(rng: &mut Rng) -> Outcome {
    let batch_rank = rank::<L>().max(rank::<R>()) - 2;
    let most = [4, 4, 16, 70][rng.usize(..4)];
    let [rows, inner, cols] =
        [0; 3].map(|_| if rng.u8(..30) == 0 { 0 } else { rng.usize(1..=most) });
    let (rows, cols) =
        (if rank::<L>() > 1 { rows } else { 1 }, if rank::<R>() > 1 { cols } else { 1 });
    let mut batch: Vec<_> = (0..batch_rank).map(|_| rng.usize(1..=3)).collect();
    batch[rng.usize(..batch_rank)] *= if most <= 16 && rng.bool() { 3000 / most } else { 1 };
    let mut side_dims = |rank: usize, matrix: [usize; 2]| match rank {
        1 => vec![inner],
        2 => matrix.to_vec(),
        _ => [thinned(rng, &batch), matrix.to_vec()].concat(),
    };
    let dims = [side_dims(rank::<L>(), [rows, inner]), side_dims(rank::<R>(), [inner, cols])];
    let ((a, left), (b, right)) = (operand::<L>(rng, &dims[0])?, operand::<R>(rng, &dims[1])?);

    // Each product of the sum has the axes of the batch, then the row, the inner index and the column.
    let left = if rank::<L>() == 1 { left.insert_axis(Axis(0)) } else { left };
    let right = if rank::<R>() == 1 { right.insert_axis(Axis(1)) } else { right };
    let (last, before_last) = (Axis(left.ndim()), Axis(right.ndim() - 2));
    let terms = &left.insert_axis(last) * &right.insert_axis(before_last);
    let mut want = terms.sum_axis(Axis(batch_rank + 1)) + 1.0;
    for (is_vector, axis) in [(rank::<R>() == 1, batch_rank + 1), (rank::<L>() == 1, batch_rank)] {
        want = if is_vector { want.remove_axis(Axis(axis)) } else { want };
    }
    let cut = Cut::new(rng, want.raw_dim().slice());
    let (mut y, mut host) = filled::<L::Output>(rng, &cut.array_dims())?;
    cut.of_mut(&mut y).assign(a.matmul(b) + 1.0)?;
    cut.of_host(&mut host).assign(&want);
    assert_agrees(&format!("{dims:?}"), &y, host.view())
}

#[test]
fn batches_of_products() {
    for_ranks!(multiplies, 2: <Rank3, Rank3> <Rank4, Rank4> <Rank6, Rank6> <Rank3, Rank2> <Rank5, Rank2> <Rank2, Rank4> <Rank3, Rank1> <Rank1, Rank4>);
}
