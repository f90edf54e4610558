//! The passes that precede a main body which folds its own rows or columns.

use super::skeleton::CHEAP;
use super::template::{Expander, Scope};
use crate::device::Form;
use crate::fuse::kernel::{Body, Instruction, Skeleton};
use crate::ir::DType;

/// A value that costs this much is kept for later passes rather than computed again.
const DEAR: usize = 16;

/// The most values kept, which bounds the stack.
const STASHES: usize = 2;

impl Expander<'_> {
    /// Adds a `section` for each of the main body's folds. One of them, or else the main body, prefetches.
    pub fn passes(&mut self, section: &str, scope: Scope) -> Scope {
        let (kernel, body) = (self.kernel, &self.kernel.main);
        let (mut passes, mut stashes) = (Vec::new(), String::new());
        for (number, value) in body.values.iter().enumerate() {
            let Instruction::RowFold(reducer) = value.instruction else { continue };
            let operands = &value.operands[..value.operands.len() - 1];
            let mut scope = self.state_scope(body, reducer, operands[0]).with("n", number);
            let needed = self.needed_for(body, operands);
            let cost = self.cost(body, &needed);
            if !kernel.folds_lanes() {
                let mut step = self.statements(body, |n| needed[n]);
                for n in self.worth_stashing(body, &needed, number) {
                    let own = Scope::new(body.values[n].dtype, body.width).with("n", n);
                    stashes += &self.expand("$S stash$n[$ROOM];\n", &own);
                    let own = own.with("at", self.place_in_stash());
                    step += &self.expand("*(@unaligned *)(stash$n + $at) = v$n;\n", &own);
                    self.stashed.push(n);
                }
                step += &self.accumulate(body, reducer, operands, &format!("total{number}"));
                scope = scope.with("step", step).with("cheap", cost <= 2 * CHEAP);
            }
            passes.push((cost, scope));
        }
        // Memory is idle during the dearest pass, so that one fetches the next row.
        let main_cost = self.cost(body, &self.needed_for(body, &body.results));
        let costs = passes.iter().map(|pass| pass.0).chain([main_cost]);
        let dearest = costs.enumerate().max_by_key(|pass| pass.1).map(|pass| pass.0);
        let prefetches = self.prefetches(body);
        let prefetch = |n| if Some(n) == dearest { prefetches.as_str() } else { "" };
        let scope = scope.with("prefetch", prefetch(passes.len())).with("stashes", stashes);
        let pass = |(n, (_, scope)): (usize, (_, Scope))| {
            self.fragment(section, &scope.with("prefetch", prefetch(n))) + "\n"
        };
        scope.with("passes", passes.into_iter().enumerate().map(pass).collect::<String>())
    }

    /// Where a stash holds the lanes at `i` and `j`.
    pub fn place_in_stash(&self) -> String {
        match self.kernel.skeleton {
            Skeleton::WholeColumns => format!("i * {}", self.kernel.main.width),
            _ => "j".into(),
        }
    }

    /// The dear values that the pass for `fold` computes and that are used outside it.
    fn worth_stashing(&self, body: &Body, needed: &[bool], fold: usize) -> Vec<usize> {
        let mut used_outside = vec![false; needed.len()];
        for user in (0..needed.len()).filter(|&n| !needed[n] && n != fold) {
            body.values[user].operands.iter().for_each(|&n| used_outside[n as usize] = true);
        }
        let is_worth = |&n: &usize| {
            needed[n]
                && used_outside[n]
                && matches!(body.values[n].dtype, DType::F32 | DType::F64)
                && self.cost(body, &self.needed_for(body, &[n as u32])) >= DEAR
        };
        let has_room = self.kernel.form == Form::Cpu && self.kernel.room > 0;
        let room = if has_room { STASHES - self.stashed.len() } else { 0 };
        (0..needed.len()).rev().filter(is_worth).take(room).collect()
    }

    fn cost(&self, body: &Body, needed: &[bool]) -> usize {
        let computed = (0..needed.len()).filter(|n| needed[*n] && !self.stashed.contains(n));
        computed.map(|n| body.cost_of(&body.values[n])).sum()
    }

    /// The values that `roots` depend on. Of an earlier fold, only its divisor is needed again.
    fn needed_for(&self, body: &Body, roots: &[u32]) -> Vec<bool> {
        let mut needed = vec![false; body.values.len()];
        roots.iter().for_each(|&root| needed[root as usize] = true);
        for (number, value) in body.values.iter().enumerate().rev() {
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
