//! "The value at this index": a body's instructions as OpenCL C statements.
//!
//! The code around them defines `i` and `j`, the indices of the first lane; `gap`, the columns from
//! one lane to the next; and `count`, the lanes that lie within the array.

use super::scope::{Argument, Lanes, Scope};
use super::template::{Expander, PREFETCH_BYTES};
use super::types;
use crate::ir::{DType, Function};
use crate::kernel::{Body, Index, Instruction, Parameter, Value, cost};
use std::collections::BTreeSet;

/// More loads than this are mostly neighbours, which find each other's lines.
const MOST_PREFETCHES: usize = 32;

/// Where rows are this short and lie far apart, what follows a row is not read next. A later row is
/// fetched instead.
const SHORT_ROW_BYTES: usize = 512;
const SHORT_ROWS_AHEAD: usize = 16;

/// Where a CPU's loop goes next.
#[derive(Clone, Copy)]
pub(crate) enum Ahead {
    AlongRow,
    /// This many rows down.
    Rows(usize),
    /// To `i` and `j`, which the loop has set for this.
    Here,
}

/// Where a GPU's tile holds the element at `i` and `j`.
fn slot(tile: usize) -> String {
    format!("tile{tile} + ((j - left) * pitch + i - top)")
}

/// The variable that holds a body's n-th value.
pub(crate) fn name(value: u32) -> String {
    format!("v{value}")
}

