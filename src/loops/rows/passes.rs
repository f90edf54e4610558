//! The folds that precede a main body which reduces its own rows or columns.

use crate::codegen::{Ahead, Expander, Lanes, Scope, name};
use crate::ir::{Class, Reducer};
use crate::kernel::{Body, Instruction, cost};

/// A value that costs this much is kept for later passes rather than computed again.
const EXPENSIVE: usize = 16;

/// The most values kept, which bounds the stack.
const STASHES: usize = 2;

/// A fold of the main body.
struct Fold<'a> {
    number: usize,
    reducer: Reducer,
    operands: &'a [u32],
    divisor: u32,
}

fn folds(body: &Body) -> impl Iterator<Item = Fold<'_>> {
    body.values.iter().enumerate().filter_map(|(number, value)| {
        let Instruction::RowFold(reducer) = value.instruction else { return None };
        let (&divisor, operands) = value.operands.split_last()?;
        Some(Fold { number, reducer, operands, divisor })
    })
}

impl Fold<'_> {
    fn state_scope(&self, expander: &Expander) -> Scope {
        let scope = expander.state_scope(&expander.kernel.main, self.reducer, self.operands[0]);
        scope.with("n", self.number).with("divisor", name(self.divisor))
    }

    fn accumulate(&self, expander: &mut Expander) -> String {
        let total = format!("total{}", self.number);
        expander.accumulate(&expander.kernel.main, self.reducer, self.operands, &total)
    }
}

fn value_scope(body: &Body, number: usize) -> Scope {
    Scope::new(body.values[number].dtype, body.width).with("n", number)
}

/// A GPU's team folds its row where the main body comes to the fold. Adds `$passes`, which then only
/// declares local memory.
pub(super) fn in_registers(expander: &mut Expander, scope: Scope) -> Scope {
    let (body, mut declarations) = (&expander.kernel.main, String::new());
    for fold in folds(body) {
        let state = fold.state_scope(expander).with("accumulate", fold.accumulate(expander));
        declarations += &(expander.fragment("row_memory", &state) + "\n");
        let result = expander.expand("@with.finish(total$n, $divisor.s0)", &state);
        let own = value_scope(body, fold.number).with("result", result);
        let statement = expander.fragment("row_fold", &state)
            + &expander.expand("\nconst $T v$n = @splat($result);", &own);
        expander.replaced.insert(fold.number, statement);
    }
    scope.with("passes", declarations)
}

/// Adds `$passes`, a loop over the row or column for each fold, and `$stashes`, which declares arrays of
/// `stash_len` elements for the values that are kept between them.
pub(super) fn in_loops(
    expander: &mut Expander,
    scope: Scope,
    lanes: Lanes,
    stash_len: usize,
) -> Scope {
    let body = &expander.kernel.main;
    let (section, place) = match lanes {
        Lanes::Across => ("column_pass", format!("i * {}", body.width)),
        _ => ("row_pass", "j".into()),
    };
    let mut plan = Passes { body, stashed: Vec::new() };
    let (mut passes, mut stashes) = (Vec::new(), String::new());
    for fold in folds(body) {
        let needed = plan.needed_for(fold.operands);
        let (cost, mut step) = (plan.cost(&needed), expander.statements(body, |n| needed[n]));
        let free_stashes = if stash_len > 0 { STASHES - plan.stashed.len() } else { 0 };
        for n in plan.worth_stashing(&needed, fold.number).into_iter().take(free_stashes) {
            let own = value_scope(body, n).with("at", &place).with("STASH", stash_len);
            stashes += &expander.expand("$S stash$n[$STASH];\n", &own);
            step += &expander.expand("*(@unaligned *)(stash$n + $at) = v$n;\n", &own);
            let reload =
                expander.expand("const $T v$n = @private.load(stash$n + $at, 1, count);", &own);
            expander.replaced.insert(n, reload);
            plan.stashed.push(n);
        }
        let state = fold.state_scope(expander);
        let result = expander.expand("@with.finish(total$n, $divisor)", &state);
        let own = value_scope(body, fold.number).with("result", result);
        let statement = expander.expand("const $T v$n = $result;", &own);
        expander.replaced.insert(fold.number, statement);
        let state = state.with("accumulate", step + &fold.accumulate(expander));
        passes.push((cost, state.with_flag("cheap", cost <= 2 * cost::CHEAP_BODY)));
    }

    // Memory is idle during the most expensive pass, so that one fetches the next row.
    let main_cost = plan.cost(&plan.needed_for(&body.results));
    let costs = passes.iter().map(|pass| pass.0).chain([main_cost]);
    let most_expensive = costs.enumerate().max_by_key(|pass| pass.1).map(|pass| pass.0);
    let prefetches = expander
        .prefetches(body, if lanes == Lanes::Across { Ahead::AlongRow } else { Ahead::Rows(1) });
    let prefetch = |n| if Some(n) == most_expensive { prefetches.as_str() } else { "" };
    let scope = scope.with("prefetch", prefetch(passes.len())).with("stashes", stashes);
    let pass = |(n, (_, state)): (usize, (_, Scope))| {
        expander.fragment(section, &state.with("prefetch", prefetch(n))) + "\n"
    };
    scope.with("passes", passes.into_iter().enumerate().map(pass).collect::<String>())
}

/// Which of a body's values each pass computes.
struct Passes<'a> {
    body: &'a Body,
    /// Those that an earlier pass has left on the stack.
    stashed: Vec<usize>,
}

impl Passes<'_> {
    /// The expensive values that the pass for `fold` computes and that are used outside it, last first.
    fn worth_stashing(&self, needed: &[bool], fold: usize) -> Vec<usize> {
        let mut used_outside = vec![false; needed.len()];
        for user in (0..needed.len()).filter(|&n| !needed[n] && n != fold) {
            self.body.values[user].operands.iter().for_each(|&n| used_outside[n as usize] = true);
        }
        let is_worth = |&n: &usize| {
            needed[n]
                && used_outside[n]
                && self.body.values[n].dtype.class() == Class::Real
                && self.cost(&self.needed_for(&[n as u32])) >= EXPENSIVE
        };
        (0..needed.len()).rev().filter(is_worth).take(STASHES).collect()
    }

    fn cost(&self, needed: &[bool]) -> usize {
        let computed = (0..needed.len()).filter(|n| needed[*n] && !self.stashed.contains(n));
        computed.map(|n| self.body.cost_of(&self.body.values[n])).sum()
    }

    /// The values that `roots` depend on. Of an earlier fold, only its divisor is needed again.
    fn needed_for(&self, roots: &[u32]) -> Vec<bool> {
        let mut needed = vec![false; self.body.values.len()];
        roots.iter().for_each(|&root| needed[root as usize] = true);
        for (number, value) in self.body.values.iter().enumerate().rev() {
            let skip = match value.instruction {
                _ if !needed[number] || self.stashed.contains(&number) => continue,
                Instruction::RowFold(_) => value.operands.len() - 1,
                _ => 0,
            };
            value.operands[skip..].iter().for_each(|&operand| needed[operand as usize] = true);
        }
        needed
    }
}
