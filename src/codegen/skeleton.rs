//! A whole kernel: its bodies, set into the loop that it names.

use super::body::name;
use super::template::{Argument, Expander, Scope};
use super::types;
use crate::device::Form;
use crate::fuse::kernel::{CPU_WIDTH, Chains, Instruction, Kernel, Skeleton, Stride, Tile};
use std::collections::{BTreeMap, BTreeSet};

/// A body this cheap is written twice: once for whole vectors, free of tests, and once for the ends.
pub(super) const CHEAP: usize = 48;

pub(crate) fn source(kernel: &Kernel) -> String {
    let mut expander = Expander::new(kernel);
    let (name, scope) = expander.skeleton();
    let looped = expander.fragment(name, &scope);
    let statements = expander.memos.values().cloned().collect::<String>() + &looped;
    let scope = expander
        .signature(Scope::new(kernel.index, 1))
        .with("doubles", kernel.uses_f64())
        .with("definitions", std::mem::take(&mut expander.definitions))
        .with("statements", statements);
    expander.fragment("program", &scope) + "\n"
}

impl Expander<'_> {
    /// The name of the loop's section, and the scope to expand it in.
    fn skeleton(&mut self) -> (&'static str, Scope) {
        let (kernel, main) = (self.kernel, &self.kernel.main);
        let scope = match kernel.skeleton {
            Skeleton::Reduce { .. } | Skeleton::Scan if kernel.folds_lanes() => {
                Scope::new(kernel.index, 1)
            }
            Skeleton::Product(_) => Scope::new(kernel.feeds[0].result_type(), main.width),
            _ => Scope::new(kernel.index, main.width),
        };
        // The passes come first, since they decide what the main body finds computed.
        let scope = match kernel.skeleton {
            Skeleton::WholeRows => self.passes("row_pass", scope),
            Skeleton::WholeColumns => self.passes("column_pass", scope),
            Skeleton::Rows | Skeleton::Tiled(_) => scope.with("prefetch", self.prefetches(main)),
            _ => scope,
        };
        let scope = scope.with("main", self.whole(main)).with("origin", self.origin());
        let scope =
            scope.with("cheap", kernel.feeds.iter().chain([main]).all(|body| body.cost() <= CHEAP));
        match kernel.skeleton {
            Skeleton::Flat => ("flat_loop", scope),
            Skeleton::Rows => ("row_loop", self.delayed_stores(scope)),
            Skeleton::Tiled([height, width]) => {
                let scope = self.tiles(scope.with("HEIGHT", height).with("WIDTH", width));
                ("tiled_loop", self.delayed_stores(scope))
            }
            Skeleton::WholeRows => ("whole_row_loop", self.delayed_stores(scope)),
            Skeleton::WholeColumns => ("whole_column_loop", self.tiles(scope)),
            Skeleton::Reduce { whole } => ("fold_loop", self.fold(scope).with("whole", whole)),
            Skeleton::Scan => ("scan_loop", self.scan(scope)),
            Skeleton::Across { .. } => {
                let scope = self.tiles(scope);
                ("fold_across_loop", self.fold(scope))
            }
            Skeleton::Product(tile) => ("product_loop", self.product(tile, scope)),
        }
    }

    /// The main body in parts, for a CPU's loop over a row, which stores one step late.
    fn delayed_stores(&mut self, scope: Scope) -> Scope {
        if self.kernel.form == Form::Gpu {
            return scope;
        }
        let main = &self.kernel.main;
        let is_store = |number: usize| main.results.contains(&(number as u32));
        let stores = main.results.iter().map(|&store| &main.values[store as usize]);
        let held: BTreeSet<_> = stores.flat_map(|store| &store.operands).collect();
        let mut for_each_held = |text: &str| -> String {
            let scope = |n: u32| Scope::new(main.values[n as usize].dtype, main.width).with("n", n);
            held.iter().map(|&&n| self.expand(text, &scope(n)) + "\n").collect()
        };
        let [declare, hold, release] =
            ["$T held$n;", "held$n = v$n;", "const $T v$n = held$n;"].map(&mut for_each_held);
        let (compute, release) =
            (self.statements(main, |n| !is_store(n)), release + &self.statements(main, is_store));
        scope
            .with("declare", declare)
            .with("compute", compute)
            .with("hold", hold)
            .with("release", release)
    }

    /// The address of row `i` of the first result, by which loops align their stores.
    fn origin(&self) -> String {
        let first = &self.kernel.main.values[self.kernel.main.results[0] as usize];
        match &first.instruction {
            Instruction::Store { address, .. }
                if address.steps[1] == Stride::Forward && first.operands.len() == 1 =>
            {
                let mut row = *address;
                row.steps[1] = Stride::Zero;
                format!("({})", self.address(&row, ["i", ""]))
            }
            _ => "0".into(),
        }
    }

    /// Declares the tiles, and fills those of loads and drains those of stores.
    fn tiles(&mut self, mut scope: Scope) -> Scope {
        let (mut tiles, mut fill, mut drain) = (BTreeMap::new(), String::new(), String::new());
        for value in self.kernel.values() {
            let (pointer, address, tile, section, text) = match &value.instruction {
                Instruction::Load { pointer, address, tile: Some(tile) } => {
                    (pointer, address, tile, "fill_tile", &mut fill)
                }
                Instruction::Store { pointer, address, tile: Some(tile) } => {
                    (pointer, address, tile, "drain_tile", &mut drain)
                }
                _ => continue,
            };
            scope.dtype = value.dtype;
            let own =
                scope.clone().with("n", tile).with("element", self.element_at(*pointer, address));
            let turns = address.steps[0] == Stride::Forward && value.dtype.size() <= 8;
            let along = self.times(address.steps[1], "1");
            let mut own = own.with("turns", turns).with("along", along);
            if self.kernel.form == Form::Cpu {
                own = own.given(Argument::Word(types::bits(value.dtype).into()));
                own.width = CPU_WIDTH;
            }
            tiles.insert(tile, self.fragment("tile", &own) + "\n");
            *text += &(self.fragment(section, &own) + "\n");
        }
        scope.dtype = self.kernel.index;
        let scope = scope.with("tiles", tiles.into_values().collect::<String>());
        let scope = scope.with("fills", !fill.is_empty()).with("drains", !drain.is_empty());
        scope.with("fill", fill).with("drain", drain)
    }

    fn fold(&mut self, scope: Scope) -> Scope {
        let (kernel, lanes) = (self.kernel, self.kernel.feeds[0].width);
        let scope = scope.with("scan", kernel.skeleton.scans()).with("LANES", lanes);
        let scope = scope.with("prefetch", self.prefetches(&kernel.feeds[0]));
        let scope = scope.with("NEIGHBOURS", if kernel.wordwise { lanes } else { 1 });
        // A GPU's scan takes its lanes apart itself.
        let has_steps = !(kernel.skeleton == Skeleton::Scan && kernel.folds_lanes());
        if has_steps { scope.with("step", self.fold_step()) } else { scope }
    }

    /// A scan has one fold, and its loop is expanded for that.
    fn scan(&mut self, mut scope: Scope) -> Scope {
        let (feed, (reducer, dtype)) = (&self.kernel.feeds[0], self.kernel.folds[0]);
        let x = name(feed.results[0]);
        if self.kernel.folds_lanes() {
            let lanes = Scope::new(dtype, feed.width).with("x", &x);
            scope = scope
                .with("unpack", self.expand("@to_array($x, values);", &lanes))
                .with("pack", self.expand("const $T collected = @from_array(values);", &lanes));
        }
        scope.dtype = dtype;
        self.fold(scope)
            .given(Argument::Reducer(reducer))
            .with("feed", self.whole(feed))
            .with("x", x)
    }

    fn product(
        &mut self,
        Tile { block, registers, buffers, mma, chains }: Tile,
        mut scope: Scope,
    ) -> Scope {
        for (feed, side) in self.kernel.feeds.iter().zip(["left", "right"]) {
            let lanes = Scope::new(feed.result_type(), feed.width);
            let take = self.expand(&format!("@to_array(v{}, lanes);", feed.results[0]), &lanes);
            scope = scope.with(side, self.whole(feed) + &take);
        }
        let scope = scope.with("HEIGHT", block[0]).with("WIDTH", block[1]).with("STEP", block[2]);
        let scope = scope
            .with("ROWS", registers[0])
            .with("COLS", registers[1])
            .with("RUN", registers[0].min(4));
        let scope = match chains {
            Some(Chains { terms, compensated }) => {
                scope.with("chained", true).with("CHAIN", terms).with("compensated", compensated)
            }
            None => scope,
        };
        scope
            .with("BUFFERS", buffers)
            .with("mma", mma)
            .with("cheap", self.kernel.main.cost() <= CHEAP)
    }
}
