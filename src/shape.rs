//! Shapes, and sets of their axes.

use crate::error::{Error, Result};
use std::fmt;
use std::hash::{Hash, Hasher};

/// The most elements in an array or expression. Index arithmetic cannot overflow below it.
const MAX_ELEMENTS: u64 = 1 << 48;

const NO_AXIS: u8 = u8::MAX;

/// The lengths of the axes of an array, view or expression, as errors report them.
// Every node has one, so it is kept small: within the limit, only one length can need more than 32 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The low 32 bits of each length, and 1 past the rank.
    low: [u32; MAX_RANK],
    /// The higher bits of the length of `long_axis`, less 1. Without such an axis, 0 and [`NO_AXIS`].
    high: u16,
    long_axis: u8,
    rank: u8,
}

impl Shape {
    pub(crate) const SCALAR: Self =
        Self { low: [1; MAX_RANK], high: 0, long_axis: NO_AXIS, rank: 0 };

    /// The limit holds for the axes that are not empty too, so that any part or reduction is a shape.
    #[inline]
    pub(crate) fn new(dims: &[usize]) -> Result<Self> {
        let count = dims.iter().fold(1_u64, |count, &len| count.saturating_mul(len.max(1) as u64));
        if count > MAX_ELEMENTS || count >= usize::MAX as u64 || dims.len() > MAX_RANK {
            return Err(too_large(dims));
        }
        Ok(Self::from_fn(dims.len(), |axis| dims[axis]))
    }

    /// The lengths must be within the limit.
    ///
    /// Here and in layouts, loops run over all six axes. They then unroll and stay in registers, where
    /// filling an array piece by piece and copying it stalls a core for longer than the work takes.
    #[inline(always)]
    pub(crate) fn from_fn(rank: usize, len: impl Fn(usize) -> usize) -> Self {
        let lens: [usize; MAX_RANK] =
            std::array::from_fn(|axis| if axis < rank { len(axis) } else { 1 });
        let shape = Self { low: lens.map(|len| len as u32), rank: rank as u8, ..Self::SCALAR };
        match lens.iter().position(|&len| len as u64 >> 32 > 0) {
            None => shape,
            Some(axis) => Self {
                high: ((lens[axis] as u64 >> 32) - 1) as u16,
                long_axis: axis as u8,
                ..shape
            },
        }
    }

    /// For lengths that are part of a shape, or those of something in memory.
    #[inline]
    pub(crate) fn known(dims: &[usize]) -> Self {
        Self::new(dims).expect("these lengths are within the limit")
    }

    /// As [`known`](Self::known).
    pub(crate) fn vector(len: usize) -> Self {
        Self::known(&[len])
    }

    /// With another length for one axis, which must not take it past the limit.
    #[inline(always)]
    pub(crate) fn with_len(self, axis: usize, len: usize) -> Self {
        if let (NO_AXIS, Ok(len)) = (self.long_axis, u32::try_from(len)) {
            return Self {
                low: std::array::from_fn(|own| if own == axis { len } else { self.low[own] }),
                ..self
            };
        }
        Self::from_fn(self.rank(), |own| if own == axis { len } else { self.axis_len(own) })
    }

    /// Another shape for as many elements.
    pub(crate) fn with_same_len(self, operation: &'static str, dims: &[usize]) -> Result<Self> {
        let shape = Self::new(dims)
            .map_err(|error| Error::argument(operation, format!("for {self}, {error}")))?;
        if shape.len() == self.len() {
            Ok(shape)
        } else {
            Err(Error::shapes(operation, self, shape))
        }
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank.into()
    }

    /// The length along each axis: none for a scalar, one for a vector, and so on.
    pub fn dims(&self) -> Vec<usize> {
        self.lens().to_vec()
    }

    /// As [`dims`](Self::dims), without allocating.
    #[inline]
    pub(crate) fn lens(&self) -> Dims {
        Dims::from_array_len(std::array::from_fn(|axis| self.axis_len(axis)), self.rank())
    }

    #[inline]
    pub(crate) fn axis_len(&self, axis: usize) -> usize {
        let high =
            if usize::from(self.long_axis) == axis { (u64::from(self.high) + 1) << 32 } else { 0 };
        (high | u64::from(self.low[axis])) as usize
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self.long_axis {
            NO_AXIS => self.low.iter().map(|&len| len as usize).product(),
            _ => self.len_when_long(),
        }
    }

    #[cold]
    fn len_when_long(&self) -> usize {
        self.lens().iter().product()
    }

    pub(crate) fn all_axes(&self) -> AxisSet {
        AxisSet::default().others(self.rank())
    }
}

#[cold]
fn too_large(dims: &[usize]) -> Error {
    Error::TooLarge { dims: dims.to_vec() }
}

impl Hash for Shape {
    /// One word, since shapes are hashed on the path of every launch.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state
            .write_u64(self.low.iter().fold(0, |word, &len| word.rotate_left(21) ^ u64::from(len)));
    }
}

/// Lengths with a separator between them.
pub(crate) fn joined(dims: &[usize], separator: &str) -> String {
    dims.iter().map(usize::to_string).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.rank {
            0 => return f.write_str("scalar"),
            1 => "vector",
            2 => "matrix",
            _ => "array",
        };
        write!(f, "{kind}[{}]", joined(&self.lens(), "x"))
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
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
        Self(!self.0 & ((1 << rank) - 1))
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis))
    }
}
