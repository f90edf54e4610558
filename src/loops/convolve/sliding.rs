//! What is compiled into a convolution's loop, and its text.

use crate::codegen::{Ahead, Config, Expander, Lanes, Library, Scope, Style, name, templates};
use crate::kernel::CPU_WIDTH;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> =
    templates!["convolve/turns.cl", "convolve/gpu.cl", "convolve/cpu.cl"];

/// Taps slide over a tile of the data, a turn at a time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sliding {
    /// These four are as in `Room`.
    pub share: usize,
    pub pack: usize,
    pub tile: usize,
    pub taps: usize,
    pub outer_axes: usize,
    pub has_branches: bool,
    /// Whether a GPU's item issues all its stores together. With side taps, that is slower by a tenth.
    pub stores_at_once: bool,
    /// Whether a result has too many terms for one chain. Several groups may then share its turns.
    pub is_long: bool,
    pub is_swapped: bool,
}

/// A type of this many bytes, which a GPU moves at once.
fn word(bytes: usize) -> &'static str {
    match bytes {
        4 => "uint",
        8 => "uint2",
        _ => "uint4",
    }
}

impl Config for Sliding {
    fn family(&self) -> &'static str {
        "convolve"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let kernel = expander.kernel;
        let ([data, taps], main) = ([&kernel.feeds[0], &kernel.feeds[1]], &kernel.main);
        let (dtype, tap_type) = (data.result_type(), taps.result_type());
        let index = Scope::new(kernel.index, 1);
        let outer = (0..self.outer_axes)
            .map(|n| expander.fragment("outer_axis", &index.clone().with("n", n)) + "\n");
        let outer: String = outer.collect();

        let tap = Scope::new(tap_type, taps.width)
            .with("feed", expander.all_statements(taps))
            .with("x", name(taps.results[0]));
        // A CPU sums in the widest vectors that it has, whatever the bodies' width.
        let width = if kernel.is_gpu() {
            1
        } else {
            (self.share * dtype.size() / dtype.real().size() / 8).max(CPU_WIDTH)
        };
        let mut scope = Scope::new(dtype, data.width)
            .with("feed", expander.all_statements(data))
            .with("prefetch", expander.prefetches(data, Ahead::AlongRow))
            .with("x", name(data.results[0]))
            .with("outer", outer)
            .with("tap", expander.fragment("read_tap", &tap))
            .with("H", expander.expand("$E", &tap))
            .with("SHARE", self.share)
            .with("PACK", self.pack)
            .with("DATAWORD", word(self.pack * dtype.size()))
            .with("TAPWORD", word(self.pack * tap_type.size()))
            .with("TILE", self.tile)
            .with("TAPS", self.taps)
            .with_flag("cheap", kernel.is_cheap())
            .with_flag("real_taps", !tap_type.is_complex())
            .with_flag("branches", self.has_branches)
            .with_flag("stores_at_once", self.stores_at_once && kernel.is_cheap())
            .with_flag("many_terms", self.is_long)
            .with_flag("swapped", self.is_swapped);
        let fill = expander.fragment("fill_strand", &scope);
        scope.width = main.width;
        let collect = expander.fragment("collect", &scope);
        scope = expander.with_collected(scope, &collect);
        let drain = expander.fragment("drain_row", &scope);
        scope.width = width;
        if kernel.is_gpu() {
            let nest = |later: String, n: usize| {
                expander.fragment("last_tap", &scope.clone().with("n", n).with("later", later))
            };
            let last_taps = (0..self.share + self.pack - 1).rev().fold(String::new(), nest);
            scope = scope.with("last", last_taps);
        }
        expander.fragment("convolve_loop", &scope.with("fill", fill).with("drain", drain))
    }
}
