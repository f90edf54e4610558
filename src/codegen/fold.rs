//! Statements that feed a body's values to a reducer.

use super::body::name;
use super::template::{Argument, Expander, Scope};
use super::types;
use crate::device::Form;
use crate::fuse::kernel::{Body, Skeleton};
use crate::ir::{DType, Reducer};

impl Expander<'_> {
    /// One lane of a value, in the type for width 1.
    fn lane(&mut self, value: &str, dtype: DType, width: usize, lane: usize) -> String {
        let part = |part: &str| format!("{value}{part}{}", types::component(width, lane));
        match dtype.is_complex() {
            true => self.call("make", &[part(".re"), part(".im")], Scope::new(dtype, 1)),
            false => part(""),
        }
    }

    /// Statements that fold the live lanes of `operands` into the state `part`.
    pub fn accumulate(
        &mut self,
        body: &Body,
        reducer: Reducer,
        operands: &[u32],
        part: &str,
    ) -> String {
        let dtype_of = |operand: u32| body.values[operand as usize].dtype;
        let scope =
            |width| Scope::new(dtype_of(operands[0]), width).given(Argument::Reducer(reducer));
        // Where lanes are different results, those past the end are simply never stored.
        let is_across = matches!(
            self.kernel.skeleton,
            Skeleton::FoldAcross { .. } | Skeleton::WholeRows { across: true }
        );
        if is_across || self.kernel.form == Form::Cpu {
            let operands =
                operands.iter().map(|&operand| name(operand)).collect::<Vec<_>>().join(", ");
            let added = format!("@with.add({part}, {operands})");
            let kept =
                if is_across { added } else { format!("@with.keep_live({added}, {part}, count)") };
            return self.expand(&format!("{part} = {kept};"), &scope(body.width)) + "\n";
        }
        let mut seed = String::new();
        if matches!(reducer, Reducer::Var | Reducer::Std) {
            let [a, b, c] = [0, 1, 2].map(|lane| {
                format!("v{}{}", operands[0], types::component(body.width, lane % body.width))
            });
            let text = format!(
                "{part} = @with.seed({part}, {a}, count > 1 ? {b} : {a}, count > 2 ? {c} : {a});"
            );
            seed = self.expand(&text, &scope(1)) + "\n";
        }
        let step = |lane| {
            let operands =
                operands.iter().map(|&x| self.lane(&name(x), dtype_of(x), body.width, lane));
            let operands = operands.collect::<Vec<_>>().join(", ");
            self.expand(
                &format!("if (count > {lane}) {part} = @with.add({part}, {operands});"),
                &scope(1),
            ) + "\n"
        };
        seed + &(0..body.width).map(step).collect::<String>()
    }

    /// On a GPU the fold happens here, across the group. A CPU has made a pass for it beforehand.
    pub fn row_fold(&mut self, body: &Body, number: usize, reducer: Reducer) -> String {
        let value = &body.values[number];
        let (&divisor, operands) = value.operands.split_last().expect("a fold has a divisor");
        let is_gpu = self.kernel.form == Form::Gpu;
        let scope = Scope::new(
            body.values[operands[0] as usize].dtype,
            if is_gpu { 1 } else { body.width },
        );
        let scope = scope.given(Argument::Reducer(reducer)).with("n", number);
        let result = Scope::new(value.dtype, body.width).with("n", number);
        if !is_gpu {
            let finished = self.expand(&format!("@with.finish(total$n, v{divisor})"), &scope);
            return self.expand("const $T v$n = $value;", &result.with("value", finished));
        }
        let accumulate = self.accumulate(body, reducer, operands, &format!("total{number}"));
        let divisor = format!("v{divisor}{}", types::component(body.width, 0));
        let folded = self.fragment("row_fold", &scope.clone().with("accumulate", accumulate));
        let finished = self.expand(&format!("@with.finish(total$n, {divisor})"), &scope);
        folded + &self.expand("\nconst $T v$n = @splat($value);", &result.with("value", finished))
    }
}
