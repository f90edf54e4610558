//! Building linear recurrences: `linear_scan`, and cascades of second-order sections.

use super::build::{cast, deferred, filled, fit, meet, node, number, view};
use super::collective::kept;
use super::reorder::concat;
use super::slicing::axis_len;
use super::{DType, JobKind, NodeRef, Operands, Operation};
use crate::error::{Error, Result};
use crate::shape::{Dims, MAX_RANK, Shape};
use smallvec::smallvec;

/// The sections of one job, whose coefficients fit among the arguments of any device.
const MOST_SECTIONS: usize = 8;

/// The numbers that a loop is given for each section.
pub(crate) const COEFFICIENTS: usize = 7;

/// What a recurrence's loop does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Recurrence {
    /// The operands are the addends and the factors. A line with a *steady* factor has just the one.
    Linear { is_steady: bool },
    /// The operands are the data, a list of coefficients and, if given, the state to begin from. With
    /// `gives_state`, the result is the state at the end.
    Sections { count: u8, gives_state: bool },
}

/// `axis` is the last, if it is `None`. The elements of both operands mix to `dtype`.
pub(crate) fn linear_scan(
    name: &'static str,
    dtype: DType,
    [factors, addends]: [NodeRef; 2],
    axis: Option<usize>,
) -> NodeRef {
    let dtype = dtype.total();
    deferred(dtype, || {
        let shape = meet(name, factors.valid()?.shape, addends.valid()?.shape)?;
        let axis = axis.unwrap_or(shape.rank().saturating_sub(1));
        axis_len(name, shape, axis)?;
        let is_steady = factors.shape.rank() == 0
            || factors.shape.rank() == shape.rank() && factors.shape.axis_len(axis) == 1;
        let factors = fit(
            name,
            cast(factors, dtype),
            if is_steady { shape.with_len(axis, 1) } else { shape },
        )?;
        let operands = smallvec![fit(name, cast(addends, dtype), shape)?, factors];
        Ok(job(name, Recurrence::Linear { is_steady }, axis, shape, operands))
    })
}

fn job(
    name: &'static str,
    recurrence: Recurrence,
    axis: usize,
    shape: Shape,
    operands: Operands,
) -> NodeRef {
    let kind = JobKind::Recurrence { recurrence, axis: axis as u8 };
    kept(name, Operation::Job(kind), operands[0].dtype, shape, operands)
}

/// A cascade of second-order sections along one axis.
pub(crate) struct Cascade<'a> {
    pub name: &'static str,
    /// Each is `[b0, b1, b2, a0, a1, a2]`.
    pub sections: &'a [[f64; 6]],
    pub axis: usize,
}

impl Cascade<'_> {
    /// From a state of rest.
    pub fn filter(&self, data: NodeRef) -> NodeRef {
        deferred(data.dtype, || {
            self.check(data.valid()?.shape)?;
            let sections = balanced(self.sections, data.dtype.real());
            self.check_range(&sections, data.dtype.real())?;
            let parts = sections.chunks(MOST_SECTIONS);
            Ok(parts.fold(data, |data, part| self.job(part, data, None, false)))
        })
    }

    /// The results, and the state after them.
    pub fn filter_from(&self, data: NodeRef, state: NodeRef) -> Result<[NodeRef; 2]> {
        let (name, shape) = (self.name, data.valid()?.shape);
        self.check(shape)?;
        self.check_range(self.sections, data.dtype.real())?;
        let wanted = self.state_shape(shape, self.sections.len())?;
        let state = fit(name, state, wanted).map_err(|error| match error {
            Error::ShapeMismatch { left, right, .. } => {
                let hint = "; the state has an axis for the sections, then the data's with 2 for the filtered one";
                Error::ShapeMismatch { operation: name, left, right, hint }
            }
            other => other,
        })?;
        if shape.len() == 0 {
            return Ok([filled(name, data.dtype, shape, 0.0, &[data, state.clone()]), state]);
        }
        let (mut data, mut ends) = (data, Vec::new());
        for (first, part) in (0..).step_by(MOST_SECTIONS).zip(self.sections.chunks(MOST_SECTIONS)) {
            let own =
                view(state.clone(), &|all| all.slice_axis(name, 0, &(first..first + part.len())))?;
            ends.push(self.job(part, data.clone(), Some(own.clone()), true));
            data = self.job(part, data, Some(own), false);
        }
        let ends = ends.into_iter().reduce(|earlier, later| concat(name, 0, [earlier, later]));
        Ok([data, ends.expect("there is a section")])
    }

    fn check(&self, data: Shape) -> Result<()> {
        axis_len(self.name, data, self.axis)?;
        let fault = |(n, section): (usize, &[f64; 6])| match section {
            [_, _, _, 0.0, ..] => Some(format!("`a0` of section {n} is 0")),
            _ if section.iter().all(|x| x.is_finite()) => None,
            _ => Some(format!("section {n} has a coefficient that is not finite: {section:?}")),
        };
        let none = self.sections.is_empty().then(|| "there are no sections".into());
        let fault = none.or_else(|| self.sections.iter().enumerate().find_map(fault));
        fault.map_or(Ok(()), |reason| Err(Error::argument(self.name, reason)))
    }

    fn check_range(&self, sections: &[[f64; 6]], real: DType) -> Result<()> {
        let is_lost = |section: &[f64; 6]| {
            let is_finite =
                coefficients(section, real).iter().all(|&x| rounded(x, real).is_finite());
            !is_finite || section[..3] != [0.0; 3] && !is_normal(gain(section), real)
        };
        let Some(n) = sections.iter().position(is_lost) else { return Ok(()) };
        let reason = format!(
            "section {n}, {:?}, is beyond the range of the data's type; spread the gain over the sections, or cast the data",
            self.sections[n]
        );
        Err(Error::argument(self.name, reason))
    }

    /// That of SciPy's `zi`.
    fn state_shape(&self, data: Shape, sections: usize) -> Result<Shape> {
        if data.rank() == MAX_RANK {
            let reason = format!("the state has one more axis than {data}, which has the most");
            return Err(Error::argument(self.name, reason));
        }
        let mut dims = data.lens();
        dims[self.axis] = 2;
        Shape::new(&[sections].into_iter().chain(dims).collect::<Dims>())
    }

    fn job(
        &self,
        sections: &[[f64; 6]],
        data: NodeRef,
        state: Option<NodeRef>,
        gives_state: bool,
    ) -> NodeRef {
        let real = data.dtype.real();
        let numbers = sections.iter().flat_map(|section| coefficients(section, real));
        let list = list(self.name, numbers.map(|x| number(real, x)).collect());
        let shape = state.as_ref().filter(|_| gives_state).unwrap_or(&data).shape;
        let recurrence = Recurrence::Sections { count: sections.len() as u8, gives_state };
        job(
            self.name,
            recurrence,
            self.axis,
            shape,
            [data, list].into_iter().chain(state).collect(),
        )
    }
}

