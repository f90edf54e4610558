//! The passes that precede a main body which reduces or scans its own rows.

use crate::codegen::{Ahead, Expander, Lanes, Scope, name};
use crate::ir::{Class, Reducer};
use crate::kernel::{Body, Index, Instruction, Stride, Value, cost};

/// A value that costs this much is kept for later passes rather than computed again.
pub(super) const EXPENSIVE: usize = 16;

/// The most values kept beside the scans, which bounds the stack.
const STASHES: usize = 2;

/// A reduction or scan of a body's own rows.
#[derive(Clone, Copy)]
pub(super) struct Fold<'a> {
    body: &'a Body,
    pub number: usize,
    pub is_scan: bool,
    reducer: Reducer,
    pub operands: &'a [u32],
    divisor: u32,
}

pub(super) fn folds(body: &Body) -> impl Iterator<Item = Fold<'_>> {
    body.values.iter().enumerate().filter_map(move |(number, value)| {
        let (is_scan, reducer) = match value.instruction {
            Instruction::RowFold(reducer) => (false, reducer),
            Instruction::RowScan(reducer) => (true, reducer),
            _ => return None,
        };
        let (operands, divisor) = (&value.operands[..reducer.operands()], *value.operands.last()?);
        Some(Fold { body, number, is_scan, reducer, operands, divisor })
    })
}

impl Fold<'_> {
    pub fn state_scope(&self, expander: &Expander) -> Scope {
        let scope = expander.state_scope(self.body, self.reducer, self.operands[0]);
        scope
            .with("n", self.number)
            .with("m", self.number)
            .with("divisor", name(self.divisor))
            .with("x", name(self.operands[0]))
    }

    pub fn accumulate(&self, expander: &mut Expander) -> String {
        let total = format!("total{}", self.number);
        expander.accumulate(self.body, self.reducer, self.operands, &total)
    }
}

/// Adds `$passes`: a loop over the row for each fold, and between them the values that the whole row shares.
/// `$stashes` declares arrays of `stash_len` elements for the values that are kept between passes. The flag
/// `stores` says whether the main body has anything left to do.
pub(super) fn write(
    expander: &mut Expander,
    scope: Scope,
    lanes: Lanes,
    stash_len: usize,
) -> Scope {
    let body = &expander.kernel.main;
    let is_across = lanes == Lanes::Across;
    let mut passes = Passes::new(body, is_across, stash_len);
    for fold in folds(body) {
        passes.add(expander, fold);
    }
    let last = passes.for_whole_row(expander, &vec![true; body.values.len()]);

    // Memory is idle during the most expensive pass, so that one fetches the next row.
    let stores_elements = body.results.iter().any(|&store| !passes.is_shared[store as usize]);
    let main_cost = stores_elements.then(|| passes.cost(&passes.needed_for(&body.results)));
    let costs = passes.loops.iter().map(|pass| pass.cost).chain(main_cost);
    let most_expensive = costs.enumerate().max_by_key(|pass| pass.1).map(|pass| pass.0);
    let prefetches =
        expander.prefetches(body, if is_across { Ahead::AlongRow } else { Ahead::Rows(1) });
    let prefetch = |n| if Some(n) == most_expensive { prefetches.as_str() } else { "" };
    let scope = scope
        .with("prefetch", prefetch(passes.loops.len()))
        .with("stashes", passes.declarations)
        .with_flag("stores", stores_elements);
    let pass = |(n, pass): (usize, Pass)| {
        let scope = pass.scope.with("prefetch", prefetch(n));
        let scope =
            scope.with_flag("cheap", pass.cost <= 2 * cost::CHEAP_BODY || expander.loads_briefly);
        pass.before + &expander.fragment(pass.section, &scope) + "\n" + &pass.after
    };
    let text: String = passes.loops.into_iter().enumerate().map(pass).collect();
    scope.with("passes", text + &last)
}

/// One loop, and the statements around it.
struct Pass {
    before: String,
    section: &'static str,
    scope: Scope,
    cost: usize,
    after: String,
}

/// Which of a body's values each pass computes.
struct Passes<'a> {
    body: &'a Body,
    /// Whether each lane has a row of its own.
    is_across: bool,
    stash_len: usize,
    /// Whether a value is the same along the row. It is then computed outside the passes.
    is_shared: Vec<bool>,
    /// Whether a value is at hand, or an earlier pass has left it on the stack.
    is_known: Vec<bool>,
    free_stashes: usize,
    declarations: String,
    loops: Vec<Pass>,
}

