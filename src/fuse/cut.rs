//! Where fusion stops.

use super::lower::{Lowering, Map, Request};
use super::stage::{Draft, Stage};
use crate::device::Form;
use crate::ir::{Affine, Custom, Graph, Operation, Vertex, VertexKind};

pub(super) const POINTER_BYTES: usize = 8;

/// A value that is wanted at more indices, or by more kernels, is stored. This bounds the work of
/// planning, and the size of nested stencils.
pub(super) const MAX_REQUESTS: usize = 32;

/// The most instructions in one kernel, by the table's costs. Compilers slow down sharply beyond.
const MAX_COST: usize = 4000;

/// Argument bytes left for a skeleton's own parameters and scratch pointers, and for padding.
const SKELETON_BYTES: usize = 224;

/// OpenCL allows 255 arguments. Each pointer comes with an offset, so this keeps a kernel within that.
const MAX_ARGUMENT_BYTES: usize = 255 * (POINTER_BYTES + 4);

/// A long sum of scans or products is cut after this many, so that their temporaries take turns.
const MAX_LARGE_READS: usize = 4;

/// The cost of reading a value that a cache probably holds.
const LOAD_COST: usize = 4;

/// What is known of each vertex from below.
pub(super) struct Costs(Vec<Cost>);

#[derive(Clone, Copy, Default)]
struct Cost {
    own: usize,
    /// Of everything down to the leaves and the collective operations.
    subtree: usize,
    /// The longest chain of collective operations. Those of one level do not depend on each other.
    level: u32,
    /// Whether it reads no result of a collective operation but scalars.
    is_elementwise: bool,
}

impl Costs {
    pub fn of(graph: &Graph) -> Self {
        let (mut costs, mut everything) = (Vec::<Cost>::with_capacity(graph.vertices.len()), 0);
        for vertex in &graph.vertices {
            let below = || vertex.operands().iter().map(|&operand| costs[operand as usize]);
            let own = own_cost(graph, vertex);
            let collective =
                matches!(&vertex.kind, VertexKind::Compute(op, _) if op.is_collective());
            // A sum over operands counts shared subtrees twice, so it is capped by the whole.
            everything += own;
            let subtree =
                if collective { own } else { own + below().map(|c| c.subtree).sum::<usize>() };
            let level = below().map(|c| c.level).max().unwrap_or(0) + u32::from(collective);
            let is_elementwise =
                if collective { vertex.shape.rank == 0 } else { below().all(|c| c.is_elementwise) };
            costs.push(Cost { own, subtree: subtree.min(everything), level, is_elementwise });
        }
        Self(costs)
    }

    pub fn own(&self, vertex: u32) -> usize {
        self.0[vertex as usize].own
    }

    pub fn is_elementwise(&self, vertex: u32) -> bool {
        self.0[vertex as usize].is_elementwise
    }

    pub fn level(&self, vertex: u32) -> u32 {
        self.0[vertex as usize].level
    }
}

fn own_cost(graph: &Graph, vertex: &Vertex) -> usize {
    match &vertex.kind {
        VertexKind::Constant | VertexKind::Compute(Operation::View(_) | Operation::Flatten, _) => 0,
        VertexKind::Compute(Operation::Apply(function), _) => {
            let last = vertex.operands().last().expect("functions have operands");
            function.cost(graph.vertices[*last as usize].dtype).max(1)
        }
        VertexKind::Compute(Operation::Custom(_), _) => Custom::COST,
        VertexKind::Leaf { .. } | VertexKind::Compute(..) => LOAD_COST,
    }
}

/// The arguments of an address: its offset, and each stride that is not a class of its own.
pub(super) fn address_bytes(draft: &Draft, address: Affine) -> usize {
    let strides = address.steps.iter().filter(|step| step.unsigned_abs() > 1).count();
    (1 + strides) * draft.index.size()
}

/// The most argument bytes of one read, which may have to divide a position into a row and column.
fn worst_read(draft: &Draft) -> usize {
    POINTER_BYTES + 10 * draft.index.size()
}

