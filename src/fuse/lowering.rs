//! The state of the one pass over a graph: requests for vertices, and the values that answer them.
//!
//! Users come before operands, so by a vertex's turn every request for it is known: which kernel
//! wants it, and at what index. That is what deciding on a temporary takes.

use super::below::is_large_result;
use super::cut::{self, Cuts};
use super::grain::{Grain, long_axes};
use super::lookup::{Linear, Lookup};
use super::planned::Temporary;
use super::stage::{Request, Site, Stage, StageBody, Watch};
use crate::device::Profile;
use crate::ir::fourier::Table;
use crate::ir::{Affine, DType, Function, Graph, Layout, Vertex, VertexKind, reciprocal};
use crate::kernel::{Definition, Draft, POINTER_BYTES, Slot, ValueId, ValueIds, cost};
use crate::shape::{AxisSet, Dims, PerAxis, Shape};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;
use std::sync::Arc;

pub(super) struct Lowering<'a> {
    pub graph: &'a Graph,
    pub cuts: Cuts<'a>,
    pub grains: Vec<Grain>,
    pub draft: Draft<'a>,
    pub stages: Vec<Stage>,
    pub temporaries: Vec<Temporary>,
    pub tables: Vec<Arc<Table>>,
    /// Vertices whose results are to be remembered, and where each will lie.
    pub kept: Vec<(u32, Slot)>,
    /// The latest stage of reductions for each level, shape and set of axes.
    pub passes: FxHashMap<(u32, Dims, AxisSet), usize>,
    /// By the vertex of a loop's end, its results and their requests.
    pub loop_results: FxHashMap<u32, Vec<(u32, Vec<Request>)>>,
    /// The value of each loop's step and states, by their vertices.
    pub loop_values: FxHashMap<u32, ValueId>,
    pub watches: Vec<Watch>,
    requests: Vec<SmallVec<[Request; 1]>>,
    /// What each computed index lies below.
    bounds: FxHashMap<ValueId, usize>,
}

impl<'a> Lowering<'a> {
    /// `budget` is the argument bytes that a kernel's bodies may take.
    pub fn new(graph: &'a Graph, profile: &'a Profile, budget: usize) -> Self {
        let index = if graph.wide { DType::I64 } else { DType::I32 };
        let (stages, temporaries, kept, passes, bounds, loop_results, loop_values) =
            Default::default();
        Self {
            graph,
            cuts: Cuts::new(graph, profile.form, index.size(), budget),
            grains: Grain::of_each(graph),
            draft: Draft {
                profile,
                outputs: &graph.outputs,
                has_even_leaves: graph.has_even_leaves,
                index,
                values: Vec::new(),
            },
            stages,
            temporaries,
            kept,
            passes,
            bounds,
            loop_results,
            loop_values,
            tables: Vec::new(),
            watches: Vec::new(),
            requests: vec![SmallVec::new(); graph.vertices.len()],
        }
    }

