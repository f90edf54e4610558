//! One pass from the outputs down, which turns each vertex into values of the kernels that need it.
//!
//! Users come before operands, so by a vertex's turn every request for it is known: which kernel
//! wants it, and at what index. That is what deciding on a temporary takes.

use super::cut::{self, Costs};
use super::grain::Grain;
use super::plan::{Slot, Temporary};
use super::stage::{Definition, Draft, Stage, ValueId, ValueIds};
use crate::device::Profile;
use crate::ir::{Affine, DType, Graph, Operation, Vertex, VertexKind};
use crate::shape::Shape;
use smallvec::{SmallVec, smallvec};

/// Computed indices that stand in for the loop's row and column.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Base {
    values: [ValueId; 2],
    /// Each value lies below its extent.
    extents: [usize; 2],
}

/// From a kernel's indices to a vertex's row and column.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Map {
    pub base: Option<Base>,
    pub source: [Affine; 2],
    /// Whether the column runs over all of a matrix's elements, in row-major order.
    pub flat: bool,
}

impl Map {
    pub const FIXED: Self = Self::to([Affine::ZERO; 2]);

    pub const fn to(source: [Affine; 2]) -> Self {
        Self { base: None, source, flat: false }
    }

    pub fn identity([rows, _]: [usize; 2]) -> Self {
        Self::to([if rows == 1 { Affine::ZERO } else { Affine::ROW }, Affine::COLUMN])
    }

    fn operands(&self) -> ValueIds {
        self.base.iter().flat_map(|base| base.values).collect()
    }
}

/// One body of one stage.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Site {
    pub stage: usize,
    /// 0 for the main body, then the feeds.
    pub body: u8,
    /// The length of the body's rows.
    pub cols: usize,
    /// How many times the body runs, in elements.
    pub work: f64,
}

impl Site {
    /// A body that runs once for each element of a grid.
    pub fn over(stage: usize, body: u8, [rows, cols]: [usize; 2]) -> Self {
        Self { stage, body, cols, work: rows as f64 * cols as f64 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub site: Site,
    pub map: Map,
    /// Reserved when the request is made, and defined in the vertex's turn.
    pub value: ValueId,
    /// The argument bytes set aside in its stage until then.
    pub reserve: usize,
}

pub(super) struct Lowering<'a> {
    pub draft: Draft<'a>,
    pub costs: Costs,
    pub grains: Vec<Grain>,
    requests: Vec<SmallVec<[Request; 1]>>,
    /// The latest stage of reductions for each level, shape and axis.
    pub passes: rustc_hash::FxHashMap<(u32, [usize; 2], crate::ir::Along), usize>,
}

pub(super) fn lower<'a>(graph: &'a Graph, profile: &'a Profile) -> Draft<'a> {
    let index = if graph.wide { DType::I64 } else { DType::I32 };
    let (values, stages, temporaries, kept) = Default::default();
    let mut lowering = Lowering {
        draft: Draft { graph, profile, index, values, stages, temporaries, kept },
        costs: Costs::of(graph),
        grains: Grain::of(graph),
        requests: vec![SmallVec::new(); graph.vertices.len()],
        passes: Default::default(),
    };
    lowering.outputs();
    for vertex in (0..graph.vertices.len() as u32).rev() {
        lowering.lower_vertex(vertex);
    }
    lowering.draft
}

impl<'a> Lowering<'a> {
    pub fn vertex(&self, id: u32) -> &'a Vertex {
        &self.draft.graph.vertices[id as usize]
    }

    pub fn new_stage(&mut self, extents: [usize; 2], reason: Option<&'static str>) -> usize {
        self.draft.stages.push(Stage::new(extents, reason));
        self.draft.stages.len() - 1
    }

    pub fn main_site(&self, stage: usize) -> Site {
        Site::over(stage, 0, self.draft.stages[stage].extents)
    }

    /// The first operand is the value.
    pub fn store(&mut self, site: Site, definition: Definition, mut operands: ValueIds) {
        let dtype = self.draft.values[operands[0] as usize].dtype.stored();
        operands[0] = self.draft.cast(operands[0], dtype);
        let store = self.draft.push(dtype, definition, operands);
        let stage = &mut self.draft.stages[site.stage];
        if site.body == 0 { &mut stage.stores } else { &mut stage.feed_stores }.push(store);
        stage.bytes += cut::POINTER_BYTES + 3 * self.draft.index.size();
    }

