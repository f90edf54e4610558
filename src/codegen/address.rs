//! Parameters and addresses as OpenCL C.

use super::scope::Scope;
use super::template::Expander;
use super::types;
use crate::kernel::{Address, Coordinate, Index, Instruction, Parameter, ScratchElement, Stride};

pub(super) fn parameter_name(parameter: Parameter, number: u32) -> String {
    let stem = match parameter {
        Parameter::Input(_) => "in",
        Parameter::Output(_) => "out",
        Parameter::Scalar(_) => "scalar",
        Parameter::Offset => "offset",
        Parameter::Stride => "stride",
        Parameter::Factor => "factor",
        Parameter::Shift => "shift",
        Parameter::Stream => return "stream".into(),
        Parameter::Epoch => return "epoch".into(),
        Parameter::Pitch(scratch) => {
            return parameter_name(Parameter::Scratch(scratch), number) + "_pitch";
        }
        Parameter::Scratch(scratch) => match scratch.element {
            ScratchElement::State(fold) => return format!("{}{fold}", scratch.name),
            ScratchElement::Plain(_) | ScratchElement::Board => return scratch.name.into(),
        },
    };
    format!("{stem}{number}")
}

/// It is added last, so that the compiler finds the rest in common with the other load.
fn beyond(address: &Address) -> String {
    if address.beyond == 0 { String::new() } else { format!(" + {}", address.beyond) }
}

/// The column and the operands that an address is taken at, which have `width` lanes.
struct At<'a> {
    column: &'a str,
    operands: &'a [String],
    width: usize,
}

impl Expander<'_> {
    pub fn parameter(&self, number: u32) -> String {
        parameter_name(self.kernel.parameters[number as usize], number)
    }

    /// `factor * stride`, or less.
    pub(super) fn times(&self, stride: Option<Stride>, factor: &str) -> String {
        match stride {
            None => "0".into(),
            Some(Stride::Forward) => factor.into(),
            Some(Stride::Backward) => format!("-{factor}"),
            Some(Stride::Parameter(number)) => format!("{factor} * {}", self.parameter(number)),
        }
    }

    /// Its text, and its number of lanes.
    fn coordinate(&mut self, coordinate: Coordinate, at: &At) -> (String, usize) {
        match coordinate {
            Coordinate::Index(Index::Batch) => ("batch".into(), 1),
            Coordinate::Index(Index::Row) => ("i".into(), 1),
            Coordinate::Index(Index::Column) => (at.column.into(), at.width),
            Coordinate::Operand(n) => (at.operands[n].clone(), at.width),
            Coordinate::Quotient { index, factor } => {
                let (dividend, width) = self.coordinate(Coordinate::Index(index), at);
                let vector = types::vector(self.kernel.index, width);
                let [factor, shift] =
                    [factor, factor + 1].map(|n| format!("({vector})({})", self.parameter(n)));
                let scope = Scope::new(self.kernel.index, width);
                (self.call("quotient", &[dividend, factor, shift], scope), width)
            }
        }
    }

    fn sum(&mut self, address: &Address, at: &At) -> String {
        // With a quotient among them, single terms may be too large for an index, although their
        // sum is not. So they are added in a type that wraps.
        let wraps = address.terms.iter().any(|term| matches!(term.0, Coordinate::Quotient { .. }));
        let index = self.kernel.index;
        let operand = |text: String, width: usize| match (wraps, width) {
            (false, _) => text,
            (true, 1) => format!("(u{})({text})", index.register()),
            (true, _) => format!("as_u{}({text})", types::vector(index, width)),
        };
        let mut text = operand(self.parameter(address.offset), 1);
        for &(coordinate, stride) in &address.terms {
            let (coordinate, width) = self.coordinate(coordinate, at);
            let coordinate = operand(coordinate, width);
            text += &match stride {
                Stride::Forward => format!(" + {coordinate}"),
                Stride::Backward => format!(" - {coordinate}"),
                Stride::Parameter(n) => {
                    format!(" + {coordinate} * {}", operand(self.parameter(n), 1))
                }
            };
        }
        let vector = types::vector(index, at.width);
        if wraps { format!("as_{vector}((u{vector})({text}))") } else { text }
    }

    /// Every lane's address.
    pub(super) fn lane_addresses(
        &mut self,
        address: &Address,
        operands: &[String],
        width: usize,
    ) -> String {
        let has_columns =
            address.stride(Index::Column).is_some() || !address.is_even_in(Index::Column);
        let columns = if has_columns { "@columns(j, gap, count)" } else { "" };
        let column = &self.expand(columns, &Scope::new(self.kernel.index, width));
        let sum = self.sum(address, &At { column, operands, width });
        format!("({})({sum}){}", types::vector(self.kernel.index, width), beyond(address))
    }

    /// A pointer to the first lane. `operands` are those of that lane.
    pub fn element_at(&mut self, pointer: u32, address: &Address, operands: &[String]) -> String {
        let sum = self.sum(address, &At { column: "j", operands, width: 1 });
        format!("{} + ({sum}){}", self.parameter(pointer), beyond(address))
    }

    /// The elements from one lane to the next. If the next lies past the end, this is not used and may
    /// be too large for an index, so it is computed in a type that wraps.
    pub(super) fn lane_step(&self, address: &Address) -> String {
        match address.stride(Index::Column) {
            stride @ Some(Stride::Parameter(_)) => {
                let index = self.kernel.index.register();
                format!("as_{index}({})", self.times(stride, &format!("(u{index})gap")))
            }
            stride => self.times(stride, "gap"),
        }
    }

    /// The address of row `i` of the first result, if the loop is to align its stores by that, or 0.
    pub fn origin(&mut self) -> String {
        let main = &self.kernel.main;
        match &main.values[main.results[0] as usize].instruction {
            Instruction::Store { address, .. } if main.aligns => {
                let mut row = address.clone();
                row.terms.retain(|term| term.0 != Coordinate::Index(Index::Column));
                format!("({})", self.sum(&row, &At { column: "0", operands: &[], width: 1 }))
            }
            _ => "0".into(),
        }
    }
}
