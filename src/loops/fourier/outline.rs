//! The part of the configuration that both forms of the loop have, and the text that follows from it.

use crate::codegen::{Expander, Scope, name};
use crate::ir::fourier::{Contents, Direction, Elements};
use crate::ir::{DType, Function};
use crate::kernel::{Body, Instruction};

/// The size that gives the length of each body's rows. So a chain has one transform fewer than this at most.
pub(super) const COLS: [&str; 5] = ["cols0", "cols1", "cols2", "cols3", "cols4"];

/// What is compiled in of a chain.
#[derive(Clone, Debug)]
pub(super) struct Outline {
    pub dtype: DType,
    /// The points of a line.
    pub len: usize,
    pub directions: Vec<Direction>,
    /// One for each body, in the order in which they run.
    pub visits: Vec<Visit>,
    /// Whether the first transform goes on from an earlier pass, and so turns its points first.
    pub twists: bool,
    pub folds: bool,
    /// Whether the pieces of a row are taken in pairs, each with the one that has its opposite points.
    pub is_paired: bool,
}

/// How one body meets the lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Visit {
    pub elements: Elements,
    pub place: Place,
    pub walk: Walk,
    /// Whether its rows end before the lines do.
    pub is_short: bool,
}

/// Where a line lies in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Whole,
    /// The row's pieces interleave.
    Spread,
    /// They interleave in runs, which follow each other.
    Runs,
    /// They follow each other, and each gives only its first `hop` elements.
    Blocks,
}

/// What lies next to a point in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Walk {
    /// The next point of its line.
    Along,
    /// The same point of the next row.
    Down,
    /// The same point of the row's next piece.
    Across,
}

impl Elements {
    /// The elements for each point.
    pub(super) fn parts(self) -> usize {
        if self == Self::Pairs { 2 } else { 1 }
    }
}

impl Outline {
    /// The number of the main body, which is that of the transforms.
    pub fn last(&self) -> usize {
        self.directions.len()
    }

    /// The bins that a real transform has, or 0.
    pub fn bins(&self) -> usize {
        let has_bins = self.visits.iter().any(|visit| visit.elements == Elements::Bins);
        if has_bins { self.len + 1 } else { 0 }
    }

    /// The twiddles for transforms with each of these lists of radices.
    pub fn twiddles(&self, orders: &[Vec<usize>]) -> Contents {
        let levels = |radices: &Vec<usize>| -> Vec<_> {
            (0..radices.len()).map(|n| [radices[..n].iter().product(), radices[n]]).collect()
        };
        Contents::Twiddles { bins: self.bins(), levels: orders.iter().flat_map(levels).collect() }
    }

    pub fn body<'k>(&self, expander: &Expander<'k>, n: usize) -> &'k Body {
        let kernel = expander.kernel;
        if n == self.last() { &kernel.main } else { &kernel.feeds[self.last() - 1 - n] }
    }

    /// The statements of a body that gives its result to a transform. That would undo any care for infinities, so a
    /// last product takes none.
    pub fn feed(&self, expander: &mut Expander, n: usize) -> String {
        let body = self.body(expander, n);
        let (number, result) = (body.results[0] as usize, &body.values[body.results[0] as usize]);
        if let (Instruction::Apply(Function::Mul), &[a, b]) =
            (&result.instruction, &result.operands[..])
            && [a, b].iter().all(|&n| body.values[n as usize].dtype.is_complex())
        {
            let product = format!("const $T v{number} = @plain_mul(v{a}, v{b});");
            let product = expander.expand(&product, &self.scope(body.width));
            expander.replaced.insert(number, product);
        }
        let statements = expander.all_statements(body);
        expander.replaced.clear();
        statements
    }

    /// Adds what the loop's text must know of body `n`, except for its statements.
    pub fn visit(&self, expander: &Expander, n: usize, scope: &Scope) -> Scope {
        let (Visit { elements, place, walk, is_short }, body) =
            (self.visits[n], self.body(expander, n));
        let is_inverse = |n: usize| self.directions.get(n) == Some(&Direction::Inverse);
        let mut scope = scope.clone();
        scope.width = body.width;
        scope
            .with("cols", COLS[n])
            .with("x", name(body.results[0]))
            .with("PARTS", elements.parts())
            .with("EXTRA", usize::from(elements == Elements::Bins))
            .with_flag("pairs", elements == Elements::Pairs)
            .with_flag("whole", place == Place::Whole)
            .with_flag("runs", place == Place::Runs)
            .with_flag("blocks", place == Place::Blocks)
            .with_flag("down", walk == Walk::Down)
            .with_flag("short", is_short)
            .with_flag("takes", n > 0)
            .with_flag("gives", n < self.last())
            .with_flag("wasinverse", n > 0 && is_inverse(n - 1))
            .with_flag("inverse", is_inverse(n))
    }

    pub fn scope(&self, width: usize) -> Scope {
        Scope::new(self.dtype, width)
            .with("LEN", self.len)
            .with_flag("folds", self.folds)
            .with_flag("paired", self.is_paired)
    }
}

/// The statements of a main body that folds, and those that must come before and after its turns.
pub(super) struct Folding {
    pub declare: String,
    pub begin: String,
    pub main: String,
    pub end: String,
}

impl Folding {
    /// Each fold has this many `states`, of which the loop's `slot` picks one.
    pub fn of(expander: &mut Expander, states: usize) -> Self {
        let [mut declare, mut begin, mut end] = [(); 3].map(|()| String::new());
        for mut fold in expander.part_folds() {
            fold.scope.width = expander.kernel.main.width;
            let operands = Vec::from_iter(fold.operands.iter().map(|&n| name(n))).join(", ");
            let scope = fold.scope.with("STATES", states).with("operands", operands);
            let mut text = |section: &str| expander.fragment(section, &scope) + "\n";
            declare += &text("declare_states");
            begin += &text("begin_states");
            end += &text("store_state");
            let step = text("add_to_state");
            expander.replaced.insert(fold.number, step);
        }
        let main = expander.all_statements(&expander.kernel.main);
        expander.replaced.clear();
        Self { declare, begin, main, end }
    }
}
