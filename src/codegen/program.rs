//! A whole kernel: its parameters, and a family's loop inside them.

use super::address::parameter_name;
use super::scope::{Argument, Scope, Style};
use super::template::Expander;
use super::types;
use crate::kernel::{Kernel, Parameter, ScratchElement};
use std::fmt::Debug;

/// A family's choice of loop, with all that is compiled into it.
///
/// What `Debug` prints is shown by `explain`, and tells kernels apart in the cache. So derive it.
pub(crate) trait Config: Debug + Send + Sync {
    /// The name of the family's folders.
    fn family(&self) -> &'static str;

    fn style(&self) -> Style;

    /// The loop, with the kernel's bodies in it.
    fn statements(&self, expander: &mut Expander) -> String;
}

pub(crate) fn source(kernel: &Kernel, config: &dyn Config) -> String {
    Expander::new(kernel, config.style(), false).program(config)
}

/// As [`source`], but a compiler's messages name the lines of the templates.
pub(crate) fn source_with_lines(kernel: &Kernel, config: &dyn Config) -> String {
    Expander::new(kernel, config.style(), true).program(config)
}

/// `each` entries to a line, with `joint` between them.
fn lines(entries: impl Iterator<Item = String>, each: usize, joint: &str) -> String {
    let entries: Vec<_> = entries.collect();
    let lines: Vec<_> = entries.chunks(each).map(|line| line.join(&format!("{joint} "))).collect();
    lines.join(&format!("{joint}\n"))
}

impl Expander<'_> {
    fn program(mut self, config: &dyn Config) -> String {
        let looped = config.statements(&mut self);
        let statements =
            self.find_batch() + &self.memos.values().cloned().collect::<String>() + &looped;
        let scope = self
            .signature()
            .with_flag("doubles", self.kernel.uses_f64())
            .with("definitions", std::mem::take(&mut self.definitions))
            .with("statements", statements);
        self.fragment("program", &scope) + "\n"
    }

    /// Statements that find the group's batch, and move the scratch pointers to that batch's part.
    fn find_batch(&mut self) -> String {
        if !self.kernel.is_batched {
            return String::new();
        }
        let mut text = self.fragment("find_batch", &Scope::new(self.kernel.index, 1)) + "\n";
        for &parameter in &self.kernel.parameters {
            if let Parameter::Pitch(scratch) = parameter {
                let name = parameter_name(Parameter::Scratch(scratch), 0);
                text += &format!("{name} += batch * ({name}_pitch / sizeof(*{name}));\n");
            }
        }
        text
    }

    /// What the section `program` needs to declare and unpack the parameters.
    fn signature(&mut self) -> Scope {
        let (kernel, mut pointers, mut values) = (self.kernel, Vec::new(), Vec::new());
        for number in kernel.declared() {
            let parameter = kernel.parameters[number as usize];
            let list = if kernel.size_of(number).is_none() { &mut pointers } else { &mut values };
            list.push((self.parameter_type(parameter), parameter_name(parameter, number)));
        }
        values.extend(kernel.sizes.iter().map(|&name| ("idx".into(), name.into())));
        let pointers = pointers.iter().map(|(kind, name)| format!("__global {kind} *{name}"));
        let members = values.iter().map(|(kind, name)| format!("{kind} {name};"));
        let unpacking =
            values.iter().map(|(kind, name)| format!("const {kind} {name} = args.{name};"));
        let fixed = kernel.fixed.iter().map(|(name, size)| format!("const idx {name} = {size};"));
        let unpacking = unpacking.chain(fixed);
        Scope::new(kernel.index, 1)
            .with("pointers", lines(pointers, 3, ","))
            .with("members", lines(members, 5, ""))
            .with("unpacking", lines(unpacking, 2, ""))
    }

    /// For a pointer, the type that it points to.
    fn parameter_type(&mut self, parameter: Parameter) -> String {
        match parameter {
            Parameter::Input(dtype) => format!("const {}", types::element(dtype)),
            Parameter::Output(dtype) | Parameter::Scalar(dtype) => types::element(dtype),
            Parameter::Offset
            | Parameter::Stride
            | Parameter::Factor
            | Parameter::Shift
            | Parameter::Stream
            | Parameter::Pitch(_) => "idx".into(),
            Parameter::Epoch => "uint".into(),
            Parameter::Scratch(scratch) => match scratch.element {
                ScratchElement::Plain(dtype) => types::element(dtype),
                ScratchElement::Board => "volatile ulong".into(),
                ScratchElement::State(fold) => {
                    let (reducer, dtype) = self.kernel.folds[fold];
                    let scope = Scope::new(dtype, self.kernel.feeds[0].width);
                    self.expand("$R", &scope.with_argument(Argument::Reducer(reducer)))
                }
            },
        }
    }
}
