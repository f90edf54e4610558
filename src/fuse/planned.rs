//! From a stage to a planned kernel: its kernel, its launches, and the memory that it touches.

use super::stage::{Anchor, Stage};
use crate::codegen::{self, Config};
use crate::device::Form;
use crate::ir::fourier::Table;
use crate::ir::{Affine, Layout};
use crate::kernel::{
    Binding, Definition, Dialect, Draft, Grid, Kernel, POINTER_BYTES, Parameter, Scratch,
    ScratchElement, Signature, Slot,
};
use crate::loops::shared::{Launch, sizes};
use crate::loops::{map, reduce, stencil};
use crate::shape::Shape;
use std::sync::Arc;

pub(crate) struct Planned {
    pub kernel: Kernel,
    pub config: Box<dyn Config>,
    /// One for each of the kernel's parameters, in their declared order.
    pub bindings: Vec<Binding>,
    pub launches: Vec<Launch>,
    /// Why its result goes to a temporary, if it does.
    pub reason: Option<&'static str>,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    /// Those of the graph's checks that it makes.
    pub watched: Vec<usize>,
    /// All that it loads and stores, in debug builds only.
    pub touches: Vec<Touch>,
}

pub(crate) struct Temporary {
    pub bytes: u64,
    pub is_board: bool,
    /// The last kernel that touches it.
    pub last_use: usize,
}

/// A kernel's reads from one leaf. Addresses are relative to the leaf's offset.
pub(crate) struct Read {
    pub leaf: u32,
    pub footprint: Layout,
    /// The loop, if any, in which each element is read by the work-item that writes the same index,
    /// and before that.
    pub in_step: Option<u8>,
}

/// A kernel's writes to one output. Addresses are relative to the output's offset.
pub(crate) struct Write {
    pub output: usize,
    pub footprint: Layout,
    /// Which of the kernel's loops indexes the footprint. None does a scatter's.
    pub in_step: Option<u8>,
}

/// Elements of a slot that a kernel loads or stores. Addresses are relative to the slot's offset.
pub(crate) struct Touch {
    pub slot: Slot,
    pub footprint: Layout,
    pub element_bytes: usize,
}

impl Temporary {
    pub(super) fn add(list: &mut Vec<Self>, bytes: u64, is_board: bool) -> Slot {
        list.push(Self { bytes, is_board, last_use: 0 });
        Slot::Temporary(list.len() - 1)
    }
}

pub(super) fn add_table(list: &mut Vec<Arc<Table>>, table: Arc<Table>) -> Slot {
    list.push(table);
    Slot::Table(list.len() - 1)
}

impl Planned {
    pub(super) fn new(
        draft: &Draft,
        stage: Stage,
        temporaries: &mut Vec<Temporary>,
        tables: &mut Vec<Arc<Table>>,
    ) -> Self {
        let (mut main, contents) = (stage.main.grid(draft), stage.contents());
        let mut feeds: Vec<_> = stage.feeds.iter().map(|feed| feed.grid(draft)).collect();
        let mut schedule = match stage.anchor {
            Anchor::None | Anchor::Plain => map::schedule(draft, &mut main),
            Anchor::Rows => stage
                .rows
                .expect("it holds rows")
                .schedule(draft, stage.held, &mut main, &mut feeds),
            Anchor::Reduce { folded, reducers } => {
                reduce::schedule(draft, folded, reducers, &mut main, &mut feeds[0])
            }
            Anchor::Tiles(parts) => {
                stencil::schedule(draft, contents, parts, &mut main, &mut feeds)
            }
            Anchor::Transforms(chain) => chain.schedule(draft, &mut main, &mut feeds),
            Anchor::Job(job) => job.schedule(draft, &mut main, &mut feeds),
        };

        let (mut signature, dialect) = (Signature::new(draft.index), Dialect::of(draft.profile));
        let feed_bodies = feeds.iter().map(|feed| signature.body(draft, feed)).collect();
        let (main_body, batches) = (signature.body(draft, &main), main.batches());
        if dialect.form == Form::Cpu {
            let streams = |body| sizes::streams(draft.profile, &schedule, body);
            signature
                .add(Parameter::Stream, Binding::Stream(feeds.iter().chain([&main]).any(streams)));
        }
        for &(scratch, bytes) in &schedule.scratch {
            add_scratch(&mut signature, temporaries, scratch, bytes, batches);
        }
        if let Some((name, table)) = schedule.table {
            let pointer = Scratch { name, element: ScratchElement::Plain(table.dtype) };
            signature
                .add(Parameter::Scratch(pointer), Binding::Memory(add_table(tables, table.into())));
        }
        for launch in schedule.launches.iter_mut().filter(|_| batches > 1) {
            launch.sizes.push(("batch_groups", launch.groups));
            launch.groups *= batches;
        }
        let mut fixed = Vec::new();
        for launch in &mut schedule.launches {
            fixed = launch.sizes.extract_if(.., |size| schedule.fixed.contains(&size.0)).collect();
        }
        let kernel = Kernel {
            fixed,
            dialect,
            index: draft.index,
            group: schedule.group,
            parameters: signature.parameters,
            sizes: schedule.launches[0].sizes.iter().map(|size| size.0).collect(),
            is_batched: batches > 1,
            main: main_body,
            feeds: feed_bodies,
            folds: schedule.folds,
        };
        let bindings =
            kernel.declared().map(|number| signature.bindings[number as usize]).collect();
        let (config, launches, reason) = (schedule.config, schedule.launches, stage.reason);
        let (reads, writes, watched, touches) = Default::default();
        let mut planned =
            Self { kernel, config, bindings, launches, reason, reads, writes, watched, touches };
        planned.add_footprints(draft, &main, 0);
        for (feed, body) in feeds.iter().zip(&stage.feeds) {
            planned.add_footprints(draft, feed, u8::from(!body.is_folded_in_step));
        }
        planned
    }

