//! Padding: arithmetic on positions, and a `Take` along each axis that grows.

use super::build::{along_axis, apply, cast, deferred, positions};
use super::reorder::{Take, choose, integer, nearest, quotient, repeated, with};
use super::{DType, Function, NodeRef};
use crate::error::{Error, Result};
use crate::shape::Shape;

const NAME: &str = "pad";

/// What [`pad`](crate::pad()) puts beyond the ends. The examples pad `a b c` by two at each end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge<T> {
    /// One value: `x x a b c x x`.
    Constant(T),
    /// The element at that end: `a a a b c c c`. NumPy calls it `edge`.
    Nearest,
    /// A mirror at the last element: `c b a b c b a`.
    Reflect,
    /// A mirror just past the last element: `b a a b c c b`.
    Symmetric,
    /// The other end: `b c a b c a b`.
    Wrap,
}

impl<T> Edge<T> {
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Edge<U> {
        match self {
            Self::Constant(value) => Edge::Constant(convert(value)),
            Self::Nearest => Edge::Nearest,
            Self::Reflect => Edge::Reflect,
            Self::Symmetric => Edge::Symmetric,
            Self::Wrap => Edge::Wrap,
        }
    }
}

/// `widths` has the elements to add before and after each axis.
pub(crate) fn pad(source: NodeRef, widths: &[(usize, usize)], edge: Edge<NodeRef>) -> NodeRef {
    deferred(source.dtype, || {
        let mut growing = widths.iter().enumerate().filter(|axis| *axis.1 != (0, 0));
        growing.try_fold(source, |source, (axis, &widths)| pad_axis(source, axis, widths, &edge))
    })
}

fn pad_axis(
    source: NodeRef,
    axis: usize,
    (before, after): (usize, usize),
    edge: &Edge<NodeRef>,
) -> Result<NodeRef> {
    let (mut dims, len) = (source.valid()?.shape.lens(), source.shape.axis_len(axis));
    dims[axis] = len.saturating_add(before).saturating_add(after);
    let shape = Shape::new(&dims)?;
    if len == 0 {
        return pad_empty_axis(source, axis, shape, edge);
    }
    let at = cast(positions(dims[axis]), DType::index_for(dims[axis].max(2 * len)));
    // The place within a pattern that repeats, and starts at the first element.
    let in_period = |period: usize| {
        let moved = with(Function::Add, &at, (period - before % period) as i64);
        let whole = with(Function::Mul, &quotient(&moved, period), period as i64);
        apply(Function::Sub, at.dtype, [moved, whole])
    };
    let mirrored = |period: usize, sum_of_twins: usize| {
        let own = in_period(period);
        let twin = apply(Function::Sub, at.dtype, [integer(&at, sum_of_twins as i64), own.clone()]);
        apply(Function::Minimum, at.dtype, [own, twin])
    };
    let (take, from) = (Take::along(NAME, axis), with(Function::Sub, &at, before as i64));
    match edge {
        Edge::Constant(fill) => {
            let nearest = nearest(&from, len);
            let taken = take.of(source, nearest.clone())?;
            let [from, nearest] = [from, nearest].map(|index| along_axis(index, axis, shape));
            Ok(choose(Function::EqElem, &from, nearest, taken, fill.clone()))
        }
        Edge::Nearest => take.of(source, nearest(&from, len)),
        Edge::Reflect => take.of(source, mirrored((2 * len - 2).max(1), 2 * len - 2)),
        Edge::Symmetric => take.of(source, mirrored(2 * len, 2 * len - 1)),
        Edge::Wrap => take.of(source, in_period(len)),
    }
}

fn pad_empty_axis(
    source: NodeRef,
    axis: usize,
    shape: Shape,
    edge: &Edge<NodeRef>,
) -> Result<NodeRef> {
    let Edge::Constant(fill) = edge else {
        let (edge, shape) = (format!("{:?}", edge.clone().map(drop)), source.shape);
        let reason = format!("axis {axis} of {shape} is empty, so `{edge}` has nothing to repeat");
        return Err(Error::argument(NAME, reason));
    };
    Ok(repeated(NAME, fill.clone(), shape, &[source]))
}
