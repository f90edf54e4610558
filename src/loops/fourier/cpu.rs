//! The loop for a CPU: each level of butterflies goes from one buffer in the cache to another.

use super::lines::Lines;
use super::outline::{Folding, Outline, Walk};
use super::{TEMPLATES, butterfly};
use crate::codegen::{Ahead, Argument, Config, Expander, Lanes, Scope, Style};
use crate::ir::fourier::{Elements, Table, lengths};
use crate::kernel::{CPU_WIDTH, Definition, Draft, Grid, Scratch, ScratchElement, cost};
use crate::loops::shared::sizes::{cpu_tasks, power_within};
use crate::loops::shared::{Launch, Schedule};

const LARGEST_RADIX: usize = 16;

/// Lines that lie side by side are taken together while they have this many bytes, within `HEIGHT_BYTES`.
const TILE_BYTES: usize = 128 << 10;

/// The least and the most bytes of one point of all those lines.
const HEIGHT_BYTES: [usize; 2] = [128, 512];

/// Vectors may reach this far past the end of a plane, with lanes that mean nothing.
const SPARE: usize = 32 * CPU_WIDTH;

/// What a load or a store of a register costs, and turning 8 x 8 of them, in instructions for each part.
const MOVE: f64 = 1.5;
const TRANSPOSE: f64 = 4.0;

/// A transform is about this many times the work of a light body.
const WORK: usize = 4;

#[derive(Debug)]
struct Buffered {
    outline: Outline,
    radices: Vec<usize>,
    /// The lines that interleave in the buffers. With 1, the lanes are neighbouring butterflies of a line.
    height: usize,
    /// The lanes of a register.
    lanes: usize,
}

pub(super) fn schedule(draft: &Draft, lines: Lines, bodies: &mut [&mut Grid]) -> Schedule {
    let (Lines { outline, count, abreast, mut sizes }, profile) = (lines, draft.profile);
    let real = outline.dtype.real();
    let lanes = if profile.has_wide_vectors { 64 } else { 32 } / real.size();
    let config = Buffered::choose(outline, lanes, [count, abreast]);
    bodies.iter_mut().for_each(|body| body.width = CPU_WIDTH);

    let (outline, main) = (&config.outline, &bodies[bodies.len() - 1]);
    let state_bytes = |&id: &u32| match draft.value(id).definition {
        Definition::PartFold(reducer, ..) => {
            reducer.state_bytes(draft.value(id).dtype, draft.index)
        }
        _ => 0,
    };
    let states = main.values.iter().map(state_bytes).sum::<usize>() * config.states() * CPU_WIDTH;
    let room = (SPARE + 4 * config.plane()) * real.size() + states;
    let tiles = count / abreast * abreast.div_ceil(config.height);
    let elements = bodies.iter().map(|body| body.len()).max().unwrap_or(0);
    let share = tiles.div_ceil(cpu_tasks(profile, elements.saturating_mul(WORK), main.batches()));
    sizes.extend([
        ("abreast", abreast),
        ("tiles", tiles),
        ("share", share),
        ("room", room / real.size()),
    ]);

    let (tasks, contents) =
        (tiles.div_ceil(share), outline.twiddles(std::slice::from_ref(&config.radices)));
    Schedule {
        table: Some(("twiddles", Table { dtype: real, contents })),
        scratch: vec![(
            Scratch { name: "work", element: ScratchElement::Plain(real) },
            tasks * room,
        )],
        stores_whole_rows: outline.visits[outline.last()].walk == Walk::Along,
        ..Schedule::new(config, 1, vec![Launch::new(tasks, &sizes)])
    }
}

impl Buffered {
    fn choose(outline: Outline, lanes: usize, [count, abreast]: [usize; 2]) -> Self {
        let (len, size) = (outline.len, outline.dtype.size());
        // All lanes of a vector share their twiddles, so the lines must fill it.
        let least = lanes.max(CPU_WIDTH);
        let heights = match outline.visits.iter().all(|visit| visit.walk == Walk::Along) {
            true if count < CPU_WIDTH => vec![1],
            true => vec![1, least],
            false => {
                let height =
                    power_within(TILE_BYTES / len).clamp(HEIGHT_BYTES[0], HEIGHT_BYTES[1]) / size;
                vec![height.min(abreast.next_power_of_two()).max(least)]
            }
        };
        let mut all = Vec::new();
        for falling in lengths::factorings(len, LARGEST_RADIX) {
            // Only the first radix has a different cost from the others.
            for first in 0..falling.len() {
                let mut radices = falling.clone();
                radices[..=first].rotate_right(1);
                let with = |&height| Self {
                    outline: outline.clone(),
                    radices: radices.clone(),
                    height,
                    lanes,
                };
                all.extend(heights.iter().map(with));
            }
        }
        all.into_iter().min_by(|a, b| a.time().total_cmp(&b.time())).expect("a length has factors")
    }

    /// The lanes of the level after transforms of `done` points. It runs over that many neighbours.
    fn width(&self, done: usize) -> usize {
        let neighbours = done * self.height;
        let vectors = |width: &usize| neighbours.div_ceil(*width);
        match neighbours {
            1 => CPU_WIDTH,
            _ => [4, 8, 16]
                .into_iter()
                .filter(|&width| width <= self.lanes)
                .min_by_key(vectors)
                .unwrap_or(4),
        }
    }

