//! What a template is expanded for, and which tags hold there.

use super::library::Library;
use crate::ir::{Class, DType, Reducer};
use crate::kernel::Kernel;

/// What a loop tells all the sections in its kernel.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// The family's own sections. They are looked for before the common ones.
    pub library: &'static Library,
    pub lanes: Lanes,
}

/// What the lanes of one value have to do with each other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lanes {
    /// They lie `gap` columns apart in one row.
    Along,
    /// As `Along`, but a GPU may store them at once, since the gap is 1.
    Adjacent,
    /// Narrow neighbours, which a GPU loads and stores as words.
    Wordwise,
    /// Each belongs to a different fold.
    Across,
}

/// The type, the width and the variables for one piece of text.
#[derive(Clone)]
pub(crate) struct Scope {
    pub dtype: DType,
    pub width: usize,
    /// What `@with.name` hands on.
    pub argument: Argument,
    variables: Vec<(&'static str, String)>,
    flags: Vec<(&'static str, bool)>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Argument {
    None,
    Reducer(Reducer),
    /// An address space, a type or a distribution.
    Word(String),
}

impl Scope {
    pub fn new(dtype: DType, width: usize) -> Self {
        Self { dtype, width, argument: Argument::None, variables: Vec::new(), flags: Vec::new() }
    }

    /// Sets what `$name` becomes.
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    /// Sets what `#if $name` finds.
    pub fn with_flag(mut self, name: &'static str, holds: bool) -> Self {
        self.flags.push((name, holds));
        self
    }

    pub fn with_argument(self, argument: Argument) -> Self {
        Self { argument, ..self }
    }

    pub fn with_type(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rev().find(|entry| entry.0 == name).map(|entry| entry.1.as_str())
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.flags.iter().rev().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

impl Style {
    /// Whether a state is a scalar that takes in a value's lanes one by one, rather than a vector.
    pub fn folds_lanes(&self, kernel: &Kernel) -> bool {
        kernel.is_gpu() && self.lanes != Lanes::Across
    }

    /// Whether a tag, of a section or of an `#if`, holds. `None` if there is no such tag.
    pub(super) fn holds(&self, tag: &str, kernel: &Kernel, scope: &Scope) -> Option<bool> {
        if let Some(opposite) = tag.strip_prefix('!') {
            return self.holds(opposite, kernel, scope).map(|holds| !holds);
        }
        let (&Scope { dtype, width, .. }, dialect) = (scope, kernel.dialect);
        Some(match tag {
            "gpu" => kernel.is_gpu(),
            "cpu" => !kernel.is_gpu(),
            "nvidia" => dialect.nvidia > 0,
            "ampere" => dialect.nvidia >= 8,
            "extended" => dialect.extended,
            "mesa" => dialect.mesa,
            "inexact" => dialect.inexact,
            "scalar" => width == 1,
            "sixteen" => width == 16,
            "real" => dtype.class() == Class::Real,
            "floating" => dtype.is_float(),
            "complex" => dtype.is_complex(),
            "plain" => !dtype.is_complex(),
            "single" => dtype.real() == DType::F32,
            "double" => dtype.real() == DType::F64,
            "bool" => dtype == DType::Bool,
            "integer" => dtype.is_integer(),
            "signed" => dtype.class() == Class::Signed,
            "long" => dtype.is_integer() && dtype.size() == 8,
            "narrow" => dtype.is_integer() && dtype.size() < 4,
            "word" => dtype.size() == 4,
            "byte" => dtype.is_integer() && dtype.size() == 1,
            "wordwise" => self.lanes == Lanes::Wordwise,
            "adjacent" => matches!(self.lanes, Lanes::Wordwise | Lanes::Adjacent),
            "seeded" => self.folds_lanes(kernel),
            _ => return None,
        })
    }
}