    /// The value of a vertex at a site, through a map. Equal requests share one value.
    pub fn request(&mut self, id: u32, site: Site, mut map: Map) -> ValueId {
        let vertex = self.vertex(id);
        if vertex.shape.rank == 0 || vertex.kind == VertexKind::Constant {
            map = Map::FIXED;
        } else if vertex.shape.rows == 1 {
            map.source[0] = Affine::ZERO;
        }
        // Looking only so far back keeps the pass linear; a missed twin is merely computed again.
        let mut recent = self.requests[id as usize].iter().rev().take(2 * cut::MAX_REQUESTS);
        if let Some(twin) = recent.find(|other| other.site == site && other.map == map) {
            return twin.value;
        }
        let value = self.draft.push(vertex.dtype, Definition::Alias, smallvec![]);
        let has_pointer =
            self.requests[id as usize].last().is_some_and(|last| last.site.stage == site.stage);
        let reserve = cut::reserve(&self.draft, vertex, &map);
        let pointer = if has_pointer { 0 } else { cut::POINTER_BYTES };
        let request = Request { site, map, value, reserve: reserve + pointer };
        self.requests[id as usize].push(request);
        self.draft.stages[site.stage].large_reads +=
            usize::from(!has_pointer && cut::is_large_result(vertex));
        match vertex.kind {
            VertexKind::Leaf { steps, .. } => {
                self.load(id, request, Slot::Leaf(id), Affine::new(0, steps))
            }
            VertexKind::Constant => {
                self.draft.stages[site.stage].bytes += reserve;
                self.define_stored(value, Definition::Constant(id), smallvec![]);
            }
            VertexKind::Compute(..) => self.draft.stages[site.stage].bytes += request.reserve,
        }
        value
    }

    pub fn define(&mut self, value: ValueId, definition: Definition, operands: ValueIds) {
        let value = &mut self.draft.values[value as usize];
        (value.definition, value.operands) = (definition, operands);
    }

    /// Defines a value that arrives in the type that it is stored as.
    fn define_stored(&mut self, value: ValueId, definition: Definition, operands: ValueIds) {
        let dtype = self.draft.values[value as usize].dtype;
        let stored = self.draft.push(dtype.stored(), definition, operands);
        let converted = self.draft.cast(stored, dtype);
        self.define(value, Definition::Alias, smallvec![converted]);
    }

    fn charge_address(&mut self, stage: usize, address: Affine) {
        self.draft.stages[stage].bytes += cut::address_bytes(&self.draft, address);
        self.draft.stages[stage].cost += 1;
    }

    /// An affine function of the map's base, as a value.
    pub fn index(&mut self, stage: usize, map: Map, address: Affine) -> ValueId {
        self.charge_address(stage, address);
        self.draft.push(self.draft.index, Definition::Index(address), map.operands())
    }

    /// Gives a flat map a true row and column, by a division unless the loop's rows are the matrix's.
    fn unflatten(&mut self, site: Site, map: Map, shape: Shape) -> Map {
        let (Affine { offset, steps }, cols) = (map.source[1], shape.cols as i64);
        if !map.flat {
            return map;
        }
        if map.base.is_none() && steps == [cols, 1] && offset % cols + site.cols as i64 <= cols {
            return Map::to([
                Affine::new(offset / cols, [1, 0]),
                Affine::new(offset % cols, [0, 1]),
            ]);
        }
        let position = self.index(site.stage, map, map.source[1]);
        self.draft.stages[site.stage].bytes += 4 * self.draft.index.size();
        let base =
            Base { values: self.draft.split(position, shape.cols), extents: shape.extents() };
        Map { base: Some(base), ..Map::to([Affine::ROW, Affine::COLUMN]) }
    }

    /// The address that a request reads, in a vertex whose elements lie at `layout`.
    fn address(
        &mut self,
        id: u32,
        Request { site, map, .. }: Request,
        layout: Affine,
    ) -> (Map, Affine) {
        let shape = self.vertex(id).shape;
        match layout.flat_step(shape.extents()) {
            Some(step) if map.flat => (map, Affine::new(0, [0, step]).through(map.source)),
            _ => {
                let map = self.unflatten(site, map, shape);
                (map, layout.through(map.source))
            }
        }
    }

    fn load(&mut self, id: u32, request: Request, slot: Slot, layout: Affine) {
        let (map, address) = self.address(id, request, layout);
        self.charge_address(request.site.stage, address);
        let buffer = self.draft.buffer_of(slot);
        let stage = &mut self.draft.stages[request.site.stage];
        if !stage.buffers.contains(&buffer) {
            stage.buffers.push(buffer);
            stage.bytes += cut::POINTER_BYTES;
        }
        let load = Definition::Load { slot, address, reach: map.base.map(|base| base.extents) };
        self.define_stored(request.value, load, map.operands());
    }

    fn lower_vertex(&mut self, id: u32) {
        let requests = std::mem::take(&mut self.requests[id as usize]);
        let VertexKind::Compute(operation, keep) = &self.vertex(id).kind else { return };
        if requests.is_empty() {
            return;
        }
        for request in &requests {
            self.draft.stages[request.site.stage].bytes -= request.reserve;
        }
        if operation.is_collective() {
            return self.lower_collective(id, operation, *keep, &requests);
        }
        if let Some(reason) = cut::reason(self, id, operation, &requests) {
            let stage = self.new_stage(self.vertex(id).shape.extents(), Some(reason));
            let (request, _) = self.materialize(id, stage, &requests);
            return self.expand(id, operation, request);
        }
        for &request in &requests {
            self.expand(id, operation, request);
        }
    }