    /// A model of the instructions for each point.
    fn time(&self) -> f64 {
        let (len, size) = (self.outline.len, self.outline.dtype.size());
        let registers = if self.lanes * size > 64 { 28 } else { 12 };
        let (mut time, mut done) = (0.0, 1);
        for &radix in &self.radices {
            let (width, is_turned) = (self.width(done), done * self.height == 1);
            let neighbours = if is_turned { len / radix } else { done * self.height };
            let each = width.div_ceil(self.lanes);
            let spilled =
                (2 * radix * each).saturating_sub(registers) as f64 / (radix * each) as f64;
            let own = match (is_turned, done) {
                (true, _) => {
                    2.0 * TRANSPOSE * radix.next_multiple_of(CPU_WIDTH) as f64 / radix as f64
                }
                (_, 1) => 0.0,
                _ => 4.0 + MOVE,
            };
            let vectors = (neighbours.div_ceil(width) * each) as f64 / neighbours as f64;
            time += vectors * (butterfly::cost(radix) + own + MOVE * (4.0 + 4.0 * spilled));
            done *= radix;
        }
        if self.height > 1 {
            // Each body turns the lines, and that many of them fit less well in the nearest cache.
            let turns = 2 * self.outline.last() * self.line().div_ceil(self.lanes);
            time += turns as f64 * 2.0 * (TRANSPOSE + 2.0 * MOVE) / len as f64;
            time *= if 2 * len * self.height * size > 32 << 10 { 1.3 } else { 1.0 };
        }
        time
    }

    /// The room for one line in order. Lines that begin a page apart would share their places in the cache.
    fn line(&self) -> usize {
        let line = self.outline.len.max(self.outline.bins()).next_multiple_of(CPU_WIDTH);
        if line.is_multiple_of(256) { line + 16 } else { line }
    }

    /// The room for one part of all lines. Planes begin a quarter of a page apart, for the same reason.
    fn plane(&self) -> usize {
        let page = 4096 / self.outline.dtype.real().size();
        (self.height * self.line() + SPARE).next_multiple_of(page) + page / 4 + 16
    }

    /// Those of one fold. They fill whole cache lines, which keeps the next fold's aligned.
    fn states(&self) -> usize {
        let parts = self.outline.visits[self.outline.last()].elements.parts();
        (self.height * parts * self.line() / CPU_WIDTH).next_multiple_of(64 / CPU_WIDTH)
    }

    fn scope(&self, width: usize) -> Scope {
        let part = Argument::Word(self.outline.dtype.register().into());
        let entries = self.outline.twiddles(std::slice::from_ref(&self.radices)).len();
        (self.outline.scope(width).with_argument(part).with("HEIGHT", self.height))
            .with("LINE", self.line())
            .with("PLANE", self.plane())
            .with("SPARE", SPARE)
            .with("ENTRIES", entries)
            .with_flag("interleaved", self.height > 1)
    }

    /// Defines `transform`, which all transforms of the chain call. It is compiled once.
    fn define_transform(&self, expander: &mut Expander) {
        expander.define("transform", |expander| {
            let (mut text, mut done) = (String::new(), 1);
            for &radix in &self.radices {
                let scope = self.scope(self.width(done));
                let scope = (scope.clone().with("RADIX", radix).with("DONE", done))
                    .with("COUNT", self.outline.len / radix)
                    .with("OFFSET", self.outline.bins() + done - 1)
                    .with("butterfly", butterfly::define(expander, radix, &scope));
                let section = if done * self.height == 1 { "first_level" } else { "level" };
                text += &(expander.fragment(section, &scope) + "\n");
                text += &(expander.fragment("swap_buffers", &scope) + "\n");
                done *= radix;
            }
            let head = "RARE void transform(__global $S *now, __global $S *other, __global const $S *twiddles)";
            expander.expand(&format!("{head} {{\n  $levels\n}}"), &self.scope(1).with("levels", text))
        });
    }

    /// Runs these statements as body `n`.
    fn visit(&self, expander: &mut Expander, n: usize, statements: String, takes: bool) -> String {
        let (body, walk) = (self.outline.body(expander, n), self.outline.visits[n].walk);
        let prefetch = expander
            .prefetches(body, if walk == Walk::Along { Ahead::AlongRow } else { Ahead::Here });
        let scope =
            (self.outline.visit(expander, n, &self.scope(CPU_WIDTH)).with("body", statements))
                .with("prefetch", prefetch)
                .with_flag("takes", takes)
                .with_flag("cheap", body.cost() <= cost::CHEAP_BODY || expander.loads_briefly);
        expander.fragment(if walk == Walk::Along { "visit_lines" } else { "visit_points" }, &scope)
            + "\n"
    }

    fn transform(&self, expander: &mut Expander, n: usize) -> String {
        let (scope, mut sections) = (self.scope(CPU_WIDTH), Vec::new());
        let has_bins = |n: usize| self.outline.visits[n].elements == Elements::Bins;
        sections.extend(has_bins(n).then_some("from_bins"));
        sections.extend((n == 0 && self.outline.twists).then_some("twist"));
        sections.push("call_transform");
        sections.extend((self.radices.len() % 2 == 1).then_some("swap_buffers"));
        sections.extend(has_bins(n + 1).then_some("to_bins"));
        let scope = scope.with_flag("down", self.outline.visits[0].walk == Walk::Down);
        sections.into_iter().map(|section| expander.fragment(section, &scope) + "\n").collect()
    }
}

impl Config for Buffered {
    fn family(&self) -> &'static str {
        "fourier"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (last, mut steps) = (self.outline.last(), String::new());
        self.define_transform(expander);
        for n in 0..last {
            let statements = self.outline.feed(expander, n);
            steps += &self.visit(expander, n, statements, n > 0);
            steps += &self.transform(expander, n);
        }
        let Folding { declare, begin, main, end } = Folding::of(expander, self.states());
        steps += &self.visit(expander, last, main, true);
        let end = self.visit(expander, last, end, false);
        let scope = self.scope(CPU_WIDTH).with("declare", declare).with("begin", begin);
        expander.fragment("fourier_loop", &scope.with("steps", steps).with("end", end))
    }
}
