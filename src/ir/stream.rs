//! The numbers of a generator's random vectors, which go on counting through the steps of a loop.
//!
//! A loop's closure runs once, but must draw as if it ran for each step. So a generator that is used in
//! it gets a counter among the loop's states, which each step moves on by the vectors that the closure
//! drew. The generator itself catches up at its next use.

use super::build::{self, apply, constant};
use super::loop_parts::MAX_DEPTH;
use super::{DType, Function, LoopPart, NodeRef, Operation};
use crate::error::{Error, Result};
use crate::shape::Shape;
use parking_lot::Mutex;
use smallvec::smallvec;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

thread_local! {
    /// The loops whose closures are running, outermost first.
    static OPEN: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

/// How many loops have ever begun, on any thread.
static BEGUN: AtomicU64 = AtomicU64::new(0);

struct Frame {
    /// The loops that began before it.
    serial: u64,
    step: NodeRef,
    count: u32,
    counters: Vec<Arc<Counter>>,
}

/// One generator's place in one loop.
struct Counter {
    /// The number of a step's first vector.
    state: NodeRef,
    /// What that is in the first step.
    first: u64,
    each_step: AtomicU64,
    steps: u32,
    is_closed: AtomicBool,
    outer: Option<Arc<Counter>>,
    /// As `Place::follows`, for the outer counter.
    follows: bool,
}

impl Counter {
    /// The first step has drawn all vectors below `next`.
    fn reach(&self, next: u64) {
        self.each_step.fetch_max(next.wrapping_sub(self.first), Ordering::Relaxed);
    }

    fn after_loop(&self) -> u64 {
        let all = self.each_step.load(Ordering::Relaxed).wrapping_mul(self.steps.into());
        self.first.wrapping_add(all)
    }

    fn plus(&self, vectors: u64) -> NodeRef {
        apply(Function::Add, DType::U64, [self.state.clone(), constant(DType::U64, vectors.into())])
    }
}

/// Makes generators on this thread count through a loop, for as long as it lives.
pub(super) struct OpenLoop {
    pub step: NodeRef,
    pub depth: u8,
}

impl OpenLoop {
    pub fn begin(count: u32) -> Result<Self> {
        let depth = OPEN.with_borrow(Vec::len);
        if depth == MAX_DEPTH {
            let reason = format!("loops may be nested at most {MAX_DEPTH} deep");
            return Err(Error::argument("iterate", reason));
        }
        let operation = Operation::Loop { depth: depth as u8, part: LoopPart::Step };
        let steps = smallvec![constant(DType::U32, count.into())];
        let step = build::node("iterate", operation, DType::U32, Shape::SCALAR, steps);
        let serial = BEGUN.fetch_add(1, Ordering::Relaxed);
        let frame = Frame { serial, step: step.clone(), count, counters: Vec::new() };
        OPEN.with_borrow_mut(|open| open.push(frame));
        Ok(Self { step, depth: depth as u8 })
    }

    /// Each counter, and its next value.
    pub fn end(self) -> Vec<(NodeRef, NodeRef)> {
        let carry = |counter: &Arc<Counter>| {
            (counter.state.clone(), counter.plus(counter.each_step.load(Ordering::Relaxed)))
        };
        OPEN.with_borrow(|open| open[usize::from(self.depth)].counters.iter().map(carry).collect())
    }
}

impl Drop for OpenLoop {
    fn drop(&mut self) {
        for counter in OPEN.with_borrow_mut(Vec::pop).into_iter().flat_map(|frame| frame.counters) {
            counter
                .outer
                .iter()
                .filter(|_| !counter.follows)
                .for_each(|outer| outer.reach(counter.after_loop()));
            counter.is_closed.store(true, Ordering::Release);
        }
    }
}

/// Gives each random vector of a generator its number. The lock is for `clone`, which must be able to give
/// the original a counter.
pub(crate) struct Streams(Mutex<Place>);

// A counter's node is a placeholder that holds no cell, and nothing can panic under the lock.
impl std::panic::UnwindSafe for Streams {}
impl std::panic::RefUnwindSafe for Streams {}

#[derive(Clone)]
struct Place {
    /// Within loops, the number in their first steps.
    next: u64,
    /// That of the innermost loop that it has entered.
    counter: Option<Arc<Counter>>,
    /// Whether that counter is another generator's, of which each step makes this clone anew.
    follows: bool,
    /// It has entered the loops below this serial, or was made within them and starts afresh at each step.
    known_loops: u64,
}

impl Streams {
    pub fn new() -> Self {
        let known_loops = BEGUN.load(Ordering::Relaxed);
        Self(Mutex::new(Place { next: 0, counter: None, follows: false, known_loops }))
    }

    pub fn next_number(&self) -> u64 {
        let mut place = self.0.lock();
        place.leave_ended_loops();
        place.next
    }

    /// The number of a new vector.
    pub fn take(&mut self) -> NodeRef {
        let place = self.0.get_mut();
        place.catch_up();
        let number = place.next_node();
        place.next = place.next.wrapping_add(1);
        place
            .counter
            .iter()
            .filter(|_| !place.follows)
            .for_each(|counter| counter.reach(place.next));
        number
    }
}

impl Clone for Streams {
    fn clone(&self) -> Self {
        let mut place = self.0.lock();
        place.catch_up();
        Self(Mutex::new(Place { follows: true, ..place.clone() }))
    }
}

impl Place {
    fn leave_ended_loops(&mut self) {
        while let Some(ended) = self.counter.take_if(|own| own.is_closed.load(Ordering::Acquire)) {
            (self.next, self.counter, self.follows) =
                (ended.after_loop(), ended.outer.clone(), ended.follows);
        }
    }

    fn catch_up(&mut self) {
        self.leave_ended_loops();
        // A thread that is ending has no loops.
        let _ = OPEN.try_with(|open| {
            for (depth, frame) in (0..).zip(open.borrow_mut().iter_mut()) {
                if frame.serial >= self.known_loops {
                    self.enter(depth, frame);
                }
            }
        });
    }

    fn next_node(&self) -> NodeRef {
        match &self.counter {
            Some(counter) => counter.plus(self.next.wrapping_sub(counter.first)),
            None => constant(DType::U64, self.next.into()),
        }
    }

    fn enter(&mut self, depth: u8, frame: &mut Frame) {
        let operation = Operation::Loop { depth, part: LoopPart::Counter };
        let operands = smallvec![frame.step.clone(), self.next_node()];
        let counter = Arc::new(Counter {
            state: build::node("iterate", operation, DType::U64, Shape::SCALAR, operands),
            first: self.next,
            each_step: AtomicU64::new(0),
            steps: frame.count,
            is_closed: AtomicBool::new(false),
            outer: self.counter.take(),
            follows: std::mem::take(&mut self.follows),
        });
        frame.counters.push(counter.clone());
        (self.counter, self.known_loops) = (Some(counter), frame.serial + 1);
    }
}