    pub fn vertex(&self, id: u32) -> &'a Vertex {
        &self.graph.vertices[id as usize]
    }

    pub fn dims(&self, id: u32) -> Dims {
        self.vertex(id).shape.lens()
    }

    pub fn body_of(&self, request: &Request) -> &StageBody {
        self.stages[request.site.stage].body(request.site.feed)
    }

    /// A stage that writes outputs.
    pub fn new_stage(&mut self, dims: Dims) -> usize {
        self.stages.push(Stage::new(dims, self.draft.index));
        self.stages.len() - 1
    }

    /// A stage that writes a temporary, of a vertex or of a step towards it.
    pub fn stage_for_vertex(&mut self, id: u32, dims: Dims, reason: &'static str) -> usize {
        let stage = self.new_stage(dims);
        (self.stages[stage].reason, self.stages[stage].level) =
            (Some(reason), self.cuts.cost(id).level);
        stage
    }

    /// A body that runs once for each of its elements.
    pub fn site(&self, stage: usize, feed: Option<u8>) -> Site {
        Site { stage, feed, work: self.stages[stage].body(feed).len() as f64 }
    }

    /// A new value of a stage.
    pub fn push(
        &mut self,
        stage: usize,
        dtype: DType,
        definition: Definition,
        operands: ValueIds,
    ) -> ValueId {
        let value = self.draft.push(dtype, definition, operands);
        self.stages[stage].arguments.count(self.draft.value(value));
        value
    }

    /// Gives a requested value its definition, which must need no arguments.
    pub fn define(&mut self, value: ValueId, definition: Definition, operands: ValueIds) {
        let value = &mut self.draft.values[value as usize];
        (value.definition, value.operands) = (definition, operands);
    }

    /// Defines a value that arrives in the type that it is stored as.
    fn define_stored(&mut self, request: &Request, definition: Definition, operands: ValueIds) {
        let dtype = self.draft.value(request.value).dtype;
        let stored = self.push(request.site.stage, dtype.stored(), definition, operands);
        let converted = self.draft.cast(stored, dtype);
        self.define(request.value, Definition::Alias, smallvec![converted]);
    }

    /// The first operand is the value.
    pub fn store(&mut self, site: Site, definition: Definition, mut operands: ValueIds) {
        let dtype = self.draft.value(operands[0]).dtype.stored();
        operands[0] = self.draft.cast(operands[0], dtype);
        let store = self.push(site.stage, dtype, definition, operands);
        self.stages[site.stage].body_mut(site.feed).stores.push(store);
    }

    /// An index as a value.
    pub fn index(&mut self, stage: usize, index: Linear) -> ValueId {
        let (position, operands) = index.into_parts();
        self.stages[stage].cost += cost::PLAIN;
        self.push(stage, self.draft.index, Definition::Index(position), operands)
    }

    /// The value of a vertex at a site. Equal requests share one value.
    pub fn request(&mut self, id: u32, site: Site, lookup: &Lookup) -> ValueId {
        let vertex = self.vertex(id);
        let lookup = match vertex.shape.rank() == 0 || vertex.kind == VertexKind::Constant {
            true => Lookup::Anywhere,
            false => lookup.clone().simplified(&vertex.shape.lens()),
        };
        // Looking only so far back keeps the pass linear; a missed twin is merely computed again.
        let earlier = &self.requests[id as usize];
        let mut recent = earlier.iter().rev().take(2 * cut::MAX_REQUESTS);
        if let Some(twin) = recent.find(|other| other.site == site && other.lookup == lookup) {
            return twin.value;
        }
        let has_pointer = earlier.last().is_some_and(|last| last.site.stage == site.stage);
        let value = self.draft.push(vertex.dtype, Definition::Alias, smallvec![]);
        let mut request = Request { site, lookup, value, reserve: 0 };
        match &vertex.kind {
            VertexKind::Leaf { buffer, steps } => {
                let slot = Slot::Leaf { vertex: id, buffer: *buffer };
                self.load(id, &request, slot, Affine::new(0, steps));
            }
            VertexKind::Constant => {
                self.define_stored(&request, Definition::Constant(id), smallvec![])
            }
            VertexKind::Compute(..) => {
                let pointer = if has_pointer { 0 } else { POINTER_BYTES };
                request.reserve = pointer + self.cuts.reserve(vertex, &request.lookup);
                let stage = &mut self.stages[site.stage];
                stage.reserved += request.reserve;
                stage.requested.push(id);
                stage.large_reads += usize::from(!has_pointer && is_large_result(vertex));
            }
        }
        self.requests[id as usize].push(request);
        value
    }

    pub fn request_operands(&mut self, id: u32, site: Site, lookup: &Lookup) -> ValueIds {
        self.vertex(id)
            .operands()
            .iter()
            .map(|&operand| self.request(operand, site, lookup))
            .collect()
    }

    /// All requests for a vertex whose turn has come.
    pub fn take_requests(&mut self, id: u32) -> SmallVec<[Request; 1]> {
        let requests = std::mem::take(&mut self.requests[id as usize]);
        for request in &requests {
            self.stages[request.site.stage].reserved -= request.reserve;
        }
        requests
    }

    /// Hands the requests that one body still waits for to another. Each is a stage and a feed.
    pub fn move_requests(&mut self, from: (usize, Option<u8>), to: (usize, Option<u8>)) {
        for id in self.stages[from.0].requested.clone() {
            let is_moved = |request: &&mut Request| (request.site.stage, request.site.feed) == from;
            for Request { site, reserve, .. } in
                self.requests[id as usize].iter_mut().filter(is_moved)
            {
                (site.stage, site.feed) = to;
                self.stages[from.0].reserved -= *reserve;
                self.stages[to.0].reserved += *reserve;
            }
        }
    }

    /// Indices into a vertex at which each of `functions` has the value that the request wants. Axes
    /// that all of them run through evenly share one index, which saves dividing a flat position.
    pub fn indices(&mut self, id: u32, request: &Request, functions: &[Affine]) -> Rc<[Linear]> {
        let position = match &request.lookup {
            Lookup::Anywhere => return Rc::default(),
            Lookup::Indices(indices) => return indices.clone(),
            Lookup::Flat(position) => (**position).clone(),
        };
        // The innermost axis of each run, and the run's length.
        let (dims, mut axes, mut lens) = (self.dims(id), PerAxis::<usize>::new(), Dims::new());
        for axis in long_axes(&dims) {
            let goes_on = |&outer: &usize| {
                functions
                    .iter()
                    .all(|f| f.steps[outer] == f.steps[axis].wrapping_mul(dims[axis] as i64))
            };
            let len =
                if axes.last().is_some_and(goes_on) { axes.pop().and(lens.pop()) } else { None };
            axes.push(axis);
            lens.push(len.unwrap_or(1) * dims[axis]);
        }
        let mut indices = vec![Linear::default(); dims.len()];
        for (axis, index) in axes.into_iter().zip(self.split(request.site, position, &lens)) {
            indices[axis] = index;
        }
        indices.into()
    }

    /// The index along each of `lens`, from a row-major position.
    fn split(&mut self, site: Site, position: Linear, lens: &[usize]) -> Vec<Linear> {
        if lens.len() <= 1 {
            return vec![position];
        }
        let body = self.stages[site.stage].body(site.feed);
        if let Some(indices) = position.split_without_division(lens, &body.dims) {
            return indices.into_iter().map(Linear::from).collect();
        }
        let (stage, index) = (site.stage, self.draft.index);
        let (mut rest, mut indices) = (self.index(stage, position), Vec::new());
        for inner in 1..lens.len() {
            let unit: usize = lens[inner..].iter().product();
            let [factor, shift] = reciprocal(unit, index)
                .map(|bits| self.push(stage, index, Definition::Number(bits), smallvec![]));
            let divide = Definition::Apply(Function::Quotient);
            let quotient = self.push(stage, index, divide, smallvec![rest, factor, shift]);
            let terms = smallvec![(quotient, -(unit as i64)), (rest, 1)];
            rest = self.index(stage, Linear { affine: Affine::ZERO, terms });
            indices.push(self.computed(quotient, lens[inner - 1]));
        }
        indices.push(self.computed(rest, lens[lens.len() - 1]));
        indices
    }

    /// Answers a request from memory, where the vertex's elements lie at `address`.
    pub fn load(&mut self, id: u32, request: &Request, slot: Slot, address: Affine) {
        let indices = self.indices(id, request, &[address]);
        self.load_from(request, &indices, slot, Layout { shape: self.vertex(id).shape, address });
    }

    /// Answers a request from these indices into `all` of a slot.
    pub fn load_from(&mut self, request: &Request, indices: &[Linear], slot: Slot, all: Layout) {
        let position = Linear::through(&all.address, indices);
        let is_computed = !position.terms.is_empty();
        let reach = is_computed.then(|| self.reach(request.site, &position).unwrap_or(all).into());
        let (position, operands) = position.into_parts();
        self.stages[request.site.stage].cost += cost::load_code(self.draft.profile.form);
        self.define_stored(request, Definition::Load { slot, position, reach }, operands);
    }

    /// A computed index that lies below `len`.
    pub fn computed(&mut self, index: ValueId, len: usize) -> Linear {
        self.bounds.insert(index, len);
        Linear { affine: Affine::ZERO, terms: smallvec![(index, 1)] }
    }

    /// What a computed index lies below.
    pub fn bound(&self, index: ValueId) -> usize {
        self.bounds[&index]
    }

    /// Every address that a position may have, unless that takes more axes than a layout has.
    fn reach(&self, site: Site, position: &Linear) -> Option<Layout> {
        let dims = self.stages[site.stage].body(site.feed).dims;
        let moving = dims.into_iter().zip(position.affine.steps).filter(|axis| axis.1 != 0);
        let computed = position.terms.iter().map(|(index, step)| (self.bound(*index), *step));
        let (lens, steps): (Vec<_>, Vec<_>) = moving.chain(computed).unzip();
        let shape = Shape::new(&lens).ok()?;
        Some(Layout { shape, address: Affine::new(position.affine.offset, &steps) })
    }

    /// Has `stage` write the vertex to a temporary, which then serves the requests. Returns the
    /// stage's own request, still to be answered.
    pub fn materialize(&mut self, id: u32, stage: usize, requests: &[Request]) -> (Request, Slot) {
        let dims = self.dims(id);
        let (own, slot) = self.store_temporary(stage, self.vertex(id).dtype, &dims);
        for request in requests {
            self.load(id, request, slot, Affine::dense(&dims));
        }
        (own, slot)
    }

    /// Has `stage` write a new temporary. Returns the request for what it stores, still to be answered.
    pub fn store_temporary(
        &mut self,
        stage: usize,
        dtype: DType,
        dims: &[usize],
    ) -> (Request, Slot) {
        let bytes = dims.iter().product::<usize>() as u64 * dtype.size() as u64;
        let slot = Temporary::add(&mut self.temporaries, bytes, false);
        let (site, value) =
            (self.site(stage, None), self.draft.push(dtype, Definition::Alias, smallvec![]));
        self.store(site, Definition::Store(slot, Affine::dense(dims)), smallvec![value]);
        (Request { site, lookup: Lookup::identity(dims.len()), value, reserve: 0 }, slot)
    }

    /// As [`request`](Self::request), but from a dense copy that a kernel of its own makes.
    pub fn request_copy(
        &mut self,
        id: u32,
        site: Site,
        lookup: &Lookup,
        reason: &'static str,
    ) -> ValueId {
        let stage = self.stage_for_vertex(id, self.dims(id), reason);
        let value = self.draft.push(self.vertex(id).dtype, Definition::Alias, smallvec![]);
        let request = Request { site, lookup: lookup.clone(), value, reserve: 0 };
        let (own, _) = self.materialize(id, stage, &[request]);
        let source = self.request(id, own.site, &own.lookup);
        self.define(own.value, Definition::Alias, smallvec![source]);
        value
    }
}