impl Expander<'_> {
    /// Adds what most loops need: `$main`, `$origin` and the flag `cheap`.
    pub fn with_main(&mut self, scope: Scope) -> Scope {
        scope
            .with("main", self.all_statements(&self.kernel.main))
            .with("origin", self.origin())
            .with_flag("cheap", self.kernel.is_cheap())
    }

    /// Adds the main body in parts, for a CPU's `along_row`, which stores one step late.
    pub fn with_delayed_stores(&mut self, scope: Scope) -> Scope {
        let main = &self.kernel.main;
        let is_store = |number: usize| main.results.contains(&(number as u32));
        let stores = main.results.iter().map(|&store| &main.values[store as usize]);
        let held: BTreeSet<_> = stores.flat_map(|store| &store.operands).collect();
        let mut for_each_held = |text: &str| -> String {
            let scope = |n: u32| Scope::new(main.values[n as usize].dtype, main.width).with("n", n);
            held.iter().map(|&&n| self.expand(text, &scope(n)) + "\n").collect()
        };
        let [declare, hold, release] =
            ["$T delayed$n;", "delayed$n = v$n;", "const $T v$n = delayed$n;"]
                .map(&mut for_each_held);
        let (compute, release) =
            (self.statements(main, |n| !is_store(n)), release + &self.statements(main, is_store));
        scope
            .with("declare", declare)
            .with("compute", compute)
            .with("hold", hold)
            .with("release", release)
    }

    /// As the two before, where the statements `collect` must first find `collected` for each `i` and `j`.
    pub fn with_collected(&mut self, scope: Scope, collect: &str) -> Scope {
        let mut scope = self.with_main(scope);
        if !self.kernel.is_gpu() {
            scope = self.with_delayed_stores(scope).with("prefetch", "");
        }
        for body in ["main", "compute"] {
            let statements = format!("{collect}\n{}", scope.variable(body).unwrap_or(""));
            scope = scope.with(body, statements);
        }
        scope
    }

    /// Statements with which a CPU asks for what the body will load later. Behind a long body, or at
    /// the end of a short run, a core cannot look far enough ahead by itself.
    pub fn prefetches(&mut self, body: &Body, ahead: Ahead) -> String {
        if self.kernel.is_gpu() {
            return String::new();
        }
        let prefetch = |value: &Value| {
            let Instruction::Load { pointer, address, tile: None } = &value.instruction else {
                return None;
            };
            let along = address.stride(Index::Column)?;
            let size = value.dtype.size();
            let down = |rows: usize| {
                Some(self.times(Some(address.stride(Index::Row)?), &format!("{}l", rows * size)))
            };
            let along = self.times(Some(along), &format!("{PREFETCH_BYTES}l"));
            let ahead = match (ahead, down(SHORT_ROWS_AHEAD)) {
                (Ahead::Rows(rows), _) => down(rows)?,
                (Ahead::Here, _) => "0".into(),
                (Ahead::AlongRow, None) => along,
                (Ahead::AlongRow, Some(down)) => {
                    let (short, step) =
                        (SHORT_ROW_BYTES / size, self.times(address.stride(Index::Row), "1"));
                    format!("cols < {short} && {step} > 2 * {short} ? {down} : {along}")
                }
            };
            (value.operands.is_empty() && !address.is_gathered).then(|| {
                let operands = [self.element_at(*pointer, address, &[]), ahead];
                self.call("prefetch", &operands, Scope::new(value.dtype, body.width)) + ";\n"
            })
        };
        body.values.iter().filter_map(prefetch).take(MOST_PREFETCHES).collect()
    }

    /// The statements for the values that `wanted` picks.
    pub fn statements(&mut self, body: &Body, wanted: impl Fn(usize) -> bool) -> String {
        let numbers = (0..body.values.len()).filter(|&number| wanted(number));
        let statements = numbers.map(|number| self.statement(body, number));
        statements.filter(|text| !text.is_empty()).map(|text| text + "\n").collect()
    }

    pub fn all_statements(&mut self, body: &Body) -> String {
        self.statements(body, |_| true)
    }

    fn statement(&mut self, body: &Body, number: usize) -> String {
        let load = if self.loads_briefly { "load_briefly" } else { "load" };
        if let Some(statement) = self.replaced.get(&number) {
            return statement.clone();
        }
        let (value, width) = (&body.values[number], body.width);
        let scope = Scope::new(value.dtype, width);
        let operands: Vec<_> = value.operands.iter().map(|&operand| name(operand)).collect();
        let space = |space: &str| scope.clone().with_argument(Argument::Word(space.into()));
        let count = || "count".to_owned();
        let expression = match &value.instruction {
            Instruction::Scalar(parameter) => {
                self.call("spread", &[self.parameter(*parameter)], scope)
            }
            Instruction::Index(address) => self.lane_addresses(address, &operands, width),
            Instruction::Load { tile: Some(tile), .. } if !self.kernel.is_gpu() => {
                let at = format!("tile{tile} + ((i - top) * pitch + j - left)");
                self.call("load", &[at, "1".into(), count()], space("private"))
            }
            Instruction::Load { tile: Some(tile), .. } => {
                self.call("load", &[slot(*tile), "pitch * gap".into(), count()], space("local"))
            }
            Instruction::Load { pointer, address, .. } if address.is_gathered => {
                let addresses = self.lane_addresses(address, &operands, width);
                self.call(
                    "gather",
                    &[self.parameter(*pointer), addresses, count()],
                    space("global"),
                )
            }
            Instruction::Load { pointer, address, .. } => {
                let first_lane = |operand: &String| operand.clone() + &types::component(width, 0);
                let operands: Vec<_> = operands.iter().map(first_lane).collect();
                let at = self.element_at(*pointer, address, &operands);
                match address.stride(Index::Column) {
                    None => self.call("load_one", &[at, count()], scope),
                    Some(_) => {
                        self.call(load, &[at, self.lane_step(address), count()], space("global"))
                    }
                }
            }
            &Instruction::Apply(function)
                if self.is_lengthy && body.cost_of(value) > cost::CALL && !function.is_random() =>
            {
                self.apply_by_call(body, value, function, &operands)
            }
            Instruction::Apply(function) => self.apply(body, value, *function, &operands),
            Instruction::Custom(custom) => self.custom(custom, &operands, width),
            Instruction::Loop(looping) => return self.looping(body, number, *looping),
            Instruction::FromTile { tile, shift: [down, right] } => self.call(
                "from_tile",
                &[format!("tile{tile}"), down.to_string(), right.to_string()],
                scope,
            ),
            Instruction::ToTile(tile) => {
                return self.call("to_tile", &[format!("tile{tile}"), operands[0].clone()], scope)
                    + ";";
            }
            Instruction::Watch { pointer } => {
                let indices = Scope::new(body.values[value.operands[1] as usize].dtype, width);
                let watch = self.call(
                    "watch",
                    &[&operands[1..], &[count(), self.parameter(*pointer)]].concat(),
                    indices,
                );
                return format!(
                    "{watch};\nconst {} v{number} = {};",
                    self.value_type(value.dtype, width),
                    operands[0]
                );
            }
            Instruction::Collected(_) if operands.is_empty() => "collected".into(),
            Instruction::Collected(fold) => {
                let (reducer, dtype) = self.kernel.folds[*fold];
                let scope = Scope::new(dtype, width).with_argument(Argument::Reducer(reducer));
                self.expand(&format!("@with.finish(total{fold}, {})", operands[0]), &scope)
            }
            Instruction::ShortFold(reducer) => self.short_fold(body, *reducer, &value.operands),
            Instruction::RowFold(_)
            | Instruction::RowScan(_)
            | Instruction::PartFold { .. }
            | Instruction::FromRow
            | Instruction::ToRow => {
                unreachable!("the loop that has one writes its statement")
            }
            Instruction::Store { .. }
            | Instruction::RowStore { .. }
            | Instruction::Scatter { .. } => {
                return self.store(value, &operands, scope) + ";";
            }
        };
        format!("const {} v{number} = {expression};", self.value_type(value.dtype, width))
    }

    fn store(&mut self, value: &Value, operands: &[String], scope: Scope) -> String {
        let x = operands[0].clone();
        match &value.instruction {
            Instruction::Store { tile: Some(tile), .. } => {
                self.call("store_local", &[x, slot(*tile)], scope)
            }
            Instruction::Store { pointer, address, .. }
            | Instruction::RowStore { pointer, address } => {
                let (guard, count) = match (&value.instruction, self.style.lanes) {
                    (Instruction::Store { .. }, _) => ("", "count"),
                    (_, Lanes::Across) => ("if (i == 0) ", "count"),
                    _ => ("if (j == 0) ", "min(count, 1)"),
                };
                let call = if address.is_gathered {
                    let addresses = self.lane_addresses(address, &[], scope.width);
                    self.call("put", &[x, self.parameter(*pointer), addresses, count.into()], scope)
                } else {
                    let stream = if self.kernel.is_gpu() { "0" } else { "stream" };
                    let (at, step) =
                        (self.element_at(*pointer, address, &[]), self.lane_step(address));
                    self.call("store", &[x, at, step, count.into(), stream.into()], scope)
                };
                format!("{guard}{call}")
            }
            Instruction::Scatter { pointer, address } => {
                let addresses = self.lane_addresses(address, operands, scope.width);
                let mut all = vec![
                    x,
                    self.parameter(*pointer),
                    addresses,
                    "count".into(),
                    operands[1].clone(),
                ];
                let is_claims = |parameter: &Parameter| matches!(parameter, Parameter::Scratch(_));
                if !self.kernel.parameters.iter().any(is_claims) {
                    return self.call("scatter", &all, scope);
                }
                all.extend([&operands[2], "claims", "phase"].map(String::from));
                self.call("scatter_by_claims", &all, scope)
            }
            _ => unreachable!("the caller has matched a store"),
        }
    }

    fn apply(
        &mut self,
        body: &Body,
        value: &Value,
        function: Function,
        operands: &[String],
    ) -> String {
        let types: Vec<_> =
            value.operands.iter().map(|&operand| body.values[operand as usize].dtype).collect();
        let scope = |dtype| Scope::new(dtype, body.width);
        let last = types[types.len() - 1];
        match (function, types[0].is_complex(), last.is_complex()) {
            (Function::Cast, ..) => self.cast(&operands[0], last, value.dtype, body.width),
            _ if function.is_random() => {
                let operands = [operands, &[self.memo(value, scope(value.dtype))]].concat();
                self.call(function.name(), &operands, scope(value.dtype))
            }
            (_, true, false) => {
                self.call(&format!("{}_real", function.name()), operands, scope(value.dtype))
            }
            (_, false, true) if function.mixes_real_and_complex() => {
                self.call(&format!("real_{}", function.name()), operands, scope(value.dtype))
            }
            _ => self.call(function.name(), operands, scope(last)),
        }
    }

    /// The same through a function that is compiled once, however often it is used.
    fn apply_by_call(
        &mut self,
        body: &Body,
        value: &Value,
        function: Function,
        operands: &[String],
    ) -> String {
        let types = || value.operands.iter().map(|&operand| body.values[operand as usize].dtype);
        let suffixes: Vec<_> = types().map(|dtype| types::suffix(dtype, body.width)).collect();
        let name = format!("call_{}_{}", function.name(), suffixes.join("_"));
        self.define(&name, |this| {
            let names: Vec<_> = (0..operands.len()).map(|n| format!("x{n}")).collect();
            let declare = |(dtype, name)| format!("{} {name}", this.value_type(dtype, body.width));
            let parameters = types().zip(&names).map(declare).collect::<Vec<_>>().join(", ");
            let (result, applied) = (
                this.value_type(value.dtype, body.width),
                this.apply(body, value, function, &names),
            );
            format!("RARE {result} {name}({parameters}) {{ return {applied}; }}")
        });
        format!("{name}({})", operands.join(", "))
    }

    /// Where a CPU remembers the blocks of a random vector, or null.
    fn memo(&mut self, draw: &Value, scope: Scope) -> String {
        let is_draw = |value: &&Value| matches!(value.instruction, Instruction::Apply(function) if function.is_random());
        // A memo knows nothing of streams, which change from step to step.
        let loops =
            self.kernel.values().any(|value| matches!(value.instruction, Instruction::Loop(_)));
        let memos = if loops { 0 } else { self.kernel.dialect.memos };
        let mut draws = self.kernel.values().filter(is_draw).take(memos);
        match draws.position(|value| std::ptr::eq(value, draw)) {
            Some(n) => {
                let declaration = self.fragment("new_memo", &scope.with("n", n));
                self.memos.insert(n, declaration + "\n");
                format!("memo{n}")
            }
            None => "0".into(),
        }
    }

    fn cast(&mut self, operand: &str, from: DType, to: DType, width: usize) -> String {
        if to.is_complex() {
            let parts = match from.is_complex() {
                true => [".re", ".im"].map(|part| {
                    self.cast(&format!("{operand}{part}"), from.real(), to.real(), width)
                }),
                false => [self.cast(operand, from, to.real(), width), "0".into()],
            };
            return self.call("make", &parts, Scope::new(to, width));
        }
        let single = Scope::new(DType::F32, width);
        let section = match (from, to) {
            _ if from == to => return operand.into(),
            (DType::F16, _) => return self.call("from_half", &[operand.into()], single),
            (DType::F32, DType::F16) => return self.call("to_half", &[operand.into()], single),
            (_, DType::F16) => {
                let operands = [operand.into(), self.cast(operand, from, DType::F32, width)];
                let odd = self.call("rounded_to_odd", &operands, single);
                return self.cast(&odd, DType::F32, to, width);
            }
            (_, DType::Bool) => "nonzero",
            (DType::Bool, _) => "count",
            _ if from.is_float() && !to.is_float() => {
                let scope =
                    Scope::new(to, width).with_argument(Argument::Word(from.register().into()));
                return self.call("saturate", &[operand.into()], scope);
            }
            _ => "convert",
        };
        let scope = Scope::new(from, width).with_argument(Argument::Word(types::vector(to, width)));
        self.call(section, &[operand.into()], scope)
    }
}
