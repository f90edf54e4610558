//! The loop for a GPU: butterflies in registers, and exchanges through local memory between their levels.

use super::banks::Padding;
use super::levels::{Level, Sharing};
use super::lines::Lines;
use super::outline::{Folding, Outline};
use super::{TEMPLATES, butterfly};
use crate::codegen::{Config, Expander, Lanes, Scope, Style, name};
use crate::ir::fourier::{Elements, Table, root};
use crate::kernel::{Access, Body, Definition, Draft, Grid, Index, Instruction, Slot, Stride};
use crate::loops::shared::sizes::local_bytes;
use crate::loops::shared::{Launch, Schedule};

/// The lanes of a body. Their loads are in flight together, even if the body branches.
const MOST_LANES: usize = 8;

/// The most cost of a body's copies for all of an item's points. A longer one runs in a loop.
const UNROLLED_COST: usize = 2048;

/// A level with more twiddles than this would push them out of the cache. It loads a few, and multiplies those.
const CACHED_TWIDDLE_BYTES: usize = 8 << 10;

#[derive(Debug)]
struct Exchanged {
    outline: Outline,
    sharing: Sharing,
    local_bytes: usize,
    /// For each body, whether it loads real pairs at once, and whether it stores them so.
    in_pairs: Vec<[bool; 2]>,
}

/// Whether all packed rows that a body stores, or else loads, begin at even addresses.
fn are_aligned(draft: &Draft, body: &Grid, is_store: bool) -> bool {
    let is_aligned = |access: Access| {
        let (offset, address) = match draft.value(access.id).definition {
            Definition::Load { slot: Slot::Leaf { .. }, .. } if !draft.has_even_leaves => {
                return false;
            }
            Definition::Load { ref position, .. } => (0, position.affine),
            Definition::Store(Slot::Output(n), address) => (draft.outputs[n].misalignment, address),
            Definition::Store(_, address) => (0, address),
            _ => unreachable!("an access loads or stores"),
        };
        let rows = body.long_axes(&[&body.batch[..], &body.rows].concat());
        (address.offset + i64::from(offset)) % 2 == 0
            && rows.iter().all(|&n| address.steps[n] % 2 == 0)
    };
    body.accesses()
        .filter(|access| access.is_store == is_store && access.steps[1] == 1)
        .all(is_aligned)
}

pub(super) fn schedule(draft: &Draft, lines: Lines, bodies: &mut [&mut Grid]) -> Schedule {
    let (Lines { outline, count, abreast, sizes }, profile) = (lines, draft.profile);
    let sharing = Sharing::choose(profile, &outline, abreast);
    let (launch, group) = (Launch::new(count.div_ceil(sharing.height), &sizes), sharing.group);
    let in_pairs = outline.visits.iter().zip(&*bodies).map(|(visit, body)| {
        [false, true]
            .map(|is_store| visit.elements == Elements::Pairs && are_aligned(draft, body, is_store))
    });
    let in_pairs = in_pairs.collect();
    let config = Exchanged { outline, sharing, local_bytes: local_bytes(profile), in_pairs };
    for (n, body) in bodies.iter_mut().enumerate() {
        body.width = config.level_of_body(n).radix.next_power_of_two().min(MOST_LANES);
    }
    let Exchanged { outline, sharing, .. } = &config;
    let orders = [sharing.radices.clone(), sharing.radices.iter().rev().copied().collect()];
    let contents = outline.twiddles(&orders[..outline.last().min(2)]);
    let table = Some(("twiddles", Table { dtype: outline.dtype, contents }));
    Schedule { table, ..Schedule::new(config, group, vec![launch]) }
}

impl Exchanged {
    /// The one whose points the items hold when body `n` runs.
    fn level_of_body(&self, n: usize) -> Level {
        match n.checked_sub(1) {
            None => self.sharing.levels(&self.outline, 0)[0],
            Some(before) => self.sharing.levels(&self.outline, before).pop().expect("it has one"),
        }
    }
}

