//! A kernel's parameters: its pointers, and the struct that holds all its values.

use super::template::{Argument, Expander, Scope};
use super::types;
use crate::fuse::kernel::{Parameter, Scratch};

pub(super) fn parameter_name(parameter: Parameter, number: u32) -> String {
    let stem = match parameter {
        Parameter::Input(_) => "in",
        Parameter::Output(_) => "out",
        Parameter::Scalar(_) => "scalar",
        Parameter::Offset => "offset",
        Parameter::Stride => "stride",
        Parameter::Stream => return "stream".into(),
        Parameter::Epoch => return "epoch".into(),
        Parameter::Scratch(Scratch::States(fold)) => return format!("partials{fold}"),
        Parameter::Scratch(Scratch::Board) => return "board".into(),
        Parameter::Scratch(Scratch::Sums) => return "partials".into(),
        Parameter::Scratch(Scratch::Claims) => return "claims".into(),
    };
    format!("{stem}{number}")
}

/// `each` items to a line, with `joint` between them.
fn lines(items: impl Iterator<Item = String>, each: usize, joint: &str) -> String {
    let items: Vec<_> = items.collect();
    let lines: Vec<_> = items.chunks(each).map(|line| line.join(&format!("{joint} "))).collect();
    lines.join(&format!("{joint}\n"))
}

impl Expander<'_> {
    /// Adds what the section `program` needs to declare and unpack the parameters.
    pub fn signature(&mut self, scope: Scope) -> Scope {
        let (kernel, mut pointers, mut values) = (self.kernel, Vec::new(), Vec::new());
        for number in kernel.declared() {
            let parameter = kernel.parameters[number as usize];
            let list = if kernel.size_of(number).is_none() { &mut pointers } else { &mut values };
            list.push((self.parameter_type(parameter), parameter_name(parameter, number)));
        }
        values.extend(kernel.grid.iter().map(|&name| ("idx".into(), name.into())));
        let pointers = pointers.iter().map(|(kind, name)| format!("__global {kind} *{name}"));
        let members = values.iter().map(|(kind, name)| format!("{kind} {name};"));
        let unpacking =
            values.iter().map(|(kind, name)| format!("const {kind} {name} = given.{name};"));
        scope
            .with("pointers", lines(pointers, 3, ","))
            .with("members", lines(members, 5, ""))
            .with("unpacking", lines(unpacking, 2, ""))
    }

    /// For a pointer, the type that it points to.
    fn parameter_type(&mut self, parameter: Parameter) -> String {
        match parameter {
            Parameter::Input(dtype) => format!("const {}", types::element(dtype)),
            Parameter::Output(dtype) | Parameter::Scalar(dtype) => types::element(dtype),
            Parameter::Offset | Parameter::Stride | Parameter::Stream => "idx".into(),
            Parameter::Epoch | Parameter::Scratch(Scratch::Claims) => "uint".into(),
            Parameter::Scratch(Scratch::Board) => "volatile ulong".into(),
            Parameter::Scratch(Scratch::Sums) => types::element(self.kernel.feeds[0].result_type()),
            Parameter::Scratch(Scratch::States(fold)) => {
                let (reducer, dtype) = self.kernel.folds[fold];
                let scope = Scope::new(dtype, self.kernel.feeds[0].width);
                self.expand("$R", &scope.given(Argument::Reducer(reducer)))
            }
        }
    }
}
