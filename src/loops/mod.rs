//! The families of loops. Each folder has one, with its text in the folder of that name in `kernels/`.
//!
//! A family lays out a kernel's grid, and gives a `Schedule`: a configuration, which writes the
//! source, and the launches. Only choices that matter for speed go into the configuration, and most
//! of them only at large sizes, so a new length seldom means a new compile.

mod convolve;
pub(crate) mod fourier;
pub(crate) mod map;
mod matmul;
mod recurrence;
pub(crate) mod reduce;
mod rolling;
pub(crate) mod rows;
mod scan;
pub(crate) mod shared;
pub(crate) mod stencil;

use crate::device::Profile;
use crate::ir::{DType, JobKind};
use crate::shape::Dims;
use shared::{Job, Part};

/// `dtype` is the result's, and `operands` has the lengths of each one's axes. `part` is all of the results,
/// unless the operation can narrow.
pub(crate) fn job(
    profile: &Profile,
    operation: &JobKind,
    dtype: DType,
    operands: &[Dims],
    part: Part,
) -> Box<dyn Job> {
    match *operation {
        JobKind::Scan { reducer, axis } => {
            Box::new(scan::Scan { reducer, dtype, axis: axis.into(), dims: operands[0] })
        }
        JobKind::Matmul { is_symmetric } => {
            Box::new(matmul::Matmul::new(profile, dtype, operands, is_symmetric))
        }
        JobKind::Convolve(ref convolution) => {
            Box::new(convolve::Convolve::new(convolution, dtype, operands, part))
        }
        JobKind::Rolling { reducer, axis, len, divisor } => {
            Box::new(rolling::Rolling { reducer, dtype, axis: axis.into(), len, divisor, part })
        }
        JobKind::Recurrence { recurrence, axis } => Box::new(recurrence::Recur {
            recurrence,
            dtype,
            axis: axis.into(),
            operands: operands.into(),
        }),
        JobKind::Fourier(_) => {
            unreachable!("transforms form a chain, which grows as it is lowered")
        }
    }
}
