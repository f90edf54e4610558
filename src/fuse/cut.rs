//! Where fusion stops.

use super::below::{Cost, is_large_result};
use super::grain::long_axes;
use super::lookup::Lookup;
use super::stage::{Request, Stage};
use crate::device::Form;
use crate::ir::{Graph, Operation, Vertex, VertexKind};
use crate::kernel::POINTER_BYTES;
use crate::kernel::cost::{self, Overheads};
use crate::shape::{AxisSet, Shape};
use rustc_hash::FxHashMap;

/// A value that is wanted at more indices, or by more kernels, is stored. This bounds the work of
/// planning, and the size of nested stencils.
pub(super) const MAX_REQUESTS: usize = 32;

/// The most reads that one reduction may add by being written out.
const MAX_REPEATED_READS: usize = 48;

/// A long sum of scans or matrix products is cut after this many, so that their temporaries take turns.
const MAX_LARGE_READS: usize = 4;

/// Decides what one kernel can take on.
pub(super) struct Cuts<'a> {
    graph: &'a Graph,
    form: Form,
    index_bytes: usize,
    /// The argument bytes that a kernel's bodies may take.
    budget: usize,
    costs: Vec<Cost>,
    /// The most elements that a leaf or an output has.
    pub largest_array: usize,
    /// The reductions and scans that run along each set of axes of each shape.
    folds: FxHashMap<(Shape, AxisSet), Vec<u32>>,
}

fn fold_key(graph: &Graph, vertex: &Vertex) -> Option<(Shape, AxisSet)> {
    vertex.folded_axes().map(|axes| (graph.vertices[vertex.slots[0] as usize].shape, axes))
}

pub(super) fn first_in_each_stage(requests: &[Request]) -> impl Iterator<Item = &Request> {
    let is_first = |&(n, request): &(usize, &Request)| {
        requests[..n].iter().all(|other| other.site.stage != request.site.stage)
    };
    requests.iter().enumerate().filter(is_first).map(|entry| entry.1)
}

impl<'a> Cuts<'a> {
    pub fn new(graph: &'a Graph, form: Form, index_bytes: usize, budget: usize) -> Self {
        let leaves = graph.vertices.iter().filter(|x| matches!(x.kind, VertexKind::Leaf { .. }));
        let shapes = leaves.map(|leaf| leaf.shape).chain(graph.outputs.iter().map(|x| x.shape));
        let largest_array = shapes.map(|shape| shape.len()).max().unwrap_or(0);
        let costs = Cost::of_each(graph, largest_array);
        let mut folds = FxHashMap::<_, Vec<_>>::default();
        for (id, vertex) in (0..).zip(&graph.vertices) {
            fold_key(graph, vertex)
                .into_iter()
                .for_each(|key| folds.entry(key).or_default().push(id));
        }
        Self { graph, form, index_bytes, budget, costs, largest_array, folds }
    }

    /// The first few reductions and scans that run along the same rows as this one, which may be among them.
    pub fn folds_like(&self, id: u32) -> &[u32] {
        let all = fold_key(self.graph, self.vertex(id)).map_or(&[][..], |key| &self.folds[&key]);
        &all[..all.len().min(MAX_REQUESTS)]
    }

    pub fn cost(&self, vertex: u32) -> Cost {
        self.costs[vertex as usize]
    }

