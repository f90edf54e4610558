//! The views of one buffer that expressions hold, found by where they lie.
//!
//! A few are kept in a list. A crowd is indexed, so that a write looks only at its neighbours. The
//! columns of a matrix all span nearly the same addresses, so a view with gaps is filed under its
//! address modulo its pitch, which for a column is the column's number.

use super::{Layout, Node, NodeRef, may_overlap};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};

/// The most readers in the list.
const FEW: usize = 32;

#[derive(Default)]
pub(super) struct Readers {
    recent: Vec<Reader>,
    /// By class, then by where they start and a number that tells twins apart.
    indexed: BTreeMap<Class, BTreeMap<(i64, u64), Reader>>,
    /// How many have been indexed in all, and at what such count the dead are next cleared out.
    count: u64,
    next_sweep: u64,
}

struct Reader {
    leaf: Weak<Node>,
}

impl Reader {
    /// The leaf, unless it was dropped or has moved to another buffer. Neither signs off here.
    fn live(&self) -> Option<NodeRef> {
        self.leaf.upgrade().filter(|node| node.leaf().moved.get().is_none())
    }
}

/// Views that are runs of addresses, `pitch` apart. With a pitch of 0 there is one run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    pitch: i64,
    /// No run ends further than this from its start.
    reach: i64,
}

impl Class {
    /// The narrowest that holds a layout.
    fn of(layout: &Layout) -> Self {
        let [low, high] = layout.span();
        let outer = layout.moving_axes().map(|(step, last)| (step.abs(), last)).max();
        match outer.map(|(pitch, last)| Self { pitch, reach: high - low - pitch * last }) {
            Some(runs) if runs.reach + 1 < runs.pitch => runs,
            _ => Self { pitch: 0, reach: high - low },
        }
    }

    /// Rounds the reach up to a power of two, so that classes are few.
    fn widened(self) -> Self {
        Self { reach: (self.reach as u64 + 1).next_power_of_two() as i64 - 1, ..self }
    }

    fn start(self, address: i64) -> i64 {
        if self.pitch == 0 { address } else { address.rem_euclid(self.pitch) }
    }

    /// Disjoint ranges that hold the start of every member that may meet `region`.
    fn starts_near(self, region: &Layout, members: usize) -> Vec<RangeInclusive<i64>> {
        let [low, high] = region.span();
        if self.pitch > 0 {
            let across = region.moving_axes().filter(|axis| axis.0 % self.pitch != 0);
            let reach: i64 = across.map(|(step, last)| step.abs() * last).sum();
            let (first, last) = (self.start(low) - self.reach, self.start(low) + reach);
            if last - first >= self.pitch {
                return vec![0..=self.pitch];
            }
            return [-self.pitch, 0, self.pitch].map(|turn| first + turn..=last + turn).into();
        }
        // Each run of the region is looked up, where that is less work than trying every member.
        let runs = Self::of(region);
        if runs.pitch <= self.reach + runs.reach || (high - low) / runs.pitch >= members as i64 {
            return vec![low - self.reach..=high];
        }
        let starts = (low..=high).step_by(runs.pitch as usize);
        starts.map(|start| start - self.reach..=start + runs.reach).collect()
    }
}

impl Readers {
    pub fn add(&mut self, leaf: &NodeRef) {
        if self.recent.len() == FEW {
            self.recent.retain(|reader| reader.leaf.strong_count() > 0);
            if self.recent.len() > FEW / 2 {
                self.index_recent();
            }
        }
        self.recent.push(Reader { leaf: Arc::downgrade(leaf) });
    }

    #[cold]
    fn index_recent(&mut self) {
        for reader in self.recent.drain(..) {
            let Some(layout) = reader.live().map(|leaf| leaf.layout()) else { continue };
            let class = Class::of(&layout).widened();
            let key = (class.start(layout.span()[0]), self.count);
            self.indexed.entry(class).or_default().insert(key, reader);
            self.count += 1;
        }
        // Sweeping only once the index has doubled keeps the cost for each reader constant.
        if self.count >= self.next_sweep {
            self.indexed.retain(|_, members| {
                members.retain(|_, reader| reader.live().is_some());
                !members.is_empty()
            });
            self.next_sweep =
                self.count + self.indexed.values().map(BTreeMap::len).sum::<usize>() as u64;
        }
    }

    pub fn all(&self) -> Vec<NodeRef> {
        let indexed = self.indexed.values().flat_map(BTreeMap::values);
        self.recent.iter().chain(indexed).filter_map(Reader::live).collect()
    }

    /// Calls `found` with each live leaf that may read an element of `region`.
    pub fn find(&mut self, region: &Layout, mut found: impl FnMut(NodeRef)) {
        let mut visit_if_live = |reader: &Reader| {
            let Some(leaf) = reader.live() else { return false };
            if may_overlap(&leaf.layout(), region) {
                found(leaf);
            }
            true
        };
        self.recent.retain(&mut visit_if_live);
        self.indexed.retain(|class, members| {
            for starts in class.starts_near(region, members.len()) {
                let near = members.range((*starts.start(), 0)..=(*starts.end(), u64::MAX));
                let dead = near.filter(|(_, reader)| !visit_if_live(reader)).map(|(key, _)| *key);
                for key in dead.collect::<Vec<_>>() {
                    members.remove(&key);
                }
            }
            !members.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Affine;
    use crate::shape::Shape;

    fn times_found(view: &Layout, region: &Layout, members: usize) -> usize {
        let class = Class::of(view).widened();
        let start = class.start(view.span()[0]);
        class.starts_near(region, members).iter().filter(|near| near.contains(&start)).count()
    }

    #[test]
    fn every_overlap_is_found_once() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut layout = || Layout {
            shape: Shape::known(&[random.usize(1..3), random.usize(1..6), random.usize(1..6)]),
            address: Affine::new(
                random.i64(200..260),
                &[
                    50 * random.i64(-1..2),
                    10 * random.i64(-2..3) + random.i64(0..9) / 8,
                    random.i64(-3..4),
                ],
            ),
        };
        for n in 0..200_000 {
            let (view, region) = (layout(), layout());
            let times = times_found(&view, &region, n % 8);
            assert!(
                times == 1 || times == 0 && !may_overlap(&view, &region),
                "{view:?} {region:?}"
            );
        }
    }

    #[test]
    fn other_columns_rows_and_elements_are_not_looked_at() {
        let line = |offset, len, step| Layout {
            shape: Shape::vector(len),
            address: Affine::new(offset, &[step]),
        };
        let (column, row) = (|j| line(j, 256, 64_000), |i: i64| line(i * 64_000, 64_000, 1));
        assert_eq!(times_found(&column(7), &column(8), 1000), 0);
        assert_eq!(times_found(&row(7), &row(9), 1000), 0);
        assert_eq!(times_found(&line(5 * 64_000 + 7, 1, 0), &column(8), 1000), 0);
    }
}
