//! The one cost model. Its unit is about one instruction on one element.

use crate::device::Form;
use crate::ir::{DType, Function, Reducer};

/// A user's function is unknown, and is taken to be an expensive builtin.
pub(crate) const CUSTOM: usize = 40;

/// A loop's count is not known, and is taken to make it this expensive.
pub(crate) const LOOP: usize = 1 << 14;

/// A load, a store, or anything else that is not a function.
pub(crate) const PLAIN: usize = 1;

/// Reading a value again that a cache probably holds.
pub(crate) const RELOAD: usize = 4;

/// What it adds if an operand lies against the others.
pub(crate) const TRANSPOSED: usize = 24;

/// A body this cheap is written twice: once for whole vectors, free of tests, and once for the ends.
pub(crate) const CHEAP_BODY: usize = 48;

/// A kernel with more code than this would be slow to compile with all of it inline. It calls its
/// functions instead.
pub(crate) const INLINE_LIMIT: usize = 1200;

/// The most loads that a CPU writes out in full.
pub(crate) const INLINE_LOADS: usize = 32;

/// The code for a call. A function that costs no more is always inline.
pub(crate) const CALL: usize = 4;

/// The code for a load, with its address and its test for the end of a row.
pub(crate) fn load_code(form: Form) -> usize {
    match form {
        Form::Gpu => 16,
        Form::Cpu => 56,
    }
}

/// The most code in one kernel, once its functions are called. Compilers slow down sharply beyond.
pub(crate) const KERNEL_LIMIT: usize = 4000;

/// A function whose last operand has this type.
pub(crate) fn function(function: Function, operand: DType) -> usize {
    match (function, operand.is_complex()) {
        (Function::Mul | Function::Sqr | Function::MulAdd, true) => 10,
        (Function::Abs | Function::Sgn, true) => 24,
        (_, true) => 3 * function.real_cost(),
        (_, false) => function.real_cost(),
    }
}

/// A reduction of this many terms, by one lane.
pub(crate) fn fold(reducer: Reducer, terms: usize) -> usize {
    let [divide, root] = [Function::Div, Function::Sqrt].map(Function::real_cost);
    match reducer {
        Reducer::Sum | Reducer::Dot | Reducer::Min | Reducer::Max | Reducer::Or => terms,
        Reducer::Mean => 2 * terms + divide,
        Reducer::Product | Reducer::ArgMin | Reducer::ArgMax => 4 * terms,
        _ => 5 * terms + divide + root,
    }
}

/// What memory and launches cost on one kind of device.
pub(crate) struct Overheads {
    /// The arithmetic that a kernel does for free while it waits for memory.
    pub hidden: f64,
    /// Writing or reading one element of a temporary.
    pub pass: f64,
    pub launch: f64,
    /// Passing one element through a tile, with the halo and the reads.
    pub tile: usize,
}

impl Overheads {
    pub fn of(form: Form) -> Self {
        match form {
            Form::Gpu => Self { hidden: 32.0, pass: 32.0, launch: 1e8, tile: 64 },
            Form::Cpu => Self { hidden: 12.0, pass: 20.0, launch: 1e6, tile: 64 },
        }
    }
}
