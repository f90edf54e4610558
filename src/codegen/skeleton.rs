//! A whole kernel: its bodies, set into the loop that it names.

use super::body::parameter_name;
use super::template::{Argument, Expander, Scope};
use super::types;
use crate::device::Form;
use crate::fuse::kernel::{Body, Instruction, Kernel, Parameter, Skeleton, Stride, Tile};
use crate::ir::{DType, Reducer};
use std::collections::BTreeSet;

/// A body this cheap is written twice: once for whole vectors, free of tests, and once for the ends.
const CHEAP: usize = 48;

pub(crate) fn source(kernel: &Kernel) -> String {
    let mut expander = Expander::new(kernel);
    let (name, scope) = expander.skeleton();
    let statements = expander.fragment(name, &scope);
    let (pointers, values): (Vec<_>, Vec<_>) =
        expander.parameters(&scope).into_iter().partition(|text| text.contains('*'));
    let unpack = |value: &String| {
        format!("const {value} = given.{};", value.rsplit(' ').next().unwrap_or_default())
    };
    let lines = |items: &[String], each, joint: &str| {
        items
            .chunks(each)
            .map(|line| line.join(&format!("{joint} ")))
            .collect::<Vec<_>>()
            .join(&format!("{joint}\n"))
    };
    let scope = Scope::new(kernel.index, 1)
        .with("doubles", kernel.uses_f64())
        .with("definitions", std::mem::take(&mut expander.definitions))
        .with("pointers", lines(&pointers, 3, ","))
        .with("members", lines(&values, 5, ";") + ";")
        .with("unpacking", lines(&values.iter().map(unpack).collect::<Vec<_>>(), 2, ""))
        .with("statements", statements);
    expander.fragment("program", &scope) + "\n"
}

