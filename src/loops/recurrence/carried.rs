//! What is compiled into a recurrence's loop, and its text.

use crate::codegen::{Argument, Config, Expander, Lanes, Library, Scope, Style, name, templates};
use crate::ir::recurrence::{COEFFICIENTS, Recurrence};
use crate::kernel::{Body, CPU_WIDTH};
use crate::loops::shared::shares::Shares;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> =
    templates!["recurrence/shares.cl", "recurrence/linear.cl", "recurrence/sections.cl"];

/// A CPU runs this many slots at once, which hides the wait for each step.
pub(super) const CPU_LANES: usize = 2 * CPU_WIDTH;

/// The numbers in a section's table: its coefficients, and four for each level of a scan.
pub(super) const TABLE_LEN: usize = COEFFICIENTS + 4 * 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Carried {
    pub recurrence: Recurrence,
    pub shares: Shares,
    /// The most rows in a band.
    pub tallest: usize,
}

/// Statements that leave a body's first result for row `i` and column `j` in `element`.
fn one_element(expander: &mut Expander, body: &Body) -> String {
    let scope = Scope::new(body.result_type(), body.width).with("x", name(body.results[0]));
    let scope = scope.with("feed", expander.all_statements(body));
    expander.fragment("one_element", &scope)
}

impl Config for Carried {
    fn family(&self) -> &'static str {
        "recurrence"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Across }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, Self { recurrence, shares, tallest }) = (expander.kernel, *self);
        let (data, second) = (&kernel.feeds[0], &kernel.feeds[1]);
        let width = if kernel.is_gpu() { 1 } else { CPU_LANES };
        let scope = shares.scope(data.result_type(), width, [false; 2]);
        let mut fill = shares.fill(expander, &scope, data, ["tile", &name(data.results[0])]);
        let mut tiles = expander.fragment("share_tile", &scope.clone().with("tile", "tile"));
        let (kind, second) = match recurrence {
            Recurrence::Linear { is_steady: true } => ("linear", one_element(expander, second)),
            Recurrence::Linear { is_steady: false } => {
                let (factors, value) =
                    (scope.clone().with("tile", "factors"), name(second.results[0]));
                fill =
                    [fill, shares.fill(expander, &scope, second, ["factors", &value])].join("\n");
                tiles = [tiles, expander.fragment("share_tile", &factors)].join("\n");
                ("linear", String::new())
            }
            Recurrence::Sections { .. } => {
                let lanes = Scope::new(second.result_type(), second.width);
                let copy = |(n, &value): (usize, &u32)| {
                    let place = n / COEFFICIENTS * TABLE_LEN + n % COEFFICIENTS;
                    format!("tables[{place}] = @first({});\n", name(value))
                };
                let copies: String = second.results.iter().enumerate().map(copy).collect();
                ("sections", expander.all_statements(second) + &expander.expand(&copies, &lanes))
            }
        };
        let drain = match recurrence.gives_state() {
            true => {
                let lanes = expander.with_main(Scope::new(data.result_type(), kernel.main.width));
                expander.fragment("store_element", &lanes)
            }
            false => shares.drain(expander, &scope),
        };
        let given = kernel.feeds.get(2).map(|states| one_element(expander, states));
        let scope = (scope.with_argument(Argument::Word(kind.into())))
            .with("kind", kind)
            .with("tiles", tiles)
            .with("fill", fill)
            .with("drain", drain)
            .with("second", second)
            .with("SECTIONS", recurrence.sections())
            .with("TABLE", TABLE_LEN)
            .with("TALLEST", tallest)
            .with_flag("cascades", recurrence.sections() > 1)
            .with("UNROLLED", if kernel.is_gpu() { 16 } else { 1 })
            .with_flag("steady", !recurrence.has_two_tiles())
            .with_flag("gives_state", recurrence.gives_state())
            .with_flag("takes_state", given.is_some())
            .with("given", given.unwrap_or_default());
        expander.fragment("recurrence_loop", &scope)
    }
}
