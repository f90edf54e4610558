//! Ranks as types.

use std::fmt::Debug;

mod sealed {
    pub trait Joins: Sized {
        /// The number of axes.
        const AXES: u8;
        type With<R: super::Rank>: super::Rank;
        type AtLeastVector: super::Rank;
    }
}
pub(super) use sealed::Joins;

/// [`Rank0`], [`Rank1`] or [`Rank2`]. A function that is generic over it can combine an operand
/// with others of its rank and with scalars.
pub trait Rank:
    Joins<With<Self> = Self> + Joins<With<Rank0> = Self> + Copy + Debug + Send + Sync + 'static
{
}

/// The rank of an elementwise result: the higher of the two.
pub type Joined<A, B> = <A as Joins>::With<B>;

/// The rank of scalars.
#[derive(Clone, Copy, Debug)]
pub enum Rank0 {}
/// The rank of vectors.
#[derive(Clone, Copy, Debug)]
pub enum Rank1 {}
/// The rank of matrices.
#[derive(Clone, Copy, Debug)]
pub enum Rank2 {}

impl Rank for Rank0 {}
impl Rank for Rank1 {}
impl Rank for Rank2 {}

impl Joins for Rank0 {
    const AXES: u8 = 0;
    type With<R: Rank> = R;
    type AtLeastVector = Rank1;
}

impl Joins for Rank1 {
    const AXES: u8 = 1;
    type With<R: Rank> = R::AtLeastVector;
    type AtLeastVector = Rank1;
}

impl Joins for Rank2 {
    const AXES: u8 = 2;
    type With<R: Rank> = Rank2;
    type AtLeastVector = Rank2;
}

/// The pairs of ranks that have a matrix product.
#[diagnostic::on_unimplemented(
    message = "`matmul` takes matrix by matrix, matrix by vector, or vector by matrix",
    label = "for two vectors use `dot`, and for a scalar `*`"
)]
pub trait Multiplies<Right: Rank>: Rank {
    /// The rank of the product.
    type Output: Rank;
}

impl Multiplies<Rank2> for Rank2 {
    type Output = Rank2;
}

impl Multiplies<Rank1> for Rank2 {
    type Output = Rank1;
}

impl Multiplies<Rank2> for Rank1 {
    type Output = Rank1;
}
