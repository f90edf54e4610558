//! From trees to a flat graph, and the buffers and scalars that the graph leaves out.

mod exposure;
mod neighbours;

use super::assign::Indices;
use super::table::Table;
use crate::ir::{
    Check, DType, Graph, INLINE_VERTICES, Keep, Kind, Layout, Leaf, Node, NodeRef, Output,
    STORE_ALIGNMENT, Storage, Vertex, VertexKind, inline_steps,
};
use crate::loops::stencil::LEAST_ELEMENTS;
use crate::shape::Shape;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Holds what the cells of kept results contained, since another thread may replace that.
pub(super) type Held = elsa::FrozenVec<Box<NodeRef>>;

#[derive(Default)]
pub(super) struct Frozen<'a> {
    pub graph: Graph,
    /// One for each vertex.
    pub bound: SmallVec<[Bound<'a>; INLINE_VERTICES]>,
    /// Indices that are still to be checked, and their vertices. The innermost come first.
    unchecked: Vec<(&'a NodeRef, u32)>,
    /// The cells that wait for a result, by vertex.
    pub cells: SmallVec<[(u32, &'a NodeRef); 4]>,
    /// One for each node, operands first.
    visits: SmallVec<[Visit<'a>; INLINE_VERTICES]>,
    shared: Table<*const Node>,
    buffers: Table<*const Storage>,
    views: Table<(u32, i64, Shape, &'a [i64])>,
    /// The large leaves that are not the first in their buffer.
    large_views: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Bound<'a> {
    Nothing,
    Constant(&'a [u8; 16]),
    Memory(&'a Storage, i64),
}

struct Visit<'a> {
    node: &'a NodeRef,
    vertex: u32,
    /// The references to the node that this evaluation accounts for.
    uses: u32,
    /// The first `arity` are visits.
    operands: [u32; 4],
    arity: u8,
    /// Whether the node will outlive the evaluation.
    exposed: bool,
    /// For a leaf, whether it was read at its first address.
    in_place: bool,
}

struct Frame<'a> {
    node: &'a NodeRef,
    operands: &'a [NodeRef],
    /// Going down the deepest operand first keeps few values waiting when a kernel must be cut.
    deepest: usize,
    done: usize,
    visits: [u32; 4],
}

impl<'a> Frozen<'a> {
    /// Adds `value`, to be stored at `layout`, or at `indices` into it.
    pub fn add(
        &mut self,
        value: &'a NodeRef,
        layout: &Layout,
        indices: Option<&'a Indices>,
        held: &'a Held,
    ) {
        let vertex = self.walk(value, held);
        let may_repeat = indices.is_some_and(|indices| !indices.are_distinct);
        let indices = indices.map(|indices| self.walk(&indices.node, held));
        let (offset, steps) = (layout.address.offset, inline_steps(layout.steps()));
        let misalignment = offset.rem_euclid(STORE_ALIGNMENT as i64) as u8;
        self.graph.outputs.push(Output {
            vertex,
            shape: layout.shape,
            steps,
            misalignment,
            indices,
            may_repeat,
        });
        self.widen(layout.span()[1]);
    }

    /// Asks the kernels to watch the unchecked indices, whose order becomes that of the graph's checks.
    pub fn add_checks(&mut self) {
        self.unchecked.sort_by_key(|entry| entry.1);
        for &(node, vertex) in &self.unchecked {
            let Kind::Checked { len, .. } = node.kind else {
                unreachable!("it was found unchecked")
            };
            let last =
                len.checked_sub(1).map(|last| (last as i128).min(node.dtype.bounds()[1]) as u64);
            self.graph.checks.push(Check { vertex, last });
        }
    }

    pub fn unchecked(&self) -> Vec<&'a NodeRef> {
        self.unchecked.iter().map(|entry| entry.0).collect()
    }

    fn widen(&mut self, highest: i64) {
        self.graph.wide |= DType::index_for(highest.max(0) as usize) == DType::I64;
    }

    fn walk(&mut self, root: &'a NodeRef, held: &'a Held) -> u32 {
        let mut frames = SmallVec::<[Frame; 24]>::new();
        let mut finished = self.enter(root, held, &mut frames);
        while let Some(frame) = frames.last_mut() {
            if let Some(visit) = finished {
                frame.visits[frame.turn()] = visit;
                frame.done += 1;
            }
            finished = if frame.done < frame.operands.len() {
                self.enter(&frame.operands[frame.turn()], held, &mut frames)
            } else {
                let visit = self.visit(frame.node, frame.visits, frame.done);
                frames.truncate(frames.len() - 1);
                Some(visit)
            };
        }
        let visit = &mut self.visits[finished.expect("the root is visited last") as usize];
        visit.uses += 1;
        visit.vertex
    }

    /// A node's visit, or `None` if it got a frame because its operands must go first.
    #[inline(always)]
    fn enter(
        &mut self,
        node: &'a NodeRef,
        held: &'a Held,
        frames: &mut SmallVec<[Frame<'a>; 24]>,
    ) -> Option<u32> {
        if Arc::strong_count(node) > 1
            && let Some(visit) = self.shared.get(&Arc::as_ptr(node))
        {
            return Some(visit);
        }
        if node.depth == 0 {
            return Some(self.visit(node, [0; 4], 0));
        }
        frames.push(Frame::of(node, held));
        None
    }

    #[inline(always)]
    fn visit(&mut self, node: &'a NodeRef, operands: [u32; 4], arity: usize) -> u32 {
        let mut slots = [0; 4];
        for (slot, &operand) in slots.iter_mut().zip(&operands[..arity]) {
            let visit = &mut self.visits[operand as usize];
            // What a cell holds is referred to by the cell and by `Held`.
            visit.uses += 1 + u32::from(matches!(node.kind, Kind::Kept { .. }));
            *slot = visit.vertex;
        }
        self.widen(node.shape.len() as i64);
        let (arity, mut in_place) = (arity as u8, false);
        let vertex = match &node.kind {
            Kind::Leaf(leaf) => self.leaf(node, leaf, &mut in_place),
            Kind::Constant(bits) => {
                self.push(node, VertexKind::Constant, slots, 0, Bound::Constant(bits))
            }
            Kind::Compute(operation, _) => self.push(
                node,
                VertexKind::Compute(operation.clone(), Keep::No),
                slots,
                arity,
                Bound::Nothing,
            ),
            Kind::Kept { .. } => {
                if matches!(self.graph.vertices[slots[0] as usize].kind, VertexKind::Compute(..)) {
                    self.cells.push((slots[0], node));
                }
                slots[0]
            }
            Kind::Checked { passed, .. } => {
                if !passed.load(Ordering::Relaxed) {
                    self.unchecked.push((node, slots[0]));
                }
                slots[0]
            }
            Kind::Invalid(_) => {
                unreachable!("an invalid node is only ever a root, and roots are checked")
            }
        };
        let number = self.visits.len() as u32;
        self.visits.push(Visit {
            node,
            vertex,
            uses: 0,
            operands,
            arity,
            exposed: false,
            in_place,
        });
        if Arc::strong_count(node) > 1 {
            self.shared.insert(Arc::as_ptr(node), number);
        }
        number
    }

    #[inline(always)]
    fn push(
        &mut self,
        node: &Node,
        kind: VertexKind,
        slots: [u32; 4],
        arity: u8,
        bound: Bound<'a>,
    ) -> u32 {
        self.graph.vertices.push(Vertex {
            dtype: node.dtype,
            shape: node.shape,
            kind,
            slots,
            arity,
        });
        self.bound.push(bound);
        (self.bound.len() - 1) as u32
    }

    /// Leaves for the same elements become one vertex.
    fn leaf(&mut self, node: &Node, leaf: &'a Leaf, in_place: &mut bool) -> u32 {
        let moved = leaf.moved.get();
        *in_place = moved.is_none();
        let Leaf { storage, offset, steps, .. } = moved.map_or(leaf, |copy| copy.leaf());
        let new = self.bound.len() as u32;
        let buffer = self.buffers.get_or_insert(Arc::as_ptr(storage), new);
        let vertex = self.views.get_or_insert((buffer, *offset, node.shape, steps), new);
        if vertex == new {
            // Only a large buffer has large addresses.
            if DType::index_for(storage.buffer.len()) == DType::I64 {
                self.widen(moved.map_or(node, |copy| copy).layout().span()[1]);
            }
            self.large_views += usize::from(buffer != new && node.shape.len() >= LEAST_ELEMENTS);
            let kind = VertexKind::Leaf { buffer, steps: inline_steps(steps) };
            self.push(node, kind, [0; 4], 0, Bound::Memory(storage, *offset));
        }
        vertex
    }
}

impl<'a> Frame<'a> {
    /// The operand that is next.
    fn turn(&self) -> usize {
        if self.done == 0 {
            self.deepest
        } else {
            self.done - usize::from(self.done <= self.deepest)
        }
    }

    #[inline(always)]
    fn of(node: &'a NodeRef, held: &'a Held) -> Self {
        let operands = match &node.kind {
            Kind::Kept { value, .. } => {
                std::slice::from_ref(held.push_get(Box::new(value.lock().clone())))
            }
            _ => node.operands(),
        };
        let deepest = (0..operands.len()).rev().max_by_key(|&n| operands[n].depth).unwrap_or(0);
        Self { node, operands, deepest, done: 0, visits: [0; 4] }
    }
}