impl<'a> Passes<'a> {
    fn new(body: &'a Body, is_across: bool, stash_len: usize) -> Self {
        let is_shared = body.same_along(if is_across { Index::Row } else { Index::Column });
        let (is_known, free_stashes) = (vec![false; is_shared.len()], STASHES.min(stash_len));
        let (declarations, loops) = Default::default();
        Self { body, is_across, stash_len, is_shared, is_known, free_stashes, declarations, loops }
    }

    fn scope(&self, number: usize) -> Scope {
        let place = if self.is_across { format!("i * {}", self.body.width) } else { "j".into() };
        let scope = Scope::new(self.body.values[number].dtype, self.body.width);
        scope.with("n", number).with("at", place).with("STASH", self.stash_len)
    }

    /// The statements for those `needed` values that the whole row shares, unless they are written already.
    fn for_whole_row(&mut self, expander: &mut Expander, needed: &[bool]) -> String {
        let is_new = |n: usize| needed[n] && self.is_shared[n] && !self.is_known[n];
        let text = expander.statements(self.body, is_new);
        for number in (0..needed.len()).filter(|&n| needed[n] && self.is_shared[n]) {
            self.is_known[number] = true;
            expander.replaced.insert(number, String::new());
        }
        text
    }

    /// The statement that keeps a value for the later passes.
    fn stash(&mut self, expander: &mut Expander, number: usize) -> String {
        let own = self.scope(number);
        self.declarations += &expander.expand("$E stash$n[$STASH];\n", &own);
        let reload =
            expander.expand("const $T v$n = @private.load(stash$n + $at, 1, count);", &own);
        expander.replaced.insert(number, reload);
        self.is_known[number] = true;
        expander.expand("@keep_lanes(v$n, stash$n + $at);\n", &own)
    }

    fn add(&mut self, expander: &mut Expander, fold: Fold) {
        let (number, state) = (fold.number, fold.state_scope(expander));
        if fold.is_scan && self.is_across {
            // A lane's scan is one addition, which each pass repeats.
            self.declarations += &expander.expand("$R running$n = @with.start();\n", &state);
            let statement = expander.fragment("column_scan", &state);
            expander.replaced.insert(number, statement);
            return;
        }
        let needed = self.needed_for(&self.body.values[number].operands);
        let before = self.for_whole_row(expander, &needed);
        let (cost, mut step) = (self.cost(&needed), expander.statements(self.body, |n| needed[n]));
        for worthwhile in self.worth_stashing(&needed, number) {
            step += &self.stash(expander, worthwhile);
            self.free_stashes -= 1;
        }
        let (section, after) = if fold.is_scan {
            step +=
                &(expander.fragment("scan_step", &state) + "\n" + &self.stash(expander, number));
            ("scan_pass", String::new())
        } else {
            step += &fold.accumulate(expander);
            let finish = match expander.folds_lanes() {
                true => expander.expand("@with.finish(total$n, $divisor.s0)", &state),
                false => expander.expand("@with.finish(total$n, $divisor)", &state),
            };
            let own = self.scope(number).with("result", finish);
            let result = if expander.folds_lanes() { "@splat($result)" } else { "$result" };
            if expander.folds_lanes() {
                self.declarations +=
                    &expander.fragment("row_memory", &state.clone().with_flag("by_items", false));
            }
            expander.replaced.insert(number, String::new());
            self.is_known[number] = true;
            let after = expander.expand(&format!("const $T v$n = {result};\n"), &own);
            (if self.is_across { "column_pass" } else { "row_pass" }, after)
        };
        self.loops.push(Pass {
            before,
            section,
            scope: state.with("accumulate", step),
            cost,
            after,
        });
    }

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
        (0..needed.len()).rev().filter(is_worth).take(self.free_stashes).collect()
    }

    fn cost(&self, needed: &[bool]) -> usize {
        let computed =
            (0..needed.len()).filter(|&n| needed[n] && !self.is_known[n] && !self.is_shared[n]);
        let cost = |value: &Value| match &value.instruction {
            // A CPU takes such lanes from memory one by one.
            Instruction::Load { address, .. }
                if self.is_across
                    && matches!(address.stride(Index::Column), Some(Stride::Parameter(_))) =>
            {
                EXPENSIVE
            }
            _ => self.body.cost_of(value),
        };
        computed.map(|n| cost(&self.body.values[n])).sum()
    }

    /// The values that `roots` depend on, as far down as those that are known.
    fn needed_for(&self, roots: &[u32]) -> Vec<bool> {
        let mut needed = vec![false; self.body.values.len()];
        roots.iter().for_each(|&root| needed[root as usize] = true);
        for (number, value) in self.body.values.iter().enumerate().rev() {
            if needed[number] && !self.is_known[number] {
                value.operands.iter().for_each(|&operand| needed[operand as usize] = true);
            }
        }
        needed
    }
}
