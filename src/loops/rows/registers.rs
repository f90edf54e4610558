//! The text for rows that a GPU holds in registers. `kernels/rows/gpu.cl` has a sketch.

use super::TEMPLATES;
use super::passes::{Fold, folds};
use crate::codegen::{Argument, Config, Expander, Lanes, PartFold, Scope, Style, name};
use crate::ir::Function;
use crate::kernel::{Body, Instruction};
use crate::loops::shared::sizes::WARP;

/// The sizes that give the columns of each feed, of which there are no more.
pub(crate) const FEED_COLS: [&str; 3] = ["cols0", "cols1", "cols2"];

/// Whether a group can make these random values together.
pub(super) fn is_shared(function: Function) -> bool {
    matches!(function, Function::Uniform | Function::Normal)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Registers {
    /// `None` if it is an argument.
    pub span: Option<usize>,
    pub lanes: usize,
    pub is_down: bool,
    /// Whether a group makes its random values together, and deals them out through the tile.
    pub shares_draws: bool,
}

/// The local memory that a kernel's bodies need.
#[derive(Default)]
struct Memory {
    declarations: String,
    arrays: usize,
    /// Of the widest element in the tile.
    tile_bytes: usize,
}

impl Registers {
    /// From one member's item to the next one's, and the slots that each team has to spare in the tile.
    fn stride_and_spare(&self, group: usize) -> [usize; 2] {
        if self.is_down { [group / self.span.unwrap_or(1), 1] } else { [1, 0] }
    }

    fn sized(&self, expander: &Expander, scope: Scope) -> Scope {
        let [stride, spare] = self.stride_and_spare(expander.kernel.group);
        let scope = scope.with("SHARE", self.lanes | 1).with("LANES", self.lanes);
        scope.with("STRIDE", stride).with("SPARE", spare).with_flag("down", self.is_down)
    }

    fn write_folds(&self, expander: &mut Expander, body: &Body, memory: &mut Memory) {
        for fold @ Fold { number, is_scan, .. } in folds(body) {
            let own = Scope::new(body.values[number].dtype, body.width).with("n", number);
            let state = self
                .sized(expander, fold.state_scope(expander))
                .with("m", memory.arrays)
                .with_flag("by_items", is_scan || self.is_down);
            memory.arrays += 1;
            memory.declarations += &(expander.fragment("row_memory", &state) + "\n");
            let statement = if is_scan {
                memory.tile_bytes = memory.tile_bytes.max(own.dtype.size());
                let scan = expander.fragment("scan_share", &state);
                let own = self.sized(expander, own).with("x", name(fold.operands[0]));
                expander.fragment("row_scan", &own.with("scan", scan))
            } else {
                let state = state.with("accumulate", fold.accumulate(expander));
                let result = expander.expand("@with.finish(total$n, $divisor.s0)", &state);
                expander.fragment("row_fold", &state)
                    + &expander
                        .expand("\nconst $T v$n = @splat($result);", &own.with("result", result))
            };
            expander.replaced.insert(number, statement);
        }
    }

    /// Writes the other values that pass through the tile.
    fn write_exchanges(&self, expander: &mut Expander, body: &Body, memory: &mut Memory) {
        for (number, value) in body.values.iter().enumerate() {
            let own = self.sized(expander, Scope::new(value.dtype, body.width)).with("n", number);
            let (section, own) = match (&value.instruction, &value.operands[..]) {
                (Instruction::ToRow, &[x]) => ("to_row", own.with("x", name(x))),
                (Instruction::FromRow, &[start]) => ("from_row", own.with("start", name(start))),
                (&Instruction::Apply(function), &[position, stream, seed])
                    if self.shares_draws && is_shared(function) =>
                {
                    let own = own
                        .with_argument(Argument::Word(function.name().into()))
                        .with("position", name(position))
                        .with("stream", name(stream))
                        .with("seed", name(seed));
                    ("shared_draw", own)
                }
                _ => continue,
            };
            memory.tile_bytes = memory.tile_bytes.max(value.dtype.size());
            let statement = expander.fragment(section, &own);
            expander.replaced.insert(number, statement);
        }
    }
}

impl Config for Registers {
    fn family(&self) -> &'static str {
        "rows"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, mut memory, mut feeds) = (expander.kernel, Memory::default(), String::new());
        let scope = self.sized(expander, Scope::new(kernel.index, kernel.main.width));
        for (feed, cols) in kernel.feeds.iter().zip(FEED_COLS).rev() {
            self.write_folds(expander, feed, &mut memory);
            self.write_exchanges(expander, feed, &mut memory);
            let own = scope.clone().with("COLS", cols).with("feed", expander.all_statements(feed));
            feeds += &(expander.fragment("row_feed", &own) + "\n");
            expander.replaced.clear();
        }
        self.write_folds(expander, &kernel.main, &mut memory);
        self.write_exchanges(expander, &kernel.main, &mut memory);
        let [begin, end] = column_folds(expander);
        let (has_columns, is_tiled) = (!begin.is_empty(), memory.tile_bytes > 0);
        let has_warps_alone = kernel.dialect.nvidia > 0 && !is_tiled && !self.is_down;
        let [teams, spare] = self.stride_and_spare(kernel.group);
        let tile_len = kernel.group * (self.lanes | 1) + spare * teams;
        let scope = scope
            .with("begin", begin)
            .with("end", end)
            .with_flag("columns", has_columns)
            // The next turn uses the local memory again.
            .with_flag("waits", has_columns && !(has_warps_alone && self.span <= Some(WARP)))
            .with("declarations", memory.declarations)
            .with_flag("filled", self.span.is_some() && feeds.is_empty())
            .with("feeds", feeds)
            .with("SPAN", self.span.unwrap_or(0))
            .with("WORDS", (tile_len * memory.tile_bytes).div_ceil(16))
            .with_flag("fitted", self.span.is_some())
            // NVIDIA's warps need no barrier to merge, and go on without the items that have left.
            .with_flag("leaves", self.span.is_some() && has_warps_alone && !has_columns)
            .with_flag("tiled", is_tiled);
        let scope = expander.with_main(scope);
        expander.fragment("registers_loop", &scope)
    }
}

/// Has the main body fold its columns, and gives the statements before and after the turns.
fn column_folds(expander: &mut Expander) -> [String; 2] {
    let mut statements = [String::new(), String::new()];
    for PartFold { number, reducer, operands, scope } in expander.part_folds() {
        for (text, section) in statements.iter_mut().zip(["begin_column_fold", "end_column_fold"]) {
            *text += &(expander.fragment(section, &scope) + "\n");
        }
        let step = expander.accumulate_lanes(reducer, operands, &format!("columns{number}"));
        expander.replaced.insert(number, step);
    }
    statements
}