    /// Adds those of the loop with this number. Only a kernel that writes outputs can overlap them.
    fn add_footprints(&mut self, draft: &Draft, body: &Grid, number: u8) {
        let in_step = |address| (Layout { shape: Shape::known(&body.dims), address }, Some(number));
        for &id in &body.values {
            let (slot, (footprint, in_step)) = match draft.value(id).definition {
                Definition::Load { slot, reach: Some(ref reach), .. } => (slot, (**reach, None)),
                Definition::Load { slot, ref position, .. } => (slot, in_step(position.affine)),
                Definition::Store(slot, address) => (slot, in_step(address)),
                // One item stores what the others of its row may have yet to load.
                Definition::RowStore(slot, address) => (slot, (in_step(address).0, None)),
                Definition::Scatter(slot @ Slot::Output(output), _) => {
                    let output = &draft.outputs[output];
                    let address = Affine::new(0, &output.steps);
                    (slot, (Layout { shape: output.shape, address }, None))
                }
                Definition::Watch(check) => {
                    self.watched.push(check);
                    continue;
                }
                _ => continue,
            };
            match slot {
                Slot::Leaf { vertex, .. } if self.reason.is_none() => {
                    self.reads.push(Read { leaf: vertex, footprint, in_step });
                }
                Slot::Output(output) => self.writes.push(Write { output, footprint, in_step }),
                _ => {}
            }
            if cfg!(debug_assertions) {
                self.touches.push(Touch {
                    slot,
                    footprint,
                    element_bytes: draft.value(id).dtype.size(),
                });
            }
        }
    }

    /// Its family and configuration.
    pub fn name(&self) -> String {
        format!("{} {:?}", self.config.family(), self.config)
    }

    pub fn source(&self) -> String {
        codegen::source(&self.kernel, &*self.config)
    }

    /// With the most padding that the struct of values can have.
    pub fn argument_bytes(&self) -> usize {
        self.kernel.parameter_sizes().map(|size| size.unwrap_or(POINTER_BYTES)).sum::<usize>() + 32
    }

    /// The temporaries that it reads or writes.
    pub fn temporaries(&self) -> impl Iterator<Item = usize> {
        self.bindings.iter().filter_map(|binding| match binding {
            Binding::Memory(Slot::Temporary(temporary)) => Some(*temporary),
            _ => None,
        })
    }
}

/// `bytes` are those of each batch.
fn add_scratch(
    signature: &mut Signature,
    temporaries: &mut Vec<Temporary>,
    scratch: Scratch,
    bytes: usize,
    batches: usize,
) {
    let is_board = scratch.element == ScratchElement::Board;
    let slot =
        (bytes > 0).then(|| Temporary::add(temporaries, bytes as u64 * batches as u64, is_board));
    signature.add(Parameter::Scratch(scratch), slot.map_or(Binding::Null, Binding::Memory));
    if is_board {
        signature.add(Parameter::Epoch, slot.map_or(Binding::Number(0), Binding::Epoch));
    }
    if batches > 1 {
        signature.add(Parameter::Pitch(scratch), Binding::Number(bytes as u128));
    }
}