impl Expander<'_> {
    fn parameters(&mut self, scope: &Scope) -> Vec<String> {
        let kernel = self.kernel;
        let mut folds = kernel.folds.iter().zip(0..);
        let mut declare = |number: u32| {
            let parameter = kernel.parameters[number as usize];
            let name = parameter_name(parameter, number);
            match (parameter, kernel.skeleton) {
                (Parameter::Input(dtype), _) => {
                    format!("__global const {} *{name}", types::element(dtype))
                }
                (Parameter::Output(dtype), _) => {
                    format!("__global {} *{name}", types::element(dtype))
                }
                (Parameter::Scalar(dtype), _) => format!("{} {name}", types::element(dtype)),
                (Parameter::Offset | Parameter::Stride | Parameter::Stream, _) => {
                    format!("idx {name}")
                }
                (Parameter::Scratch, Skeleton::Product(_)) => {
                    self.expand("__global $E *partials", scope)
                }
                (Parameter::Scratch, _) => match folds.next() {
                    Some((&(reducer, dtype), n)) => {
                        let scope =
                            Scope::new(dtype, scope.width).given(Argument::Reducer(reducer));
                        self.expand("__global $R *partials$n", &scope.with("n", n))
                    }
                    None => format!("__global uint *{name}"),
                },
            }
        };
        let mut list: Vec<_> = kernel.declared().map(&mut declare).collect();
        list.extend(kernel.grid.iter().map(|name| format!("idx {name}")));
        list
    }

    fn whole(&mut self, body: &Body) -> String {
        self.statements(body, |_| true)
    }

    /// The name of the loop's section, and the scope to expand it in.
    fn skeleton(&mut self) -> (&'static str, Scope) {
        let (kernel, main) = (self.kernel, &self.kernel.main);
        let scope = match kernel.skeleton {
            Skeleton::Fold { .. } if kernel.form == Form::Gpu => Scope::new(kernel.index, 1),
            Skeleton::Product(_) => Scope::new(result_type(&kernel.feeds[0]), main.width),
            _ => Scope::new(kernel.index, main.width),
        };
        let scope = scope.with("main", self.whole(main)).with("origin", self.origin());
        let scope =
            scope.with("cheap", kernel.feeds.iter().chain([main]).all(|body| body.cost() <= CHEAP));
        let scope = if kernel.form == Form::Cpu { self.delayed_stores(scope) } else { scope };
        match kernel.skeleton {
            Skeleton::Flat => ("flat_loop", scope),
            Skeleton::Rows => ("row_loop", scope),
            Skeleton::Tiled(tile) => ("tiled_loop", self.tiled(tile, scope)),
            Skeleton::WholeRows { across } => (
                "whole_row_loop",
                scope.with("passes", self.row_passes(across)).with("across", across),
            ),
            Skeleton::Fold { scan } => ("fold_loop", self.fold(scan, scope)),
            Skeleton::FoldAcross { scan, strip } => {
                ("fold_across_loop", self.fold(scan, scope).with("STRIP", strip))
            }
            Skeleton::Product(tile) => ("product_loop", self.product(tile, scope)),
        }
    }

    /// The main body in parts, for a loop that stores one step late.
    fn delayed_stores(&mut self, scope: Scope) -> Scope {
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
        let first = self.kernel.main.results[0] as usize;
        match &self.kernel.main.values[first] {
            value @ crate::fuse::kernel::Value {
                instruction: Instruction::Store { address, .. },
                ..
            } if address.steps[1] == Stride::Forward && value.operands.len() == 1 => {
                let mut row = *address;
                row.steps[1] = Stride::Zero;
                format!("({})", self.address(&row, ["i", ""]))
            }
            _ => "0".into(),
        }
    }

    fn tiled(&mut self, [height, width]: [usize; 2], scope: Scope) -> Scope {
        let (mut tiles, mut fill) = (String::new(), String::new());
        for (number, value) in self.kernel.main.values.iter().enumerate() {
            if let Instruction::Load { pointer, address, tiled: true } = &value.instruction {
                let own = Scope::new(value.dtype, self.kernel.main.width).with("n", number);
                let own = own
                    .with("HEIGHT", height)
                    .with("WIDTH", width)
                    .with("source", self.element_at(*pointer, address));
                let own = own.with("packed", address.steps[0] == Stride::Forward);
                tiles += &(self.fragment("tile", &own) + "\n");
                fill += &(self.fragment("fill_tile", &own) + "\n");
            }
        }
        scope.with("HEIGHT", height).with("WIDTH", width).with("tiles", tiles).with("fill", fill)
    }

    /// What precedes the main body: a GPU's local memory, or a CPU's pass over the row for each fold.
    fn row_passes(&mut self, across: bool) -> String {
        let (body, mut text) = (&self.kernel.main, String::new());
        for (number, value) in body.values.iter().enumerate() {
            let Instruction::RowFold(reducer) = value.instruction else { continue };
            let operands = &value.operands[..value.operands.len() - 1];
            let width = if self.kernel.form == Form::Gpu { 1 } else { body.width };
            let scope = Scope::new(body.values[operands[0] as usize].dtype, width);
            let mut scope =
                scope.given(Argument::Reducer(reducer)).with("n", number).with("across", across);
            if self.kernel.form == Form::Cpu {
                let needed = needed_for(body, operands);
                let step = self.statements(body, |n| needed[n])
                    + &self.accumulate(body, reducer, operands, &format!("total{number}"));
                scope = scope.with("step", step).with("cheap", body.cost() <= 2 * CHEAP);
            }
            text += &(self.fragment("row_pass", &scope) + "\n");
        }
        text
    }

    /// Statements that fold a feed's values into the states `part0`, `part1`, …
    fn fold_step(&mut self, feed: &Body) -> String {
        let (mut step, mut operands) = (self.whole(feed), &feed.results[..]);
        for (n, &(reducer, _)) in self.kernel.folds.iter().enumerate() {
            let own = operands
                .split_off(..1 + usize::from(reducer == Reducer::Dot || reducer.finds_position()));
            step += &self.accumulate(
                feed,
                reducer,
                own.expect("a feed has each fold's operands"),
                &format!("part{n}"),
            );
        }
        step
    }

    fn fold(&mut self, scan: bool, mut scope: Scope) -> Scope {
        let feed = &self.kernel.feeds[0];
        let (values, step) = (self.whole(feed), self.fold_step(feed));
        if self.kernel.form == Form::Gpu {
            // The ends of rows take narrower steps, which are quicker to compile.
            let short = Body { width: feed.width.min(4), ..feed.clone() };
            let unrolls = feed.width > short.width || feed.cost() <= CHEAP;
            scope = scope
                .with("short", self.fold_step(&short))
                .with("FEWER", short.width)
                .with("unrolls", unrolls);
        }
        // A scan has one fold, whose lanes its loop takes apart and puts together itself.
        let lanes =
            Scope::new(result_type(feed), feed.width).with("x", format!("v{}", feed.results[0]));
        let [unpack, pack] = match scan && self.kernel.form == Form::Gpu {
            true => ["@to_array($x, values);", "const $T collected = @from_array(values);"]
                .map(|text| self.expand(text, &lanes)),
            false => Default::default(),
        };
        let scope = scope
            .with("scan", scan)
            .with("LANES", feed.width)
            .with("step", step)
            .with("feed", values);
        scope.with("x", format!("v{}", feed.results[0])).with("unpack", unpack).with("pack", pack)
    }

    fn product(
        &mut self,
        Tile { block, registers, buffers, mma }: Tile,
        mut scope: Scope,
    ) -> Scope {
        for (feed, side) in self.kernel.feeds.iter().zip(["left", "right"]) {
            let lanes = Scope::new(result_type(feed), feed.width);
            let take = self.expand(&format!("@to_array(v{}, lanes);", feed.results[0]), &lanes);
            scope = scope.with(side, self.whole(feed) + &take);
        }
        let scope = scope.with("HEIGHT", block[0]).with("WIDTH", block[1]).with("STEP", block[2]);
        let scope = scope
            .with("ROWS", registers[0])
            .with("COLS", registers[1])
            .with("RUN", registers[0].min(4));
        scope
            .with("BUFFERS", buffers)
            .with("mma", mma)
            .with("cheap", self.kernel.main.cost() <= CHEAP)
    }
}

fn result_type(feed: &Body) -> DType {
    feed.values[feed.results[0] as usize].dtype
}

/// The values that `roots` depend on. Of an earlier fold, only its divisor is needed again.
fn needed_for(body: &Body, roots: &[u32]) -> Vec<bool> {
    let mut needed = vec![false; body.values.len()];
    roots.iter().for_each(|&root| needed[root as usize] = true);
    for (number, value) in body.values.iter().enumerate().rev() {
        let skip = if matches!(value.instruction, Instruction::RowFold(_)) {
            value.operands.len() - 1
        } else {
            0
        };
        if needed[number] {
            value.operands[skip..].iter().for_each(|&operand| needed[operand as usize] = true);
        }
    }
    needed
}
