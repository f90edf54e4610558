//! Statements that feed a body's values to reducers.

use super::body::name;
use super::template::{Argument, Expander, Scope};
use super::types;
use crate::fuse::kernel::Body;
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
        if !self.kernel.folds_lanes() {
            // Where lanes are different results, those past the end are simply never stored.
            let is_across = self.kernel.skeleton.is_across();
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

    /// The scope of a fold's state, where its operand is a value of `body`.
    pub fn state_scope(&self, body: &Body, reducer: Reducer, operand: u32) -> Scope {
        let width = if self.kernel.folds_lanes() { 1 } else { body.width };
        Scope::new(body.values[operand as usize].dtype, width).given(Argument::Reducer(reducer))
    }

    /// A GPU's group folds its rows here. Other loops have made a pass for the fold beforehand.
    pub fn row_fold(&mut self, body: &Body, number: usize, reducer: Reducer) -> String {
        let value = &body.values[number];
        let (&divisor, operands) = value.operands.split_last().expect("a fold has a divisor");
        let scope = self.state_scope(body, reducer, operands[0]).with("n", number);
        let result = Scope::new(value.dtype, body.width).with("n", number);
        if !self.kernel.folds_lanes() {
            let finished = self.expand(&format!("@with.finish(total$n, v{divisor})"), &scope);
            return self.expand("const $T v$n = $value;", &result.with("value", finished));
        }
        let accumulate = self.accumulate(body, reducer, operands, &format!("total{number}"));
        let divisor = format!("v{divisor}{}", types::component(body.width, 0));
        let folded = self.fragment("row_fold", &scope.clone().with("accumulate", accumulate));
        let finished = self.expand(&format!("@with.finish(total$n, {divisor})"), &scope);
        folded + &self.expand("\nconst $T v$n = @splat($value);", &result.with("value", finished))
    }

    /// Statements that fold the feed's values into the states `part0`, `part1`, …
    pub fn fold_step(&mut self) -> String {
        let feed = &self.kernel.feeds[0];
        let (mut step, mut operands) = (self.whole(feed), &feed.results[..]);
        for (n, &(reducer, _)) in self.kernel.folds.iter().enumerate() {
            let count = 1 + usize::from(reducer == Reducer::Dot || reducer.finds_position());
            let own = operands.split_off(..count).expect("a feed has each fold's operands");
            step += &self.accumulate(feed, reducer, own, &format!("part{n}"));
        }
        step
    }
}
