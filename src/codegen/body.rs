//! "The value at this index": a body's instructions as OpenCL C statements.
//!
//! The code around them defines `i` and `j`, the indices of the first lane; `gap`, the columns from
//! one lane to the next; and `count`, the lanes that lie within the array.

use super::signature::parameter_name;
use super::template::{Argument, Expander, Scope};
use super::types;
use crate::device::Form;
use crate::fuse::kernel::{
    Address, Body, Instruction, Parameter, Scratch, Skeleton, Stride, Value,
};
use crate::ir::{DType, Function};

/// How far along a packed row a CPU looks ahead.
pub(super) const PREFETCH_BYTES: usize = 768;

/// Each memo takes 6 KiB of a CPU's stack, beside the loop's arrays. One is allowed for this much.
const STACK_FOR_A_MEMO: usize = 20 << 10;

/// Where a GPU's tile holds the element at `i` and `j`.
fn slot(tile: usize) -> String {
    format!("tile{tile} + ((j - left) * pitch + i - top)")
}

pub(super) fn name(value: u32) -> String {
    format!("v{value}")
}

impl Expander<'_> {
    fn parameter(&self, number: u32) -> String {
        parameter_name(self.kernel.parameters[number as usize], number)
    }

    /// ` + factor * stride`, or less.
    fn term(&self, stride: Stride, factor: &str) -> String {
        match stride {
            Stride::Zero => String::new(),
            Stride::Forward => format!(" + {factor}"),
            Stride::Backward => format!(" - {factor}"),
            Stride::Parameter(number) => format!(" + {factor} * {}", self.parameter(number)),
        }
    }

    pub fn address(&self, address: &Address, [row, column]: [&str; 2]) -> String {
        let [down, across] = address.steps;
        format!(
            "{}{}{}",
            self.parameter(address.offset),
            self.term(down, row),
            self.term(across, column)
        )
    }

    /// `factor * stride` as an expression of its own.
    pub fn times(&self, stride: Stride, factor: &str) -> String {
        match stride {
            Stride::Zero => "0".into(),
            stride => self.term(stride, factor).trim_start_matches([' ', '+']).replace("- ", "-"),
        }
    }

    /// The elements from one lane to the next. If the next lies past the end, this is not used and may
    /// be too large for an index, so it is computed in a type that wraps.
    fn lane_step(&self, address: &Address) -> String {
        match address.steps[1] {
            stride @ Stride::Parameter(_) => {
                let index = self.kernel.index.register();
                format!("as_{index}({})", self.times(stride, &format!("(u{index})gap")))
            }
            stride => self.times(stride, "gap"),
        }
    }

    /// Every lane's address. `base` is empty, or the computed row and column.
    fn lane_addresses(&mut self, address: &Address, base: &[String], width: usize) -> String {
        let scope = Scope::new(self.kernel.index, width);
        let address = match base {
            [row, column] => self.address(address, [row, column]),
            _ => {
                let columns = self.expand("@columns(j, gap, count)", &scope);
                self.address(address, ["i", &columns])
            }
        };
        format!("({})({address})", types::vector(self.kernel.index, width))
    }

    pub fn element_at(&self, pointer: u32, address: &Address) -> String {
        format!("{} + ({})", self.parameter(pointer), self.address(address, ["i", "j"]))
    }

    /// Statements with which a CPU asks for what the body will load later. Behind a long body, or at
    /// the end of a short run, a core cannot look far enough ahead by itself.
    pub fn prefetches(&mut self, body: &Body) -> String {
        if self.kernel.form == Form::Gpu {
            return String::new();
        }
        let prefetch = |value: &Value| {
            let Instruction::Load { pointer, address, tile: None } = &value.instruction else {
                return None;
            };
            let (stride, bytes) = match self.kernel.skeleton {
                Skeleton::WholeRows => (address.steps[0], value.dtype.size()),
                Skeleton::Tiled(_) => (address.steps[0], 4 * value.dtype.size()),
                _ => (address.steps[1], PREFETCH_BYTES),
            };
            let moves = address.steps[1] != Stride::Zero && stride != Stride::Zero;
            (moves && value.operands.is_empty()).then(|| {
                let ahead = self.times(stride, &format!("{bytes}l"));
                let operands = [self.element_at(*pointer, address), ahead];
                self.call("prefetch", &operands, Scope::new(value.dtype, body.width)) + ";\n"
            })
        };
        body.values.iter().filter_map(prefetch).collect()
    }

    /// The statements for the values that `wanted` picks.
    pub fn statements(&mut self, body: &Body, wanted: impl Fn(usize) -> bool) -> String {
        let numbers = (0..body.values.len()).filter(|&number| wanted(number));
        numbers.map(|number| self.statement(body, number) + "\n").collect()
    }

    pub fn whole(&mut self, body: &Body) -> String {
        self.statements(body, |_| true)
    }

    fn statement(&mut self, body: &Body, number: usize) -> String {
        let (value, width) = (&body.values[number], body.width);
        let scope = Scope::new(value.dtype, width);
        let operands: Vec<_> = value.operands.iter().map(|&operand| name(operand)).collect();
        let space = |space: &str| scope.clone().given(Argument::Word(space.into()));
        let count = || "count".to_owned();
        let expression = match &value.instruction {
            _ if self.stashed.contains(&number) => {
                let at = format!("stash{number} + {}", self.place_in_stash());
                self.call("load", &[at, "1".into(), count()], space("private"))
            }
            Instruction::Scalar(parameter) => {
                self.call("spread", &[self.parameter(*parameter)], scope)
            }
            Instruction::Index(address) => self.lane_addresses(address, &operands, width),
            Instruction::Load { tile: Some(tile), .. } if self.kernel.form == Form::Cpu => {
                let at = format!("tile{tile} + ((i - top) * pitch + j - left)");
                self.call("load", &[at, "1".into(), count()], space("private"))
            }
            Instruction::Load { tile: Some(tile), .. } => {
                self.call("load", &[slot(*tile), "pitch * gap".into(), count()], space("local"))
            }
            Instruction::Load { pointer, address, .. } if !operands.is_empty() => {
                let addresses = self.lane_addresses(address, &operands, width);
                self.call(
                    "gather",
                    &[self.parameter(*pointer), addresses, count()],
                    space("global"),
                )
            }
            Instruction::Load { pointer, address, .. } if address.steps[1] == Stride::Zero => {
                self.call("load_one", &[self.element_at(*pointer, address), count()], scope)
            }
            Instruction::Load { pointer, address, .. } => {
                let operands =
                    [self.element_at(*pointer, address), self.lane_step(address), count()];
                self.call("load", &operands, space("global"))
            }
            Instruction::Apply(function) => self.apply(body, value, *function, &operands),
            Instruction::Custom(custom) => self.custom(custom, &operands, width),
            Instruction::Collected(fold) => match self.kernel.folds.get(*fold) {
                Some(&(reducer, dtype)) if !self.kernel.skeleton.scans() => {
                    let scope = Scope::new(dtype, width).given(Argument::Reducer(reducer));
                    self.expand(&format!("@with.finish(total{fold}, {})", operands[0]), &scope)
                }
                _ => "collected".into(),
            },
            Instruction::RowFold(reducer) => return self.row_fold(body, number, *reducer),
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
            Instruction::Store { pointer, address, .. } if operands.len() > 1 => {
                let addresses = self.lane_addresses(address, &operands[1..], scope.width);
                self.call("put", &[x, self.parameter(*pointer), addresses, "count".into()], scope)
            }
            Instruction::Store { pointer, address, .. }
            | Instruction::RowStore { pointer, address } => {
                let stream = if self.kernel.form == Form::Cpu { "stream" } else { "0" };
                let (guard, count) = match (&value.instruction, self.kernel.skeleton) {
                    (Instruction::Store { .. }, _) => ("", "count"),
                    (_, Skeleton::WholeColumns) => ("if (i == 0) ", "count"),
                    _ => ("if (j == 0) ", "min(count, 1)"),
                };
                let (at, step) = (self.element_at(*pointer, address), self.lane_step(address));
                let operands = [x, at, step, count.into(), stream.into()];
                format!("{guard}{}", self.call("store", &operands, scope))
            }
            Instruction::Scatter { pointer, address } => {
                let index = ["0".into(), operands[1].clone()];
                let addresses = self.lane_addresses(address, &index, scope.width);
                let mut all = vec![
                    x,
                    self.parameter(*pointer),
                    addresses,
                    "count".into(),
                    operands[1].clone(),
                ];
                if !self.kernel.parameters.contains(&Parameter::Scratch(Scratch::Claims)) {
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

    /// Where a CPU remembers the blocks of a random vector, or null.
    fn memo(&mut self, draw: &Value, scope: Scope) -> String {
        let is_draw = |value: &&Value| matches!(value.instruction, Instruction::Apply(function) if function.is_random());
        let mut draws =
            self.kernel.values().filter(is_draw).take(self.kernel.stack_bytes / STACK_FOR_A_MEMO);
        match draws.position(|value| std::ptr::eq(value, draw)) {
            Some(n) if self.kernel.form == Form::Cpu => {
                let declaration = self.fragment("new_memo", &scope.with("n", n));
                self.memos.insert(n, declaration + "\n");
                format!("memo{n}")
            }
            _ => "0".into(),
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
                let scope = Scope::new(to, width).given(Argument::Word(from.register().into()));
                return self.call("saturate", &[operand.into()], scope);
            }
            _ => "convert",
        };
        let scope = Scope::new(from, width).given(Argument::Word(types::vector(to, width)));
        self.call(section, &[operand.into()], scope)
    }
}
