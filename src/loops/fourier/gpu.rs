//! The loop for a GPU: butterflies in registers, and exchanges through local memory between their levels.

use super::banks::Padding;
use super::levels::{Level, Sharing};
use super::lines::{Folding, Lines, Outline};
use super::{TEMPLATES, butterfly};
use crate::codegen::{Config, Expander, Lanes, Scope, Style};
use crate::device::Profile;
use crate::ir::fourier::{Elements, Table};
use crate::kernel::Grid;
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
}

pub(super) fn schedule(profile: &Profile, lines: Lines, bodies: &mut [&mut Grid]) -> Schedule {
    let Lines { outline, count, abreast, sizes } = lines;
    let sharing = Sharing::choose(profile, &outline, abreast);
    let (launch, group) = (Launch::new(count.div_ceil(sharing.height), &sizes), sharing.group);
    let config = Exchanged { outline, sharing, local_bytes: local_bytes(profile) };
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
        self.points = self.points.max(rounds * (level.radix + 1));
        (outline.scope(1).with("HEIGHT", sharing.height).with("ROUNDS", rounds))
            .with("RADIX", level.radix)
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
        let chunks = (level.radix + usize::from(elements == Elements::Bins)).div_ceil(body.width);
        let copies = sharing.rounds(&level) * elements.parts();
        let is_long = body.cost() * copies * level.radix > UNROLLED_COST;
        let scope = self.scope(&level);
        let scope = (outline.visit(self.expander, n, &scope).with("CHUNKS", chunks))
            .with("UNROLL", if is_long { "1" } else { "" })
            .with("points", "visited");
        (scope, copies * chunks)
    }

    /// Moves the points through local memory, by the two `sections`.
    fn exchange(&mut self, levels: [Level; 2], pattern: [usize; 2], sections: [&str; 2]) {
        let Exchanged { outline, sharing, local_bytes } = self.config;
        let slot_bytes = sharing.slot_bytes(outline);
        let padding =
            Padding::choose(sharing, levels, pattern, [local_bytes / slot_bytes, slot_bytes]);
        let parts: &[&str] = if sharing.planes { &["re", "im"] } else { &[""] };
        for part in parts {
            for (level, section) in levels.iter().zip(sections) {
                // Only the very first writes need not wait for earlier reads.
                if self.slots > 0 || outline.folds {
                    self.text += "barrier(CLK_LOCAL_MEM_FENCE);\n";
                }
                self.slots = self.slots.max(sharing.height * padding.pitch + 1);
                let scope = (self.scope(level).with("part", part).with("PITCH", padding.pitch))
                    .with("BLOCK", padding.block)
                    .with("PAD", padding.pad);
                self.for_each_butterfly(section, &scope);
            }
        }
    }

    /// Turns points into bins, or bins into points.
    fn mirror(&mut self, level: Level, is_to_bins: bool) {
        let len = self.config.outline.len;
        self.exchange([level; 2], [len; 2], ["write_in_order", "read_opposite"]);
        let scope = self.scope(&level).with_flag("tobins", is_to_bins);
        self.for_each_butterfly("mirror", &scope);
    }

    fn transform(&mut self, n: usize) {
        let Exchanged { outline, sharing, .. } = self.config;
        let levels = sharing.levels(outline, n);
        if outline.visits[n].elements == Elements::Bins {
            self.mirror(levels[0], false);
        }
        if n == 0 && outline.twists {
            let scope = self.scope(&levels[0]);
            self.for_each_butterfly("twist", &scope);
        }
        // A transform has one twiddle fewer than it has points.
        let mut offset = outline.bins() + n % 2 * (outline.len - 1);
        for (at, &level) in levels.iter().enumerate() {
            if let Some(before) = at.checked_sub(1).map(|at| levels[at]) {
                self.exchange(
                    [before, level],
                    [before.done, level.done],
                    ["write_bins", "read_points"],
                );
            }
            let (scope, twiddles) = (self.scope(&level), level.done * (level.radix - 1));
            let scope = (scope.clone().with("OFFSET", offset))
                .with("butterfly", butterfly::define(self.expander, level.radix, &scope))
                .with_flag("factored", twiddles * outline.dtype.size() > CACHED_TWIDDLE_BYTES);
            self.for_each_butterfly("run_butterfly", &scope);
            offset += twiddles;
        }
        if outline.visits[n + 1].elements == Elements::Bins {
            self.mirror(levels[levels.len() - 1], true);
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
            let (scope, body) = (steps.visit(n).0, outline.body(steps.expander, n));
            let scope = scope.with("body", steps.expander.all_statements(body));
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