/// The loop's statements so far, and the room that they need.
struct Steps<'a, 'k> {
    config: &'a Exchanged,
    expander: &'a mut Expander<'k>,
    text: String,
    slots: usize,
    points: usize,
}

impl Steps<'_, '_> {
    fn scope(&mut self, level: &Level) -> Scope {
        let Exchanged { outline, sharing, .. } = self.config;
        let rounds = sharing.rounds(level);
        self.points = self.points.max(rounds * (level.radix + 2));
        (outline.scope(1).with("HEIGHT", sharing.height).with("ROUNDS", rounds))
            .with("RADIX", level.radix)
            .with("ROOM", level.radix + 2)
            .with("UPPER", level.radix / 2 + 1)
            .with("COUNT", level.count)
            .with("DONE", level.done)
            .with("UNROLL", "")
            .with("points", "held")
            .with_flag("abreast", level.is_down)
            .with_flag("planes", sharing.planes)
    }

    fn add(&mut self, section: &str, scope: &Scope) {
        self.text += &(self.expander.fragment(section, scope) + "\n");
    }

    fn for_each_butterfly(&mut self, section: &str, scope: &Scope) {
        self.add("each_butterfly", &scope.clone().with("inner", section));
    }

    /// The scope for body `n`, and the values that each item has of it.
    fn visit(&mut self, n: usize) -> (Scope, usize) {
        let (Exchanged { outline, sharing, .. }, level) =
            (self.config, self.config.level_of_body(n));
        let (body, elements) = (outline.body(self.expander, n), outline.visits[n].elements);
        let visits = match elements {
            Elements::Bins => 2 * (level.radix / 2 + 1).div_ceil(body.width),
            _ => elements.parts() * level.radix.div_ceil(body.width),
        };
        let copies = sharing.rounds(&level) * elements.parts() * level.radix;
        let is_long = body.cost() * copies > UNROLLED_COST;
        let scope = self.scope(&level);
        let scope = (outline.visit(self.expander, n, &scope).with("VISITS", visits))
            .with("GIVES", usize::from(n < outline.last()))
            .with_flag("bins", elements == Elements::Bins)
            .with("UNROLL", if is_long { "1" } else { "" })
            .with("points", "visited");
        let neighbours = self.move_in_pairs(body, self.config.in_pairs[n]);
        (scope.with("neighbours", neighbours), sharing.rounds(&level) * visits)
    }

    /// Replaces the loads and stores of a body's packed rows. Gives the declarations that those need.
    fn move_in_pairs(&mut self, body: &Body, [loads, stores]: [bool; 2]) -> String {
        let mut declarations = String::new();
        for (number, value) in body.values.iter().enumerate() {
            let (section, pointer, address, x) = match (&value.instruction, &value.operands[..]) {
                (Instruction::Load { pointer, address, .. }, []) if loads => {
                    ("load_part", pointer, address, 0)
                }
                (Instruction::Store { pointer, address, .. }, &[x]) if stores => {
                    ("store_part", pointer, address, x)
                }
                _ => continue,
            };
            if address.stride(Index::Column) == Some(Stride::Forward) && !value.dtype.is_complex() {
                let element = self.expander.element_at(*pointer, address, &[]);
                let scope =
                    Scope::new(value.dtype, body.width).with("n", number).with("x", name(x));
                declarations += &self.expander.expand("$T both$n[2];\n", &scope);
                let statement = self.expander.fragment(section, &scope.with("element", element));
                self.expander.replaced.insert(number, statement);
            }
        }
        declarations
    }

    /// Moves points through local memory. Each side has its level, its section, and its first point.
    fn exchange(&mut self, sides: [(Level, &str, usize); 2], pattern: [usize; 2]) {
        let Exchanged { outline, sharing, local_bytes, .. } = self.config;
        let (levels, slot_bytes) = (sides.map(|side| side.0), sharing.slot_bytes(outline));
        let padding =
            Padding::choose(sharing, levels, pattern, [local_bytes / slot_bytes, slot_bytes]);
        let parts: &[&str] = if sharing.planes { &["re", "im"] } else { &[""] };
        for part in parts {
            for ((level, section, first), step) in sides.iter().zip(["write_point", "read_point"]) {
                // Only the very first writes need not wait for earlier reads.
                if self.slots > 0 || outline.folds {
                    self.text += "barrier(CLK_LOCAL_MEM_FENCE);\n";
                }
                self.slots = self.slots.max(sharing.height * padding.pitch);
                let scope = (self.scope(level).with("part", part).with("PITCH", padding.pitch))
                    .with("BLOCK", padding.block)
                    .with("PAD", padding.pad)
                    .with("FIRST", first)
                    .with("move", step);
                self.for_each_butterfly(section, &scope);
            }
        }
    }

