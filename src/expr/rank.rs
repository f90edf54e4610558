//! Ranks as types.

use super::Axis;
use std::fmt::Debug;

mod sealed {
    pub trait Joins: Sized {
        /// The number of axes.
        const AXES: usize;
        type With<R: super::Rank>: super::Rank;
        type AtLeastVector: super::Rank;
    }
}
pub(crate) use sealed::Joins;

/// [`Rank0`] to [`Rank6`]. A function that is generic over it can combine an operand with others of
/// its rank and with scalars.
pub trait Rank:
    Joins<With<Self> = Self> + Joins<With<Rank0> = Self> + Copy + Debug + Send + Sync + 'static
{
    /// `[usize; N]`, with an entry for each axis.
    type Dims: Dims<Rank = Self>;
    /// With one axis fewer.
    type Smaller: Rank;
    /// With one axis more.
    type Larger: Rank;
    /// The same rank in `ndarray`.
    #[cfg(feature = "ndarray")]
    type Ix: NdarrayDim<Rank = Self>;
}

/// The lengths of up to six axes: `[usize; N]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape: write up to six `usize` lengths in brackets, as in `[2, 3, 4]`"
)]
pub trait Dims: AsRef<[usize]> + AsMut<[usize]> + Copy + Debug + Default + Eq {
    /// The rank with that many axes.
    type Rank: Rank;
}

/// `ndarray`'s `Ix0` to `Ix6`.
#[cfg(feature = "ndarray")]
#[diagnostic::on_unimplemented(
    message = "the result must have a fixed number of axes, at most six"
)]
pub trait NdarrayDim: ndarray::Dimension {
    /// The rank with as many axes.
    type Rank: Rank;
}

/// The rank of an elementwise result, of operands whose ranks meet.
pub type Joined<A, B> = <A as Joins>::With<B>;

/// Two ranks. Naming `MEET` stops the build unless operands of those may meet.
///
/// A trait bound could say the same, but every generic function of two operands would have to repeat it.
pub(crate) struct Ranks<A, B>(A, B);

impl<A: Rank, B: Rank> Ranks<A, B> {
    pub const MEET: () = assert!(
        A::AXES == B::AXES || matches!((A::AXES, B::AXES), (0, _) | (_, 0) | (1, 2) | (2, 1)),
        "ranks differ: add axes, as in `v.to_shape([1, 1, n])` or `m.insert_axis(Axis(0))`"
    );
}

/// [`Rank2`] to [`Rank6`].
#[diagnostic::on_unimplemented(message = "this needs two or more axes, and `{Self}` has fewer")]
pub trait AtLeastMatrix: Rank {}

/// [`Rank3`] to [`Rank6`], whose constructors take the shape as an array.
pub trait HigherRank: AtLeastMatrix {}

macro_rules! ranks {
    ($($(#[$doc:meta])* $rank:ident = $axes:literal, $ix:ident, $smaller:ident..$larger:ident, with $with:ty, $at_least_vector:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $rank {}

        impl Rank for $rank {
            type Dims = [usize; $axes];
            type Smaller = $smaller;
            type Larger = $larger;
            #[cfg(feature = "ndarray")]
            type Ix = ndarray::$ix;
        }

        impl Joins for $rank {
            const AXES: usize = $axes;
            type With<R: Rank> = $with;
            type AtLeastVector = $at_least_vector;
        }

        #[diagnostic::do_not_recommend]
        impl Dims for [usize; $axes] {
            type Rank = $rank;
        }

        #[cfg(feature = "ndarray")]
        impl NdarrayDim for ndarray::$ix {
            type Rank = $rank;
        }
    )*};
}

// Calls that would leave this range give an error, so the ends may name themselves.
ranks! {
    /// The rank of scalars.
    Rank0 = 0, Ix0, Rank0..Rank1, with R, Rank1;
    /// The rank of vectors.
    Rank1 = 1, Ix1, Rank0..Rank2, with R::AtLeastVector, Rank1;
    /// The rank of matrices.
    Rank2 = 2, Ix2, Rank1..Rank3, with Self, Self;
    /// The rank of arrays with three axes.
    Rank3 = 3, Ix3, Rank2..Rank4, with Self, Self;
    /// The rank of arrays with four axes.
    Rank4 = 4, Ix4, Rank3..Rank5, with Self, Self;
    /// The rank of arrays with five axes.
    Rank5 = 5, Ix5, Rank4..Rank6, with Self, Self;
    /// The rank of arrays with six axes.
    Rank6 = 6, Ix6, Rank5..Rank6, with Self, Self;
}

/// One [`Axis`], or an array of them, which a reduction drops from the rank `D`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` names no axes: write `Axis(1)`, or `[Axis(0), Axis(2)]` for several"
)]
pub trait Axes<D: Rank> {
    /// The rank that is left.
    type Rest: Rank;

    #[doc(hidden)]
    fn as_slice(&self) -> &[Axis];
}

#[diagnostic::do_not_recommend]
impl<D: Rank> Axes<D> for Axis {
    type Rest = D::Smaller;

    fn as_slice(&self) -> &[Axis] {
        std::slice::from_ref(self)
    }
}

macro_rules! axis_arrays {
    ($($count:literal: $fewer:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<D: Rank> Axes<D> for [Axis; $count] {
            type Rest = <$fewer as Rank>::Smaller;

            fn as_slice(&self) -> &[Axis] {
                self
            }
        }
    )*};
}
type Without<const N: usize, D> = <[Axis; N] as Axes<D>>::Rest;
axis_arrays!(1: D; 2: Without<1, D>; 3: Without<2, D>; 4: Without<3, D>; 5: Without<4, D>; 6: Without<5, D>;);

/// The pairs of ranks that have a matrix product.
#[diagnostic::on_unimplemented(
    message = "no `matmul` of `{Self}` by `{Right}`: even out batches with `insert_axis`, or use `dot`",
    label = "one side must be a matrix or a batch of them, and neither a scalar"
)]
pub trait Multiplies<Right: Rank>: Rank {
    /// The rank of the product.
    type Output: Rank;
}

macro_rules! multiplies {
    ($($left:ty, $right:ty => $output:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Multiplies<$right> for $left {
            type Output = $output;
        }
    )*};
}

macro_rules! matrices {
    ($($rank:ident)*) => {$(
        impl AtLeastMatrix for $rank {}
        multiplies! {
            $rank, $rank => $rank;
            $rank, Rank1 => <$rank as Rank>::Smaller;
            Rank1, $rank => <$rank as Rank>::Smaller;
        }
    )*};
}
matrices!(Rank2 Rank3 Rank4 Rank5 Rank6);

macro_rules! batches {
    ($($rank:ident)*) => {$(
        impl HigherRank for $rank {}
        multiplies!($rank, Rank2 => $rank; Rank2, $rank => $rank;);
    )*};
}
batches!(Rank3 Rank4 Rank5 Rank6);