    /// Has `stage` write the vertex to a temporary, which then serves the requests. Returns the
    /// stage's own request, still to be expanded.
    pub fn materialize(&mut self, id: u32, stage: usize, requests: &[Request]) -> (Request, Slot) {
        let Vertex { dtype, shape, .. } = *self.vertex(id);
        let slot = Temporary::add(&mut self.draft.temporaries, shape, dtype.size());
        let layout = Affine::dense(shape.extents());
        for &request in requests {
            self.load(id, request, slot, layout);
        }
        let value = self.draft.push(dtype, Definition::Alias, smallvec![]);
        let (site, map) = (self.main_site(stage), Map::identity(shape.extents()));
        self.store(site, Definition::Store(slot, layout), smallvec![value]);
        (Request { site, map, value, reserve: 0 }, slot)
    }

    /// As [`request`](Self::request), but from a dense copy that a kernel of its own makes.
    pub fn request_copy(&mut self, id: u32, site: Site, map: Map, reason: &'static str) -> ValueId {
        let vertex = self.vertex(id);
        let stage = self.new_stage(vertex.shape.extents(), Some(reason));
        let value = self.draft.push(vertex.dtype, Definition::Alias, smallvec![]);
        let (own, _) = self.materialize(id, stage, &[Request { site, map, value, reserve: 0 }]);
        let source = self.request(id, own.site, own.map);
        self.define(own.value, Definition::Alias, smallvec![source]);
        value
    }

    /// Defines a request's value from requests for the vertex's operands.
    fn expand(&mut self, id: u32, operation: &Operation, request: Request) {
        let (vertex, Request { site, map, value, .. }) = (self.vertex(id), request);
        self.draft.stages[site.stage].cost += self.costs.own(id);
        let same = match operation {
            Operation::Apply(function) => {
                let operands = self.request_all(vertex, site, map);
                return self.define(value, Definition::Apply(*function), operands);
            }
            Operation::Custom(custom) => {
                let operands = self.request_all(vertex, site, map);
                return self.define(value, Definition::Custom(custom.clone()), operands);
            }
            Operation::Position => {
                let (map, address) =
                    self.address(id, request, Affine::dense(vertex.shape.extents()));
                let position = self.index(site.stage, map, address);
                self.draft.cast(position, vertex.dtype)
            }
            Operation::View(window) => {
                // A stretched scalar, or a vector seen as a matrix, takes a flat position as it is.
                let steps = window.map(|coordinate| coordinate.flat_step(vertex.shape.extents()));
                let (map, window) = match steps {
                    [Some(a), Some(b)] if map.flat => {
                        let [row, column] = **window;
                        (map, [Affine::new(row.offset, [0, a]), Affine::new(column.offset, [0, b])])
                    }
                    _ => (self.unflatten(site, map, vertex.shape), **window),
                };
                let source = window.map(|coordinate| coordinate.through(map.source));
                self.request(vertex.operands()[0], site, Map { source, flat: false, ..map })
            }
            Operation::Flatten => {
                let flat = self.vertex(vertex.operands()[0]).shape.rows > 1;
                self.request(vertex.operands()[0], site, Map { flat, ..map })
            }
            Operation::Take { repeats } => {
                let map = self.unflatten(site, map, vertex.shape);
                let index = self.request(vertex.operands()[1], site, map);
                let index = self.draft.cast(index, self.draft.index);
                let shape = self.vertex(vertex.operands()[0]).shape;
                let (other, extents, source) = match shape.rank {
                    2 => (
                        self.index(site.stage, map, map.source[1]),
                        shape.extents(),
                        [Affine::ROW, Affine::COLUMN],
                    ),
                    _ => (index, [shape.cols, 1], [Affine::ZERO, Affine::ROW]),
                };
                // Shifting and joining read each element once, which never calls for a temporary.
                let work = if *repeats { site.work } else { site.work.min(shape.len() as f64) };
                let map =
                    Map { base: Some(Base { values: [index, other], extents }), ..Map::to(source) };
                self.request(vertex.operands()[0], Site { work, ..site }, map)
            }
            Operation::Reduce { .. } | Operation::Scan { .. } | Operation::Matmul => {
                unreachable!("collective operations anchor a stage")
            }
        };
        self.define(value, Definition::Alias, smallvec![same]);
    }

    pub fn request_all(&mut self, vertex: &Vertex, site: Site, map: Map) -> ValueIds {
        vertex.operands().iter().map(|&operand| self.request(operand, site, map)).collect()
    }
}
