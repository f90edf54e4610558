//! The nodes of an expression tree.

use super::convolve::Convolution;
use super::fourier::{Table, Transform};
use super::recurrence::Recurrence;
use super::{
    Affine, Custom, DType, Function, InlineSteps, Layout, LoopPart, Reducer, Storage, Varying,
    storage,
};
use crate::device::{Buffer, Device};
use crate::error::{Error, Result};
use crate::shape::{AxisSet, Shape};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

pub(crate) type NodeRef = Arc<Node>;

/// An immutable value. Its few cells change where the value is kept, never what it is.
///
/// It is kept small enough for allocators' fastest size classes, since every operator makes one.
pub(crate) struct Node {
    pub dtype: DType,
    pub shape: Shape,
    /// `None` while only generators and host scalars lie below.
    pub device: Option<&'static Device>,
    /// The longest path down from here, as far as this type counts.
    pub depth: u16,
    pub varying: Varying,
    pub kind: Kind,
}

pub(crate) type Operands = SmallVec<[NodeRef; 3]>;

pub(crate) enum Kind {
    Leaf(Leaf),
    /// One value from the host, in every element, as little-endian bits.
    Constant([u8; 16]),
    Compute(Operation, Operands),
    /// Holds a reduction, scan or product until it is computed, and from then on its result.
    Kept {
        value: Mutex<NodeRef>,
        used_before: AtomicBool,
    },
    /// Indices that must be checked to lie below `len` before anything is written.
    Checked {
        indices: NodeRef,
        operation: &'static str,
        len: usize,
        passed: AtomicBool,
    },
    /// An error that waits for evaluation. It takes the place of every node built on it.
    Invalid(Box<Error>),
}

pub(crate) struct Leaf {
    pub storage: Arc<Storage>,
    pub offset: i64,
    pub steps: InlineSteps,
    /// An array with a copy of the elements, made before they were overwritten or let go.
    pub moved: OnceLock<NodeRef>,
    /// Whether it is the array's own leaf, rather than a view's.
    pub is_array: bool,
}

/// Operands have the node's own shape, or are scalars, unless the variant says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Apply(Function),
    Custom(Arc<Custom>),
    /// The row-major position of each element.
    Position,
    /// A vector of constants that the device keeps.
    Table(Arc<Table>),
    /// The first operand, a constant. The others are not read, but the indices in them are still checked.
    Filled,
    /// The operand at these indices, one for each of its axes.
    View(Arc<[Affine]>),
    /// The operand's elements in row-major order.
    Flatten,
    /// The first operand, with the second as its index along `axis`, which is in range. The other axes
    /// are the node's own, and a vector has none, so that its indices may have any shape.
    Take {
        axis: u8,
        purpose: Purpose,
    },
    /// `divisor` is what a mean, norm or variance is divided by.
    Reduce {
        reducer: Reducer,
        folded: AxisSet,
        divisor: usize,
    },
    Job(JobKind),
    /// Scalars for a job's loop. The last operand may be a list of more.
    List,
    /// Part of a loop that lies within `depth` others.
    Loop {
        depth: u8,
        part: LoopPart,
    },
}

/// What a `Take` is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    /// A shift, a join or the like, which names each element about once.
    Move,
    /// The indices are a user's, and may name each element any number of times.
    Gather,
    /// An `IfElse` above it puts zeros between the elements.
    Upsample,
}

/// The operations that need a loop to themselves. Each has a job in `loops/`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum JobKind {
    Scan {
        reducer: Reducer,
        axis: u8,
    },
    /// The products of two equal batches of matrices, or of a batch and the one matrix on its right.
    /// With `is_symmetric`, one matrix is the other transposed.
    Matmul {
        is_symmetric: bool,
    },
    /// The operands are the data and the taps.
    Convolve(Arc<Convolution>),
    /// The reduction of `len` neighbours along `axis`, from each index on. `divisor` is as in `Reduce`.
    Rolling {
        reducer: Reducer,
        axis: u8,
        len: usize,
        divisor: usize,
    },
    Recurrence {
        recurrence: Recurrence,
        axis: u8,
    },
    Fourier(Arc<Transform>),
}

impl JobKind {
    /// Whether its loop can compute just an evenly spaced part of the results.
    pub fn can_narrow(&self) -> bool {
        matches!(self, Self::Convolve(_) | Self::Rolling { .. })
    }
}

impl Operation {
    /// Whether it takes its first operand's elements to other indices.
    pub fn moves_first(&self) -> bool {
        matches!(self, Self::View(_) | Self::Flatten | Self::Take { .. })
    }

    /// Whether one element of the result needs many of an operand.
    pub fn is_collective(&self) -> bool {
        matches!(self, Self::Reduce { .. } | Self::Job(_))
    }
}

impl Node {
    /// A node without operands.
    pub fn source(
        dtype: DType,
        shape: Shape,
        device: Option<&'static Device>,
        kind: Kind,
    ) -> NodeRef {
        Arc::new(Self { dtype, shape, device, depth: 0, varying: Varying::default(), kind })
    }

