//! Where a kernel's body looks in a vertex. Pushing these down through views is what makes views free.

use crate::ir::Affine;
use crate::kernel::{Position, ValueId, ValueIds};
use crate::shape::PerAxis;
use smallvec::SmallVec;
use std::rc::Rc;

/// An affine function of a body's axes, plus multiples of some indices that the body computes.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Linear {
    pub affine: Affine,
    pub terms: SmallVec<[(ValueId, i64); 2]>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Lookup {
    /// For a vertex that has one value throughout.
    Anywhere,
    /// The index along each of the vertex's axes.
    Indices(Rc<[Linear]>),
    /// The row-major position. Splitting it into indices may take divisions, so that waits until needed.
    Flat(Rc<Linear>),
}

impl From<Affine> for Linear {
    fn from(affine: Affine) -> Self {
        Self { affine, terms: SmallVec::new() }
    }
}

impl Linear {
    /// `outer` as a function of these `indices`.
    pub fn through(outer: &Affine, indices: &[Self]) -> Self {
        let affine = outer.through(indices.iter().map(|index| &index.affine));
        let mut terms = SmallVec::<[(ValueId, i64); 2]>::new();
        for (index, &step) in indices.iter().zip(&outer.steps).filter(|pair| *pair.1 != 0) {
            for &(value, factor) in &index.terms {
                let factor = factor.wrapping_mul(step);
                match terms.iter_mut().find(|term| term.0 == value) {
                    Some(term) => term.1 = term.1.wrapping_add(factor),
                    None => terms.push((value, factor)),
                }
            }
        }
        Self { affine, terms }
    }

    /// Whether it is `wanted` throughout a body with these axes.
    pub fn agrees_with(&self, wanted: &Affine, dims: &[usize]) -> bool {
        self.terms.is_empty() && self.affine.agrees_with(wanted, dims)
    }

    /// As the definition and the operands of a value.
    pub fn into_parts(self) -> (Position, ValueIds) {
        let (operands, factors) = self.terms.into_iter().unzip();
        (Position { affine: self.affine, factors }, operands)
    }

    /// Splits a row-major position into an index along each of `lens`, if no carry ever passes from one
    /// to the next within a body with these `dims`.
    pub fn split_without_division(
        &self,
        lens: &[usize],
        dims: &[usize],
    ) -> Option<PerAxis<Affine>> {
        if !self.terms.is_empty() {
            return None;
        }
        let (mut rest, mut indices) = (self.affine, PerAxis::new());
        for (axis, &len) in lens.iter().enumerate() {
            let unit = lens[axis + 1..].iter().product::<usize>() as i64;
            let mut index = Affine { offset: rest.offset / unit, ..Affine::ZERO };
            rest.offset %= unit;
            for n in (0..dims.len()).filter(|&n| dims[n] > 1) {
                index.steps[n] = rest.steps[n] / unit;
                rest.steps[n] %= unit;
            }
            let [low, high] = index.span(dims);
            if low < 0 || high >= len as i64 {
                return None;
            }
            indices.push(index);
        }
        Some(indices)
    }
}

impl Lookup {
    pub fn at(indices: impl IntoIterator<Item = impl Into<Linear>>) -> Self {
        Self::Indices(indices.into_iter().map(Into::into).collect())
    }

    /// Each axis of the body is the same axis of the vertex.
    pub fn identity(rank: usize) -> Self {
        Self::at((0..rank).map(Affine::axis))
    }

    pub fn is_flat(&self) -> bool {
        matches!(self, Self::Flat(_))
    }

    /// The row-major position in a vertex with these axes.
    pub fn position(&self, dims: &[usize]) -> Linear {
        match self {
            Self::Anywhere => Linear::default(),
            Self::Indices(indices) => Linear::through(&Affine::dense(dims), indices),
            Self::Flat(position) => (**position).clone(),
        }
    }

    /// Sets the index of each outer axis of length 1 to 0, so that equal lookups look equal. The last
    /// axis keeps its own, so that a length of 1 needs no kernel of its own.
    pub fn simplified(self, dims: &[usize]) -> Self {
        let Self::Indices(indices) = &self else { return self };
        let is_idle =
            |n: usize| dims[n] == 1 && n + 1 < dims.len() && indices[n] != Linear::default();
        if !(0..dims.len()).any(is_idle) {
            return self;
        }
        Self::at(
            (0..dims.len())
                .map(|n| if is_idle(n) { Linear::default() } else { indices[n].clone() }),
        )
    }
}