/// The argument bytes, beside a pointer, that reading a vertex from memory through `map` would take.
pub(super) fn reserve(draft: &Draft, vertex: &Vertex, map: &Map) -> usize {
    let is_flatten =
        |vertex: &Vertex| matches!(vertex.kind, VertexKind::Compute(Operation::Flatten, _));
    let through = |layout: Affine| address_bytes(draft, layout.through(map.source));
    match vertex.kind {
        VertexKind::Constant => vertex.dtype.size().max(4),
        _ if map.flat => worst_read(draft),
        VertexKind::Leaf { steps, .. } => through(Affine::new(0, steps)),
        // A view is never stored, and what lies below it may have any strides.
        VertexKind::Compute(Operation::View(_), _)
            if !is_flatten(&draft.graph.vertices[vertex.slots[0] as usize]) =>
        {
            3 * draft.index.size()
        }
        VertexKind::Compute(Operation::View(_) | Operation::Flatten, _) => worst_read(draft),
        VertexKind::Compute(..) => through(Affine::dense(vertex.shape.extents())),
    }
}

pub(super) fn is_large_result(vertex: &Vertex) -> bool {
    matches!(&vertex.kind, VertexKind::Compute(operation, _) if operation.is_collective())
        && vertex.shape.len() >= 1 << 16
}

fn fits(draft: &Draft, stage: &Stage, bytes: usize) -> bool {
    let limit = draft.profile.argument_bytes.min(MAX_ARGUMENT_BYTES).saturating_sub(SKELETON_BYTES);
    stage.cost < MAX_COST && stage.bytes + bytes <= limit
}

/// Whether a stage can take on this many more reads of any kind.
pub(super) fn has_room(draft: &Draft, stage: &Stage, reads: usize) -> bool {
    fits(draft, stage, reads * worst_read(draft))
}

/// Whether one stage can expand its requests for a vertex.
fn can_expand(lowering: &Lowering, vertex: &Vertex, requests: &[Request], stage: usize) -> bool {
    let draft = &lowering.draft;
    let here = || requests.iter().filter(|request| request.site.stage == stage);
    if !matches!(vertex.kind, VertexKind::Compute(Operation::Apply(_) | Operation::Custom(_), _)) {
        return has_room(draft, &draft.stages[stage], 3 * here().count());
    }
    let bytes = |&operand: &u32| {
        let operand = lowering.vertex(operand);
        let is_fixed = operand.kind == VertexKind::Constant || operand.shape.rank == 0;
        let pointer = if operand.kind == VertexKind::Constant { 0 } else { POINTER_BYTES };
        let maps = here().take(if is_fixed { 1 } else { usize::MAX });
        pointer + maps.map(|request| reserve(draft, operand, &request.map)).sum::<usize>()
    };
    // One operation on leaves and scalars may use the slack, which saves a kernel of its own.
    let is_source =
        |&operand: &u32| !matches!(lowering.vertex(operand).kind, VertexKind::Compute(..));
    let needed: usize = vertex.operands().iter().map(bytes).sum();
    let slack = if vertex.operands().iter().all(is_source) { 0 } else { worst_read(draft) };
    let is_crowded = draft.stages[stage].large_reads >= MAX_LARGE_READS
        && vertex.operands().iter().any(|&operand| is_large_result(lowering.vertex(operand)));
    !is_crowded && fits(draft, &draft.stages[stage], needed + slack)
}

/// Why an elementwise vertex should go to a temporary, if it should.
pub(super) fn reason(
    lowering: &Lowering,
    id: u32,
    operation: &Operation,
    requests: &[Request],
) -> Option<&'static str> {
    let (draft, vertex) = (&lowering.draft, lowering.vertex(id));
    // A plain view hands each request on as it is, and storing a stretched one would be waste.
    let divides = requests.iter().any(|request| request.map.flat);
    let is_plain_view = matches!(operation, Operation::View(_)) && !divides;
    if is_plain_view || matches!(operation, Operation::Flatten | Operation::Position) {
        return None;
    }
    if requests.len() > MAX_REQUESTS {
        return Some("it is read at too many different indices");
    }
    if !requests.iter().all(|request| can_expand(lowering, vertex, requests, request.site.stage)) {
        return Some("the kernel is at its limit of arguments, operations or temporaries");
    }

    // All in the time of one instruction on one element. A kernel that waits for memory hides some
    // arithmetic, and a scalar is computed once for all of an item's lanes.
    let (hidden, pass, launch) = match draft.profile.form {
        Form::Gpu => (32.0, 32.0, 1e8),
        Form::Cpu => (12.0, 8.0, 1e6),
    };
    let len = vertex.shape.len() as f64;
    let work: f64 = requests.iter().map(|request| request.site.work).sum();
    let cost = lowering.costs.0[id as usize].subtree as f64 / if len == 1.0 { 4.0 } else { 1.0 };
    let again = (cost - hidden).max(0.0) * (work - len);
    let stored = launch + pass * len * (1 + requests.len()) as f64;
    (again > stored).then_some("computing it again at each use would cost more")
}