fn rounded(x: f64, real: DType) -> f64 {
    real.decode(real.encode(x)).re
}

fn is_normal(x: f64, real: DType) -> bool {
    if real == DType::F32 { (x as f32).is_normal() } else { x.is_normal() }
}

/// The size of a section's numerator.
fn gain(section: &[f64; 6]) -> f64 {
    section[..3].iter().fold(0.0, |most, b| most.max((b / section[3]).abs()))
}

/// SciPy puts a filter's whole gain in its first section, where `f32` may not hold it. Such a gain is spread over all
/// sections, by powers of two, which change no result.
fn balanced(sections: &[[f64; 6]], real: DType) -> Vec<[f64; 6]> {
    let (mut sections, gains) = (sections.to_vec(), Vec::from_iter(sections.iter().map(gain)));
    if gains.iter().all(|gain| gain.is_normal())
        && gains.iter().any(|gain| !is_normal(gain * gain, real))
    {
        let mut exponent_left: f64 = gains.iter().map(|gain| gain.log2().round()).sum();
        for (n, (section, gain)) in sections.iter_mut().zip(&gains).enumerate() {
            let own = (exponent_left / (gains.len() - n) as f64).round();
            section[..3]
                .iter_mut()
                .for_each(|b| *b *= 2_f64.powi((own - gain.log2().round()) as i32));
            exponent_left -= own;
        }
    }
    sections
}

/// A node has at most four operands, so each holds three scalars and the rest of the list.
fn list(name: &'static str, scalars: Vec<NodeRef>) -> NodeRef {
    let link = |rest: Option<NodeRef>, own: &[NodeRef]| {
        let operands = own.iter().cloned().chain(rest).collect();
        Some(node(name, Operation::List, own[0].dtype, Shape::SCALAR, operands))
    };
    scalars.chunks(3).rev().fold(None, link).expect("there are scalars")
}

/// A section in the form that `kernels/recurrence/sections.cl` explains. The centre and the discriminant
/// each come as a number of type `real`, and what that one's rounding lost.
fn coefficients(section: &[f64; 6], real: DType) -> [f64; COEFFICIENTS] {
    let [b0, b1, b2, _, a1, a2] = section.map(|x| x / section[3]);
    let centre = -a1 / 2.0;
    let (square, discriminant) = (centre * centre, centre.mul_add(centre, -a2));
    // `square + lost - a2` is the exact discriminant. The difference is split in the same way.
    let (lost, difference) = (centre.mul_add(centre, -square), square - a2);
    let taken = difference - square;
    let rest = (square - (difference - taken)) + (-a2 - taken) + lost;
    let low = (difference - rounded(discriminant, real)) + rest;
    let first = a1.mul_add(-b0, b1);
    let second = centre.mul_add(first, a2.mul_add(-b0, b2));
    [centre, centre - rounded(centre, real), discriminant, low, b0, first, second]
}
