//! The names of types in OpenCL C.

use crate::ir::{Class, DType};

/// What follows a scalar type's name to make it a vector.
pub(super) fn lanes(width: usize) -> String {
    if width == 1 { String::new() } else { width.to_string() }
}

/// What follows a vector to take one of its lanes.
pub(super) fn component(width: usize, lane: usize) -> String {
    if width == 1 { String::new() } else { format!(".s{lane:x}") }
}

pub(super) fn vector(dtype: DType, width: usize) -> String {
    format!("{}{}", dtype.register(), lanes(width))
}

/// An element in memory or in an argument.
pub(super) fn element(dtype: DType) -> String {
    vector(dtype.stored(), if dtype.is_complex() { 2 } else { 1 })
}

/// The unsigned integer of an element's size, or for the widest, of its parts'.
pub(super) fn bits(dtype: DType) -> &'static str {
    DType::of(Class::Unsigned, dtype.size().min(8)).register()
}

/// Tells the instances of a section apart, and names the struct of a complex type.
pub(super) fn suffix(dtype: DType, width: usize) -> String {
    format!("{dtype:?}x{width}").to_lowercase()
}