    fn vertex(&self, id: u32) -> &'a Vertex {
        &self.graph.vertices[id as usize]
    }

    /// About the most argument bytes of one read, which may have to divide a position into indices.
    fn worst_read(&self) -> usize {
        POINTER_BYTES + 10 * self.index_bytes
    }

    /// The argument bytes to set aside, beside a pointer, in case a vertex is read from memory.
    pub fn reserve(&self, vertex: &Vertex, lookup: &Lookup) -> usize {
        let is_flatten =
            |id| matches!(self.vertex(id).kind, VertexKind::Compute(Operation::Flatten, _));
        // An offset, and a stride for each axis but the packed one.
        let dense = long_axes(&vertex.shape.lens()).count().max(1) * self.index_bytes;
        match vertex.kind {
            VertexKind::Constant => vertex.dtype.size(),
            _ if lookup.is_flat() => self.worst_read(),
            // A view is never stored, and what lies below it may have any strides.
            VertexKind::Compute(Operation::View(_), _) if !is_flatten(vertex.slots[0]) => {
                dense + 2 * self.index_bytes
            }
            VertexKind::Compute(Operation::View(_) | Operation::Flatten, _) => self.worst_read(),
            VertexKind::Leaf { .. } | VertexKind::Compute(..) => dense,
        }
    }

    fn fits(&self, stage: &Stage, bytes: usize) -> bool {
        stage.cost < cost::KERNEL_LIMIT
            && stage.arguments.bytes + stage.reserved + bytes <= self.budget
    }

    /// Whether a stage can take on this many more reads of any kind.
    pub fn can_read(&self, stage: &Stage, reads: usize) -> bool {
        self.fits(stage, reads * self.worst_read())
    }

    /// Whether a stage can compute a value of this many `reads` several `times`, at this `cost` in all.
    pub fn can_repeat(&self, stage: &Stage, times: usize, reads: usize, cost: usize) -> bool {
        let reads = times * reads;
        times <= MAX_REQUESTS
            && reads <= MAX_REPEATED_READS
            && stage.cost + cost + reads * cost::load_code(self.form) < cost::KERNEL_LIMIT
            && self.fits(stage, 2 * self.worst_read() + reads * 4 * self.index_bytes)
    }

    /// Whether a stage can compute a vertex for each of its requests.
    fn can_expand<'r>(
        &self,
        vertex: &Vertex,
        stage: &Stage,
        requests: impl Iterator<Item = &'r Request> + Clone,
    ) -> bool {
        if !matches!(
            vertex.kind,
            VertexKind::Compute(Operation::Apply(_) | Operation::Custom(_), _)
        ) {
            return self.can_read(stage, 3 * requests.count());
        }
        let operands = || vertex.operands().iter().map(|&operand| self.vertex(operand));
        let bytes = |operand: &Vertex| {
            let is_constant = operand.kind == VertexKind::Constant;
            let reads = requests.clone().take(if is_constant || operand.shape.rank() == 0 {
                1
            } else {
                usize::MAX
            });
            let pointer = if is_constant { 0 } else { POINTER_BYTES };
            pointer + reads.map(|request| self.reserve(operand, &request.lookup)).sum::<usize>()
        };
        // One operation on leaves and scalars may use the slack, which saves a kernel of its own.
        let is_last = operands().all(|operand| !matches!(operand.kind, VertexKind::Compute(..)));
        let slack = if is_last { 0 } else { self.worst_read() };
        let is_crowded = stage.large_reads >= MAX_LARGE_READS && operands().any(is_large_result);
        !is_crowded && self.fits(stage, operands().map(bytes).sum::<usize>() + slack)
    }

    /// Why an elementwise vertex should go to a temporary, if it should. `cost` is that of computing it
    /// again, or `None` if its readers compute each element once however often they use it.
    pub fn reason(
        &self,
        id: u32,
        operation: &Operation,
        requests: &[Request],
        stages: &[Stage],
        cost: Option<usize>,
    ) -> Option<&'static str> {
        // A plain view hands each request on as it is, and storing a broadcast would be waste.
        let divides = requests.iter().any(|request| request.lookup.is_flat());
        let is_plain_view = matches!(operation, Operation::View(_)) && !divides;
        if is_plain_view
            || matches!(operation, Operation::Flatten | Operation::Position | Operation::Filled)
        {
            return None;
        }
        if self.cost(id).varying.in_any_loop() {
            return None;
        }
        if requests.len() > MAX_REQUESTS {
            return Some("it is read at too many different indices");
        }
        if self.vertex(id).dtype.size() < self.cost(id).product_bytes
            && requests.iter().all(|request| request.site.feed.is_some())
        {
            return Some(
                "it is narrower than the product that it is made from, which must be stored",
            );
        }
        let fits_in = |stage: usize| {
            let own = requests.iter().filter(|request| request.site.stage == stage);
            self.can_expand(self.vertex(id), &stages[stage], own)
        };
        if !requests.iter().all(|request| fits_in(request.site.stage)) {
            return Some("the kernel is at its limit of arguments, operations or temporaries");
        }
        cost.is_some_and(|cost| self.is_cheaper_stored(id, cost, requests))
            .then_some("computing it again at each use would cost more")
    }

    /// Whether a temporary takes less time than computing a vertex for each request, at this `cost`.
    pub fn is_cheaper_stored(&self, id: u32, cost: usize, requests: &[Request]) -> bool {
        let Overheads { hidden, pass, launch, .. } = Overheads::of(self.form);
        let len = self.vertex(id).shape.len() as f64;
        let work: f64 = requests.iter().map(|request| request.site.work).sum();
        // A scalar is computed once for all of an item's lanes.
        let cost = cost as f64 / if len == 1.0 { 4.0 } else { 1.0 };
        // A kernel that mostly reads broadcasts has little memory to wait for.
        let busiest = requests.iter().map(|request| request.site.work).fold(1.0, f64::max);
        let hidden = hidden * busiest.min(self.largest_array as f64);
        // Reads at nearby offsets find each other's lines in the cache, so each kernel makes one pass.
        let kernels = first_in_each_stage(requests).count() as f64;
        let reading_again =
            pass * len * (kernels - 1.0) * f64::from(self.cost(id).arrays.count_ones());
        let computing_again = (cost - cost::RELOAD as f64).max(0.0) * (work - len) - hidden;
        computing_again.max(0.0) + reading_again > launch + pass * len * (1.0 + kernels)
    }
}
