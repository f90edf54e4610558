//! The statements of a loop within a body. Its states are variables that are named after its beginning.

use super::body::name;
use super::scope::Scope;
use super::template::Expander;
use super::types;
use crate::ir::DType;
use crate::kernel::{Body, Looping};

impl Expander<'_> {
    /// For the body's value of this number.
    pub(super) fn looping(&mut self, body: &Body, number: usize, looping: Looping) -> String {
        let (value, width) = (&body.values[number], body.width);
        let (first, rest) = (value.operands[0], &value.operands[1..]);
        let own = format!("const {} v{number}", self.value_type(value.dtype, width));
        match looping {
            Looping::Begin { .. } => {
                let declare = |(n, &start): (usize, &u32)| {
                    let kind = self.value_type(body.values[start as usize].dtype, width);
                    format!("{kind} state{number}_{n} = {};\n", name(start))
                };
                let states: String = rest.iter().enumerate().map(declare).collect();
                let (step, count) =
                    (format!("step{number}"), name(first) + &types::component(width, 0));
                format!(
                    "{states}for (uint {step} = 0; {step} < {count}; {step}++) {{\n{own} = {step};"
                )
            }
            Looping::Current(n) => format!("{own} = state{first}_{n};"),
            Looping::End { can_stop } => {
                let (next, going) = rest.split_at(rest.len() - usize::from(can_stop));
                let assign = |(n, &next)| format!("state{first}_{n} = {};\n", name(next));
                let stop = |&going: &u32| {
                    let any = self.call("any", &[name(going)], Scope::new(DType::I32, width));
                    format!("if (!({any})) break;\n")
                };
                let assignments = next.iter().enumerate().map(assign);
                assignments.chain(going.iter().map(stop)).collect::<String>() + "}"
            }
            Looping::Final(n) => {
                format!("{own} = state{}_{n};", body.values[first as usize].operands[0])
            }
        }
    }
}
