//! Statements that move operands into a loop's tiles, and results out of them.

use super::scope::{Argument, Scope};
use super::template::Expander;
use super::types;
use crate::kernel::{CPU_WIDTH, Index, Instruction, Stride};
use std::collections::BTreeMap;

impl Expander<'_> {
    /// Adds `$tiles`, which declares tiles of `tile_len` elements. `$fill` and `$drain` move the
    /// elements of their loads and stores, and the flags `fills` and `drains` say if there are any.
    pub fn with_tiles(&mut self, scope: Scope, tile_len: usize) -> Scope {
        let scope = scope.with("TILE", tile_len);
        let (mut tiles, mut fill, mut drain) = (BTreeMap::new(), String::new(), String::new());
        for value in self.kernel.values() {
            let (pointer, address, tile, section, text) = match &value.instruction {
                Instruction::Load { pointer, address, tile: Some(tile) } => {
                    (pointer, address, tile, "fill_tile", &mut fill)
                }
                Instruction::Store { pointer, address, tile: Some(tile) } => {
                    (pointer, address, tile, "drain_tile", &mut drain)
                }
                _ => continue,
            };
            // A CPU can load a column as a vector, if its elements are neighbours and fit in a lane.
            let turns = address.stride(Index::Row) == Some(Stride::Forward)
                && address.is_even_in(Index::Row)
                && value.dtype.size() <= 8;
            let mut own = scope
                .clone()
                .with_type(value.dtype)
                .with("n", tile)
                .with("element", self.element_at(*pointer, address, &[]))
                .with("along", self.times(address.stride(Index::Column), "1"))
                .with_flag("turns", turns);
            if !self.kernel.is_gpu() {
                own = own.with_argument(Argument::Word(types::bits(value.dtype).into()));
                own.width = CPU_WIDTH;
            }
            tiles.insert(tile, self.fragment("tile", &own) + "\n");
            *text += &(self.fragment(section, &own) + "\n");
        }
        scope
            .with("tiles", tiles.into_values().collect::<String>())
            .with_flag("fills", !fill.is_empty())
            .with_flag("drains", !drain.is_empty())
            .with("fill", fill)
            .with("drain", drain)
    }
}
