//! Finding the leaves that are one large array at nearby offsets, as in a stencil.
//!
//! A graph leaves offsets out, so that one plan serves them all. To share a tile, the planner must know
//! how far apart these lie.

use super::{Bound, Frozen};
use crate::ir::{Neighbour, Vertex, VertexKind};
use crate::loops::stencil::{LEAST_ELEMENTS, LEAST_LOADS, Reach};

impl Frozen<'_> {
    pub(super) fn find_neighbours(&mut self) {
        let vertices = &self.graph.vertices;
        let is_large = |vertex: &Vertex| vertex.shape.len() >= LEAST_ELEMENTS;
        let leaves =
            (0..).zip(vertices).zip(&self.bound).filter_map(|((id, vertex), bound)| {
                match (&vertex.kind, bound) {
                    (VertexKind::Leaf { steps, .. }, &Bound::Memory(_, offset))
                        if is_large(vertex) =>
                    {
                        Some((id, vertex, offset, Reach::of(&vertex.shape.lens(), steps)?))
                    }
                    _ => None,
                }
            });
        // Looking only so far back keeps this linear.
        let mut groups = Vec::<(i64, Vec<Neighbour>)>::new();
        for (leaf, vertex, offset, reach) in leaves {
            let is_near = |(first, group): &&mut (i64, Vec<Neighbour>)| {
                vertices[group[0].leaf as usize] == *vertex && reach.shift(offset - first).is_some()
            };
            match groups.iter_mut().rev().take(16).find(is_near) {
                Some((first, group)) => {
                    group.push(Neighbour { leaf, first: group[0].leaf, distance: offset - *first });
                }
                None => groups.push((offset, vec![Neighbour { leaf, first: leaf, distance: 0 }])),
            }
        }
        let stencils = groups.into_iter().filter(|group| group.1.len() >= LEAST_LOADS);
        self.graph.neighbours = stencils.flat_map(|group| group.1).collect();
        self.graph.neighbours.sort_unstable_by_key(|neighbour| neighbour.leaf);
    }
}
