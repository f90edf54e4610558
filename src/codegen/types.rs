//! The names of types in OpenCL C.

use crate::ir::DType;

/// What follows a scalar type's name to make it a vector.
pub(super) fn lanes(width: usize) -> String {
    if width == 1 { String::new() } else { width.to_string() }
}

/// What follows a vector to take one of its lanes.
pub(super) fn component(width: usize, lane: usize) -> String {
    if width == 1 { String::new() } else { format!(".s{lane:x}") }
}

/// One part of a value in a register. A `bool` there is the result of a comparison of `int`s.
pub(super) fn scalar(dtype: DType) -> &'static str {
    match dtype {
        DType::F32 | DType::C32 => "float",
        DType::F64 | DType::C64 => "double",
        DType::U8 => "uchar",
        DType::I32 | DType::Bool => "int",
        DType::U32 => "uint",
        DType::I64 => "long",
        DType::U64 => "ulong",
    }
}

pub(super) fn vector(dtype: DType, width: usize) -> String {
    format!("{}{}", scalar(dtype), lanes(width))
}

/// The signed integers that are as wide as a value's parts, which is what comparing them gives.
pub(super) fn mask(dtype: DType, width: usize) -> String {
    let name = match scalar(dtype) {
        "uchar" => "char",
        "float" | "int" | "uint" => "int",
        _ => "long",
    };
    format!("{name}{}", lanes(width))
}

/// An element in memory or in an argument.
pub(super) fn element(dtype: DType) -> String {
    vector(dtype.stored(), if dtype.is_complex() { 2 } else { 1 })
}

/// The unsigned integer of an element's size, or for the widest, of its parts'.
pub(super) fn bits(dtype: DType) -> &'static str {
    match dtype.size() {
        1 => "uchar",
        4 => "uint",
        _ => "ulong",
    }
}

/// Tells the instances of a section apart, and names the struct of a complex type.
pub(super) fn suffix(dtype: DType, width: usize) -> String {
    format!("{dtype:?}x{width}").to_lowercase()
}
