//! Shapes of rank 0, 1 and 2.

use crate::error::{Error, Result};
use std::fmt;

/// The most elements in an array or expression. Index arithmetic cannot overflow below it.
const MAX_ELEMENTS: u64 = 1 << 48;

/// The rank and size of an array, view or expression, as errors report it.
///
/// A vector is held as one row and a scalar as 1 x 1, so all index code has two axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub(crate) rank: u8,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
}

impl Shape {
    pub(crate) const SCALAR: Self = Self { rank: 0, rows: 1, cols: 1 };

    pub(crate) fn vector(len: usize) -> Self {
        Self { rank: 1, rows: 1, cols: len }
    }

    pub(crate) fn matrix(rows: usize, cols: usize) -> Self {
        Self { rank: 2, rows, cols }
    }

    /// The length along each axis: none for a scalar, one for a vector, two for a matrix.
    pub fn dims(&self) -> Vec<usize> {
        [self.rows, self.cols][2 - usize::from(self.rank)..].to_vec()
    }

    /// Saturates, so that an unchecked shape never compares equal to a real one.
    pub(crate) fn len(&self) -> usize {
        self.rows.saturating_mul(self.cols)
    }

    pub(crate) fn new(dims: &[usize]) -> Result<Self> {
        match *dims {
            [len] => Self::matrix(len, 1).checked(),
            [rows, cols] => Self::matrix(rows, cols).checked(),
            _ => Err(Error::argument("shape", "the limit is two axes")),
        }
    }

    pub(crate) fn known(dims: &[usize]) -> Self {
        Self::matrix(dims[0], dims[1])
    }

    pub(crate) fn rank(&self) -> usize {
        self.rank.into()
    }

    pub(crate) fn lens(&self) -> Dims {
        self.extents().into_iter().collect()
    }

    pub(crate) fn extents(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    pub(crate) fn checked(self) -> Result<Self> {
        let longest = self.len().max(self.rows).max(self.cols);
        if longest as u64 > MAX_ELEMENTS || longest == usize::MAX {
            return Err(Error::TooLarge { rows: self.rows, cols: self.cols });
        }
        Ok(self)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rank {
            0 => f.write_str("scalar"),
            1 => write!(f, "vector[{}]", self.cols),
            _ => write!(f, "matrix[{}x{}]", self.rows, self.cols),
        }
    }
}

/// The most axes of an array.
pub(crate) const MAX_RANK: usize = 6;

/// A list with an entry for each of some axes.
pub(crate) type PerAxis<T> = tinyvec::ArrayVec<[T; MAX_RANK]>;

/// The length of each axis, outermost first.
pub(crate) type Dims = PerAxis<usize>;

/// Some of the axes of a shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AxisSet(u8);

impl AxisSet {
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// In rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MAX_RANK).filter(move |&axis| self.contains(axis))
    }

    /// The axes of a shape of this rank that are not in the set.
    pub fn others(self, rank: usize) -> Self {
        (0..rank).filter(|&axis| !self.contains(axis)).collect()
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis))
    }
}
