//! Statements that feed a body's values to reducers.

use super::body::{Ahead, name};
use super::scope::{Argument, Lanes, Scope};
use super::template::Expander;
use super::types;
use crate::ir::{DType, Reducer};
use crate::kernel::{Body, Instruction};

/// One of a main body's `Instruction::PartFold`s.
pub(crate) struct PartFold<'a> {
    pub number: usize,
    pub reducer: Reducer,
    pub operands: &'a [u32],
    /// That of its state, with `$n`, `$LANES`, `$divisor`, and the `$element` for part `i` and `j`.
    pub scope: Scope,
}

impl<'a> Expander<'a> {
    pub fn part_folds(&mut self) -> Vec<PartFold<'a>> {
        let (body, mut folds) = (&self.kernel.main, Vec::new());
        for (number, value) in body.values.iter().enumerate() {
            let Instruction::PartFold { reducer, pointer, ref address } = value.instruction else {
                continue;
            };
            let (&divisor, operands) = value.operands.split_last().expect("a fold has a divisor");
            let Instruction::Scalar(divisor) = body.values[divisor as usize].instruction else {
                unreachable!("a divisor is an argument")
            };
            let scope = self
                .state_scope(body, reducer, operands[0])
                .with("n", number)
                .with("LANES", body.width)
                .with("divisor", self.parameter(divisor))
                .with("element", self.element_at(pointer, address, &[]));
            folds.push(PartFold { number, reducer, operands, scope });
        }
        folds
    }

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
        let scope = |width| {
            Scope::new(dtype_of(operands[0]), width).with_argument(Argument::Reducer(reducer))
        };
        if !self.folds_lanes() {
            // Where lanes are different results, those past the end are simply never stored.
            let is_across = self.style.lanes == Lanes::Across;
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

    /// Statements that fold each live lane of the main body's `operands` into its own state, in the array `parts`.
    pub fn accumulate_lanes(&mut self, reducer: Reducer, operands: &[u32], parts: &str) -> String {
        let body = &self.kernel.main;
        let scope = self.state_scope(body, reducer, operands[0]);
        let step = |lane| {
            let operands =
                operands.iter().map(|&x| self.lane(&name(x), scope.dtype, body.width, lane));
            let (part, operands) =
                (format!("{parts}[{lane}]"), operands.collect::<Vec<_>>().join(", "));
            self.expand(
                &format!("if (count > {lane}) {part} = @with.add({part}, {operands});"),
                &scope,
            ) + "\n"
        };
        (0..body.width).map(step).collect()
    }

    /// The expression for a fold whose `operands` are those of each term, and then the divisor.
    pub(super) fn short_fold(&mut self, body: &Body, reducer: Reducer, operands: &[u32]) -> String {
        let (&divisor, terms) = operands.split_last().expect("a fold has a divisor");
        let scope = Scope::new(body.values[terms[0] as usize].dtype, body.width)
            .with_argument(Argument::Reducer(reducer));
        let state =
            terms.chunks(reducer.operands()).fold(String::from("@with.start()"), |state, term| {
                let term: Vec<_> = term.iter().map(|&operand| name(operand)).collect();
                format!("@with.add({state}, {})", term.join(", "))
            });
        self.expand(&format!("@with.finish({state}, {})", name(divisor)), &scope)
    }

    /// The scope of a fold's state, where its operand is a value of `body`.
    pub fn state_scope(&self, body: &Body, reducer: Reducer, operand: u32) -> Scope {
        let width = if self.folds_lanes() { 1 } else { body.width };
        Scope::new(body.values[operand as usize].dtype, width)
            .with_argument(Argument::Reducer(reducer))
    }

    /// Adds `$accumulate`, which folds the feed's values into the states `part0`, `part1`, …, and what
    /// goes with it: the feed's `$LANES` and its `$prefetch`.
    pub fn with_accumulation(&mut self, scope: Scope) -> Scope {
        self.with_accumulation_of(scope, |_| true)
    }

    /// The same where the loop has already computed the values that are not `wanted`.
    pub fn with_accumulation_of(&mut self, scope: Scope, wanted: impl Fn(usize) -> bool) -> Scope {
        let feed = &self.kernel.feeds[0];
        let scope = scope
            .with("LANES", feed.width)
            .with("prefetch", self.prefetches(feed, Ahead::AlongRow));
        let (mut step, mut operands) = (self.statements(feed, wanted), &feed.results[..]);
        for (n, &(reducer, _)) in self.kernel.folds.iter().enumerate() {
            let own =
                operands.split_off(..reducer.operands()).expect("a feed has each fold's operands");
            step += &self.accumulate(feed, reducer, own, &format!("part{n}"));
        }
        scope.with("accumulate", step)
    }
}
