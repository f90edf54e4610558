//! Transforms of real values, at half the cost: each two neighbours are taken as one complex point.
//!
//! If `Z` is the transform of those `m` points, bin `k` is `M + weight * (Z[k] - M)`, where `M` is the
//! conjugate of `Z[m - k]` and the weight is `(1 - i exp(-πi k / m)) / 2`. The conjugate weight leads back.
//! No two rows share a transform, so none can spoil another.

use super::passes::{self, Room};
use super::{Direction, Elements, Line, first, lengths, product, scaled};
use crate::error::Result;
use crate::ir::build::{along_axis, apply, cast, number, positions, view};
use crate::ir::reorder::{Take, choose, integer, with};
use crate::ir::{Function, NodeRef};
use std::f64::consts::PI;

impl Line {
    /// The line of pairs, if there is one that a loop can transform.
    fn paired(self) -> Option<Self> {
        let has_pairs = self.len >= 4 && self.len.is_multiple_of(2) && lengths::is_smooth(self.len);
        has_pairs.then_some(Self { len: self.len / 2, ..self })
    }

    /// The formula above, for long rows whose passes cannot apply it. This is the line of pairs.
    fn mirrored(self, own: NodeRef, opposite: NodeRef, direction: Direction) -> NodeRef {
        let (dtype, real, shape) = (own.dtype, own.dtype.real(), own.shape);
        // Measured from the middle bin, the angle is smaller and the weight is `(1 - cis(angle)) / 2`.
        let twice = with(Function::Mul, &positions(shape.axis_len(self.axis)), 2);
        let from_middle = cast(with(Function::Sub, &twice, self.len as i64), real);
        let half_turn = if direction == Direction::Forward { -PI } else { PI };
        let angle = scaled(from_middle, half_turn / (2 * self.len) as f64);
        let half_unit = scaled(apply(Function::Cis, dtype, [angle]), 0.5);
        let weights = apply(Function::Sub, dtype, [number(real, 0.5), half_unit]);

        let opposite = apply(Function::Conj, dtype, [opposite]);
        let difference = apply(Function::Sub, dtype, [own, opposite.clone()]);
        let weighted = product(difference, along_axis(weights, self.axis, shape));
        apply(Function::Add, dtype, [opposite, weighted])
    }

    /// `ends` at the bins that have no mirror image, the first and that at half the length, and `others` elsewhere.
    fn at_ends(self, ends: NodeRef, others: NodeRef) -> NodeRef {
        let at = positions(others.shape.axis_len(self.axis));
        let to_middle = with(Function::Sub, &with(Function::Mul, &at, 2), self.len as i64);
        let distance = apply(Function::Abs, at.dtype, [to_middle]);
        let distance = apply(Function::Minimum, at.dtype, [at.clone(), distance]);
        let distance = along_axis(distance, self.axis, others.shape);
        choose(Function::EqElem, &distance, integer(&at, 0), ends, others)
    }
}

/// The bins at the ends are real in the spectrum of any real signal.
fn real_part(bins: &NodeRef) -> NodeRef {
    cast(apply(Function::Re, bins.dtype.real(), [bins.clone()]), bins.dtype)
}

/// `line.results` is all bins.
pub(super) fn forward(x: NodeRef, line: Line) -> Result<NodeRef> {
    let direction = Direction::Forward;
    let bins = match line.paired() {
        None => line.transform(x, direction)?,
        Some(pairs) if Room::for_axis(x.valid()?, line.axis).has_bins(pairs.len) => {
            return passes::transform(x, pairs, direction, [Elements::Pairs, Elements::Bins]);
        }
        Some(pairs @ Line { axis, len, .. }) => {
            let ends = [Elements::Pairs, Elements::Points];
            let points = passes::transform(x, Line::whole(axis, len), direction, ends)?;
            let up = positions(len + 1);
            let down = apply(Function::Sub, up.dtype, [integer(&up, len as i64), up.clone()]);
            let [own, opposite] = [up, down].map(|at| {
                let [last, zero] = [len as i64, 0].map(|index| integer(&at, index));
                let wrapped = choose(Function::EqElem, &at, last, zero, at.clone());
                Take::along("rfft", axis).of(points.clone(), wrapped)
            });
            pairs.mirrored(own?, opposite?, direction)
        }
    };
    bins.valid()?;
    Ok(line.at_ends(real_part(&bins), bins))
}

/// `bins` has just as many as `line.len` values need. The result is divided by that length.
pub(super) fn inverse(bins: NodeRef, line: Line) -> Result<NodeRef> {
    let (direction, dtype) = (Direction::Inverse, bins.valid()?.dtype.complex());
    let bins = cast(bins, dtype);
    let values = match line.paired() {
        // Each bin stands for its mirror image too, which doubles its real part.
        None => {
            let doubled = line.at_ends(real_part(&bins), scaled(bins, 2.0));
            let values = apply(Function::Re, dtype.real(), [line.transform(doubled, direction)?]);
            return Ok(scaled(values, 1.0 / line.len as f64));
        }
        Some(pairs) if Room::for_axis(&bins, line.axis).has_bins(pairs.len) => {
            passes::transform(bins, pairs, direction, [Elements::Bins, Elements::Pairs])?
        }
        Some(pairs @ Line { axis, len, .. }) => {
            let bins = line.at_ends(real_part(&bins), bins);
            let reversed = view(bins.clone(), &|all| all.rev_axis("irfft", axis))?;
            let points =
                pairs.mirrored(first(bins, axis, len)?, first(reversed, axis, len)?, direction);
            passes::transform(points, pairs, direction, [Elements::Points, Elements::Pairs])?
        }
    };
    Ok(scaled(values, 2.0 / line.len as f64))
}
