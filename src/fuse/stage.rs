//! A stage is a kernel in the making.

use super::lookup::Lookup;
use crate::ir::{DType, Reducer};
use crate::kernel::{Draft, Grid, Signature, ValueId, ValueIds};
use crate::loops::fourier::Chain;
use crate::loops::rows::{Held, Rows};
use crate::loops::shared::Job;
use crate::loops::stencil::{Contents, Parts};
use crate::shape::{AxisSet, Dims};

pub(super) struct Stage {
    /// Computes and stores the results.
    pub main: StageBody,
    /// Compute the operands of the anchor.
    pub feeds: Vec<StageBody>,
    pub anchor: Anchor,
    /// Why it writes temporaries; `None` if it writes outputs.
    pub reason: Option<&'static str>,
    /// That of what it stores; see `Cost::level`. Those that write outputs have the highest.
    pub level: u32,
    /// Whether it only stores reductions, all of that level.
    pub is_pass: bool,
    /// The code of its instructions so far; see `cost::KERNEL_LIMIT`.
    pub cost: usize,
    /// Counts its arguments so far.
    pub arguments: Signature,
    /// The argument bytes set aside for the values that are not yet lowered.
    pub reserved: usize,
    /// How its rows stay on chip, if it folds them and uses them again.
    pub rows: Option<Rows>,
    pub held: Held,
    /// Whether a stencil's loop cannot take over its reductions: it holds rows for other folds, or has
    /// transposed operands.
    pub needs_own_loop: bool,
    /// The element type of each tile.
    pub tiles: Vec<DType>,
    /// The large results of collective operations that it reads, which all exist at once.
    pub large_reads: usize,
    /// The computed vertices that it has requested.
    pub requested: Vec<u32>,
}

#[derive(Default)]
pub(super) struct StageBody {
    pub dims: Dims,
    /// What a feed hands to its loop.
    pub operands: ValueIds,
    pub stores: Vec<ValueId>,
    /// Both as in `Feed`.
    pub is_folded_in_step: bool,
    pub is_partial: bool,
}

/// The collective operation that decides a stage's loop. The rest is computed around it.
pub(super) enum Anchor {
    None,
    /// None may come, since the main body needs an elementwise loop.
    Plain,
    /// The main body reduces or scans its own rows. So may feeds, which hand it longer ones.
    Rows,
    /// Any number of reductions of the first feed. Any others hand it rows or fill its tiles.
    Reduce {
        folded: AxisSet,
        reducers: Vec<(Reducer, DType)>,
    },
    /// The feeds fill tiles, which are read at nearby offsets. The main body may fold its results.
    Tiles(Option<Parts>),
    /// Fourier transforms, each between two bodies. The last feed comes first, and the main body last.
    Transforms(Chain),
    Job(Box<dyn Job>),
}

/// One body of one stage.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Site {
    pub stage: usize,
    /// `None` for the main body.
    pub feed: Option<u8>,
    /// How many times the body runs, in elements.
    pub work: f64,
}

/// A body's wish for the value of a vertex.
#[derive(Clone)]
pub(super) struct Request {
    pub site: Site,
    pub lookup: Lookup,
    /// Reserved when the request is made, and defined in the vertex's turn.
    pub value: ValueId,
    /// The argument bytes set aside in its stage until then.
    pub reserve: usize,
}

/// A check of the values `indices`, which is made wherever the value `carrier` is computed.
pub(super) struct Watch {
    pub check: usize,
    pub indices: ValueId,
    pub carrier: ValueId,
}

impl StageBody {
    pub fn over(dims: Dims) -> Self {
        Self { dims, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    pub fn grid(&self, draft: &Draft) -> Grid {
        Grid::new(draft, self.dims, self.operands.iter().chain(&self.stores).copied().collect())
    }
}

impl Stage {
    pub fn new(dims: Dims, index: DType) -> Self {
        let (feeds, cost, reserved, rows, held, tiles, large_reads) = Default::default();
        let (main, arguments) = (StageBody::over(dims), Signature::new(index));
        Self {
            main,
            feeds,
            anchor: Anchor::None,
            reason: None,
            level: u32::MAX,
            is_pass: false,
            cost,
            arguments,
            reserved,
            rows,
            held,
            needs_own_loop: false,
            tiles,
            large_reads,
            requested: Vec::new(),
        }
    }

    pub fn body(&self, feed: Option<u8>) -> &StageBody {
        feed.map_or(&self.main, |n| &self.feeds[usize::from(n)])
    }

    pub fn body_mut(&mut self, feed: Option<u8>) -> &mut StageBody {
        feed.map_or(&mut self.main, |n| &mut self.feeds[usize::from(n)])
    }

    /// Takes the reductions out of a stage that has some, in exchange for another anchor. Gives their axes,
    /// and each one's operands.
    pub fn take_reductions(&mut self, anchor: Anchor) -> (AxisSet, Vec<(Reducer, ValueIds)>) {
        let Anchor::Reduce { folded, reducers } = std::mem::replace(&mut self.anchor, anchor)
        else {
            unreachable!("the stage reduces")
        };
        let mut operands = std::mem::take(&mut self.feeds[0].operands).into_iter();
        let take = |(reducer, _): (Reducer, DType)| {
            (reducer, operands.by_ref().take(reducer.operands()).collect())
        };
        (folded, reducers.into_iter().map(take).collect())
    }

    /// The body that runs first, where each feed serves those before it.
    pub fn last_feed(&self) -> Option<u8> {
        self.feeds.len().checked_sub(1).map(|feed| feed as u8)
    }

    /// The body that a stencil's loop would have as its main one.
    pub fn stencil_body(&self) -> Option<u8> {
        matches!(self.anchor, Anchor::Reduce { .. }).then_some(0)
    }

    pub fn contents(&self) -> Contents {
        let elements = self.tiles.iter().map(|dtype| dtype.size()).sum();
        Contents { elements, states: self.held.states }
    }

    /// Itself, or plain loops if it was set aside for a reduction that went elsewhere.
    pub fn settled(self, index: DType) -> Vec<Self> {
        let plain = |main: StageBody| Self { main, ..Self::new(Dims::new(), index) };
        let mut stages = match &self.anchor {
            Anchor::Reduce { reducers, .. } if reducers.is_empty() => {
                self.feeds.into_iter().chain([self.main]).map(plain).collect()
            }
            _ => vec![self],
        };
        stages.retain(|stage| !stage.main.stores.is_empty());
        stages
    }
}