    pub fn invalid(dtype: DType, error: Error) -> NodeRef {
        Self::source(dtype, Shape::SCALAR, None, Kind::Invalid(Box::new(error)))
    }

    #[inline(always)]
    fn over(storage: Arc<Storage>, dtype: DType, layout: &Layout, is_array: bool) -> NodeRef {
        let device = Some(storage.buffer.device());
        let leaf = Leaf {
            storage,
            offset: layout.address.offset,
            steps: super::inline_steps(layout.steps()),
            moved: OnceLock::new(),
            is_array,
        };
        Self::source(dtype, layout.shape, device, Kind::Leaf(leaf))
    }

    /// The leaf that an array is. It never moves: while expressions share it, a write moves the array.
    pub fn array(buffer: Buffer, dtype: DType, shape: Shape) -> NodeRef {
        Self::over(Storage::new(buffer), dtype, &Layout::dense(shape), true)
    }

    /// A leaf for part of the array that this node is.
    pub fn part(self: &Arc<Self>, layout: Layout) -> NodeRef {
        if layout.shape == self.shape && layout == Layout::dense(self.shape) {
            return self.clone();
        }
        let leaf = Self::over(self.storage().clone(), self.dtype, &layout, false);
        self.storage().register(&leaf, leaf.weight());
        leaf
    }

    /// Where the elements of the leaf that this node is lie, or lay before it moved.
    #[inline]
    pub fn layout(&self) -> Layout {
        Layout { shape: self.shape, address: Affine::new(self.leaf().offset, &self.leaf().steps) }
    }

    /// What the leaf that this node is counts for in its storage, until it moves.
    pub fn weight(&self) -> u64 {
        if self.leaf().is_array {
            storage::WHOLE
        } else {
            storage::weight(self.shape.len() * self.dtype.size())
        }
    }

    /// Points the leaf that this node is to a copy of its elements. `wait_for_launches` must return only
    /// when no thread is launching from the old place.
    pub fn move_to(&self, copy: NodeRef, wait_for_launches: impl FnOnce()) {
        if self.leaf().moved.set(copy).is_ok() {
            wait_for_launches();
            self.storage().sign_off(self.weight());
        }
    }

    /// The leaf that this array or view is.
    pub fn leaf(&self) -> &Leaf {
        match &self.kind {
            Kind::Leaf(leaf) => leaf,
            _ => unreachable!("arrays and views are leaves"),
        }
    }

    /// The storage of the array that this node is.
    pub fn storage(&self) -> &Arc<Storage> {
        &self.leaf().storage
    }

    /// Whether any expression may read the array that this node is.
    pub fn is_shared(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1 || Arc::strong_count(self.storage()) > 1
    }

    /// The array that this node was lets go of it. What expressions still hold is counted as theirs.
    pub fn disown(self: &Arc<Self>) {
        if self.is_shared() {
            self.storage().buffer.leave_to_expressions();
        }
    }

    /// What lies below, except in a kept cell.
    pub fn operands(&self) -> &[NodeRef] {
        match &self.kind {
            Kind::Compute(_, operands) => operands,
            Kind::Checked { indices, .. } => std::slice::from_ref(indices),
            _ => &[],
        }
    }

    #[inline]
    pub fn valid(&self) -> Result<&Self> {
        match &self.kind {
            Kind::Invalid(error) => Err((**error).clone()),
            _ => Ok(self),
        }
    }

    /// As [`valid`](Self::valid), for a node that is to be evaluated.
    #[inline]
    pub fn complete(&self) -> Result<&Self> {
        if self.varying.in_any_loop() {
            return Err(Error::argument("iterate", super::build::ESCAPED));
        }
        self.valid()
    }

    fn release_into(&mut self, pending: &mut Vec<NodeRef>) {
        // A leaf has yet to sign off.
        if self.depth == 0 {
            return;
        }
        match std::mem::replace(&mut self.kind, Kind::Constant([0; 16])) {
            Kind::Compute(_, operands) => pending.extend(operands),
            Kind::Kept { value, .. } => pending.push(value.into_inner()),
            Kind::Checked { indices, .. } => pending.push(indices),
            Kind::Leaf(_) | Kind::Constant(_) | Kind::Invalid(_) => {}
        }
    }
}

impl Drop for Node {
    /// Takes deep trees apart in a loop, where the default would recurse.
    fn drop(&mut self) {
        if let Kind::Leaf(leaf) = &self.kind
            && leaf.moved.get().is_none()
        {
            leaf.storage.sign_off(self.weight());
        }
        if self.depth < 32 {
            return;
        }
        let mut pending = Vec::new();
        self.release_into(&mut pending);
        while let Some(next) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(next) {
                node.release_into(&mut pending);
            }
        }
    }
}

const _: () = assert!(size_of::<Node>() <= 104);