    /// Runs `to_bins` or `from_bins`.
    fn mirror(&mut self, level: &Level, section: &str) {
        let turns = (0..level.radix.div_ceil(2)).map(|q| root(q, 2 * level.radix));
        let turns = Vec::from_iter(turns.map(|z| format!("{{{:e}, {:e}}}", z.re, z.im))).join(", ");
        let scope = self.scope(level);
        let turns = self.expander.expand(&turns, &scope);
        self.for_each_butterfly(section, &scope.with("turns", turns));
    }

    fn transform(&mut self, n: usize) {
        let Exchanged { outline, sharing, .. } = self.config;
        let levels = sharing.levels(outline, n);
        if outline.visits[n].elements == Elements::Bins {
            let (level, len) = (levels[0], outline.len);
            self.mirror(&level, "from_bins");
            self.exchange(
                [(level, "move_opposites", 0), (level, "move_points", level.radix.div_ceil(2))],
                [len; 2],
            );
        }
        if n == 0 && outline.twists {
            let scope = self.scope(&levels[0]);
            self.for_each_butterfly("twist", &scope);
        }
        // A transform has one twiddle fewer than it has points.
        let mut offset = outline.bins() + n % 2 * (outline.len - 1);
        for (at, &level) in levels.iter().enumerate() {
            if let Some(before) = at.checked_sub(1).map(|at| levels[at]) {
                let sides = [(before, "write_results", 0), (level, "move_points", 0)];
                self.exchange(sides, [before.done, level.done]);
            }
            let (scope, twiddles) = (self.scope(&level), level.done * (level.radix - 1));
            let scope = (scope.clone().with("OFFSET", offset))
                .with("butterfly", butterfly::define(self.expander, level.radix, &scope))
                .with_flag("factored", twiddles * outline.dtype.size() > CACHED_TWIDDLE_BYTES);
            self.for_each_butterfly("run_butterfly", &scope);
            offset += twiddles;
        }
        if outline.visits[n + 1].elements == Elements::Bins {
            let (level, len) = (levels[levels.len() - 1], outline.len);
            self.exchange(
                [(level, "move_points", level.radix / 2), (level, "move_opposites", 0)],
                [len; 2],
            );
            self.mirror(&level, "to_bins");
        }
    }
}

impl Config for Exchanged {
    fn family(&self) -> &'static str {
        "fourier"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let outline = &self.outline;
        let mut steps = Steps { config: self, expander, text: String::new(), slots: 0, points: 0 };
        for n in 0..outline.last() {
            let scope = steps.visit(n).0.with("body", outline.feed(steps.expander, n));
            steps.add("visit_points", &scope);
            steps.transform(n);
        }
        let (scope, states) = steps.visit(outline.last());
        let Folding { declare, begin, main, end } = Folding::of(steps.expander, states);
        steps.add("visit_points", &scope.clone().with("body", main));

        let Steps { expander, text, slots, points, .. } = steps;
        let end = scope.with("body", end).with("points", "held").with_flag("takes", false);
        let end = expander.fragment("each_butterfly", &end.with("inner", "visit_butterfly"));
        let scope = (outline.scope(1).with("HEIGHT", self.sharing.height))
            .with("SLOTS", slots.max(1))
            .with("POINTS", points)
            .with_flag("planes", self.sharing.planes)
            .with("declare", declare + &begin)
            .with("steps", text)
            .with("end", end);
        expander.fragment("fourier_loop", &scope)
    }
}
