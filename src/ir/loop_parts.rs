//! The nodes that a loop within a kernel is made of, and what may be done with the values inside one.
//!
//! A tree cannot hold a circle, so a state appears twice: as what the body reads, and in the `Carry` that
//! gives it its next value.
//!
//! ```text
//! count - Step - State - (the body) - Carry - Carry - End - Final
//!        start -'
//! ```

use super::Operation;

/// Loops may be nested this deep.
pub(crate) const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LoopPart {
    /// The number of the present step. Its operand is the number of steps.
    Step,
    /// A state at the start of a step. Its operands are the step, and the state before the loop.
    State,
    /// A scalar state that is the same for all elements, and so may be read at any index.
    Counter,
    /// Its operands are the carry before it or else the step, a state, and that state's next value.
    Carry,
    /// Its operands are the last carry and, if elements may stop early, a mask of those that go on.
    End,
    /// What the loop leaves in the state of the n-th carry. Its operand is the end. A second one only
    /// holds indices that must be checked.
    Final(u32),
}

/// The loops in whose bodies a value changes, with a bit for each depth of nesting. It is one byte, which
/// is all that a node has to spare.
///
/// The low half says that it changes from step to step. The high half says that it depends on an
/// element's own state, so that no other element may read it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Varying(u8);

impl Varying {
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn in_any_loop(self) -> bool {
        self.0 != 0
    }

    pub fn in_loop(self, depth: u8) -> bool {
        self.0 & 1 << depth != 0
    }

    pub fn with_state(self) -> bool {
        self.0 >> MAX_DEPTH != 0
    }

    /// That of an operation's result, where this is that of all its operands.
    pub fn through(self, operation: &Operation) -> Self {
        let &Operation::Loop { depth, part } = operation else { return self };
        let own = 1 << depth;
        match part {
            LoopPart::Step => Self(self.0 | own),
            LoopPart::State => Self(self.0 | own << MAX_DEPTH),
            // An inner loop runs once in each step of the outer ones, for the same elements.
            LoopPart::End => {
                let outer = self.0 & !own & ((1 << MAX_DEPTH) - 1);
                Self(outer | outer << MAX_DEPTH)
            }
            LoopPart::Counter | LoopPart::Carry | LoopPart::Final(_) => self,
        }
    }
}
