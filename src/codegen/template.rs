//! Expanding the sections of `kernels/` for a type and a width. `kernels/README.md` gives the syntax.
//!
//! Recursion here follows the nesting of hand-written sections, never of users' expressions.

use super::library::{self, Section};
use super::scope::{Argument, Scope, Style};
use super::types;
use crate::ir::{DType, Reducer, STORE_ALIGNMENT};
use crate::kernel::{Kernel, PILE_DEPTH};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How far along a packed row a CPU looks ahead.
pub(super) const PREFETCH_BYTES: usize = 768;

/// Collects the definitions that a kernel uses, each once and after those that it uses in turn.
pub(crate) struct Expander<'a> {
    pub kernel: &'a Kernel,
    /// Statements that the loop wants in place of the usual ones, by the number of their value. A loop
    /// with several bodies clears it after each.
    pub replaced: FxHashMap<usize, String>,
    pub(super) style: Style,
    /// As [`Kernel::is_lengthy`] and [`Kernel::loads_briefly`].
    pub(super) is_lengthy: bool,
    pub loads_briefly: bool,
    pub(super) definitions: String,
    /// The declarations of the random vectors' memos, by number.
    pub(super) memos: BTreeMap<usize, String>,
    defined: FxHashSet<String>,
    marks_lines: bool,
    /// The section that is being expanded, which a panic names.
    section: Option<&'static Section>,
}

fn word(text: &str, is_part: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !is_part(c)).unwrap_or(text.len()))
}

/// Splits `{inside}rest`.
fn braced(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let closes = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    };
    let end = text.find(closes).expect("braces in templates match");
    (text[1..end].trim(), &text[end + 1..])
}

/// The number that starts `text`, and whether it is a floating one.
fn number(text: &str) -> (&str, bool) {
    let exponent = if text.starts_with("0x") { 'p' } else { 'e' };
    let mut previous = ' ';
    let ends = |c: char| {
        let is_sign = "+-".contains(c) && std::mem::replace(&mut previous, c) == exponent;
        previous = c;
        !(c.is_ascii_alphanumeric() || c == '.' || is_sign)
    };
    let literal = &text[..text.find(ends).unwrap_or(text.len())];
    (literal, literal.contains(['.', exponent]))
}

/// Appends `text`, with its later lines indented as the current one is.
fn append(out: &mut String, text: &str) {
    let line = &out[out.rfind('\n').map_or(0, |at| at + 1)..];
    let indent = format!("\n{}", word(line, |c| c == ' ').0);
    *out += &text.trim_end_matches('\n').replace('\n', &indent);
}

impl<'a> Expander<'a> {
    pub(super) fn new(kernel: &'a Kernel, style: Style, marks_lines: bool) -> Self {
        let (replaced, definitions, memos, defined, section) = Default::default();
        Self {
            is_lengthy: kernel.is_lengthy(),
            loads_briefly: kernel.loads_briefly(),
            kernel,
            replaced,
            style,
            definitions,
            memos,
            defined,
            marks_lines,
            section,
        }
    }

    /// Templates are part of the crate, so a fault in one is a bug and no error for users.
    pub(super) fn fail(&self, fault: &str) -> ! {
        match self.section {
            Some(Section { path, line, .. }) => panic!("kernels/{path}:{line}: {fault}"),
            None => panic!("{fault}"),
        }
    }

    fn fail_to_find(&self, name: &str, scope: &Scope) -> ! {
        match self.style.library.named(name).iter().chain(library::COMMON.named(name)).next() {
            Some(Section { path, line, .. }) => self.fail(&format!(
                "no section `{name}` has tags that hold for {:?} of width {}; see kernels/{path}:{line}",
                scope.dtype, scope.width
            )),
            None => self.fail(&format!("the family's and the common files have no section `{name}`")),
        }
    }

    /// As [`Style::folds_lanes`].
    pub fn folds_lanes(&self) -> bool {
        self.style.folds_lanes(self.kernel)
    }

    /// The first section of this name whose tags all hold.
    fn find(&self, name: &str, scope: &Scope) -> Option<&'static Section> {
        let fits = |section: &&Section| {
            section.tags.iter().all(|tag| {
                self.style.holds(tag, self.kernel, scope).unwrap_or_else(|| {
                    panic!("kernels/{}:{}: there is no tag `{tag}`", section.path, section.line)
                })
            })
        };
        self.style.library.named(name).iter().chain(library::COMMON.named(name)).find(fits)
    }

    fn expand_section(&mut self, section: &'static Section, scope: &Scope) -> String {
        let outer = self.section.replace(section);
        let text = match self.marks_lines && !section.is_expression {
            true => self.expand(&section.with_lines(), scope),
            false => self.expand(section.text, scope),
        };
        self.section = outer;
        text
    }

    /// Adds a definition, unless one of that name is there.
    pub fn define(&mut self, name: &str, text: impl FnOnce(&mut Self) -> String) {
        if self.defined.insert(name.to_owned()) {
            let text = text(self);
            self.definitions += text.trim_end();
            self.definitions += if text.starts_with("#define") { "\n" } else { "\n\n" };
        }
    }

    /// The type of a value in registers. A complex one is a pair of vectors.
    pub fn value_type(&mut self, dtype: DType, width: usize) -> String {
        let part = types::vector(dtype, width);
        if !dtype.is_complex() {
            return part;
        }
        let name = types::suffix(dtype, width);
        self.define(&name, |_| format!("typedef struct {{ {part} re, im; }} {name};"));
        name
    }

    fn fields(&self, scope: &Scope) -> (Reducer, Vec<(&'static str, DType)>) {
        let Argument::Reducer(reducer) = scope.argument else {
            unreachable!("only reducers have states")
        };
        (reducer, reducer.fields(scope.dtype, self.kernel.index))
    }

    fn words(&self, scope: &Scope) -> usize {
        (self.fields(scope).0.state_bytes(scope.dtype, self.kernel.index) * scope.width).div_ceil(4)
    }

    fn state_type(&mut self, scope: &Scope) -> String {
        let (reducer, fields) = self.fields(scope);
        let name = format!("{}_state_{}", reducer.name(), types::suffix(scope.dtype, scope.width));
        self.define(&name, |this| {
            let field =
                |&(field, dtype)| format!("{} {field}; ", this.value_type(dtype, scope.width));
            format!("typedef struct {{ {}}} {name};", fields.iter().map(field).collect::<String>())
        });
        name
    }

    /// The name to call a section by, or the builtin's if there is no section.
    fn instance(&mut self, name: &str, scope: &Scope) -> String {
        let find = |name: &str| self.find(name, scope);
        let qualified = match &scope.argument {
            Argument::None => name.to_owned(),
            Argument::Reducer(reducer) => format!("{}_{name}", reducer.name()),
            Argument::Word(word) => format!("{name}_{word}"),
        };
        let Some(section) = find(&qualified).or_else(|| find(name)) else {
            if !library::BUILTINS.contains(&name) {
                self.fail_to_find(name, scope);
            }
            return name.to_owned();
        };
        let mangled = format!("{qualified}_{}", types::suffix(scope.dtype, scope.width));
        let own = Scope::new(scope.dtype, scope.width)
            .with_argument(scope.argument.clone())
            .with("self", &mangled)
            .with("name", name);
        self.define(&mangled, |this| {
            if !section.is_expression {
                return this.expand_section(section, &own);
            }
            let count =
                (0..4).rfind(|n| section.text.contains(&format!("${n}"))).map_or(0, |n| n + 1);
            let names = &["_a", "_b", "_c", "_d"][..count];
            let operands: Vec<_> = names.iter().map(|name| format!("({name})")).collect();
            let list = if count == 0 { String::new() } else { format!("({})", names.join(", ")) };
            let mark = if this.marks_lines { section.mark(0) } else { String::new() };
            format!("{mark}#define {mangled}{list} ({})", this.substitute(section, &operands, own))
        });
        mangled
    }

    fn substitute(
        &mut self,
        section: &'static Section,
        operands: &[String],
        scope: Scope,
    ) -> String {
        let named = ["0", "1", "2", "3", "4"].into_iter().zip(operands);
        self.expand_section(
            section,
            &named.fold(scope, |scope, (name, operand)| scope.with(name, operand)),
        )
    }

    /// An expression that applies a section to variables.
    pub fn call(&mut self, name: &str, operands: &[String], scope: Scope) -> String {
        match self.find(name, &scope) {
            Some(section) if section.is_expression => self.substitute(section, operands, scope),
            _ => format!("{}({})", self.instance(name, &scope), operands.join(", ")),
        }
    }

    /// The text of a section that is a run of statements.
    pub fn fragment(&mut self, name: &str, scope: &Scope) -> String {
        match self.find(name, scope) {
            Some(section) => self.expand_section(section, scope),
            None => self.fail_to_find(name, scope),
        }
    }

    pub fn expand(&mut self, text: &str, scope: &Scope) -> String {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (text, mut out) = (self.select_lines(text, scope), String::new());
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            rest = match first {
                '@' => {
                    let (path, after) = word(&rest[1..], |c| is_name(c) || c == '.');
                    out += &self.reference(path, scope);
                    after
                }
                '$' => self.directive(&rest[1..], scope, &mut out),
                '0'..='9' => {
                    let (literal, is_floating) = number(rest);
                    out += literal;
                    // An unmarked literal is a `double`, which some devices lack.
                    out += if is_floating && scope.dtype.real() == DType::F32 { "f" } else { "" };
                    &rest[literal.len()..]
                }
                _ => {
                    let length = word(rest, is_name).0.len().max(first.len_utf8());
                    out += &rest[..length];
                    &rest[length..]
                }
            };
        }
        out
    }

    /// `name`, after any prefixes that say what it is to be expanded for.
    fn reference(&mut self, path: &str, from: &Scope) -> String {
        let (prefixes, name) = path.rsplit_once('.').unwrap_or(("", path));
        let mut scope = Scope::new(from.dtype, from.width);
        for prefix in prefixes.split_terminator('.') {
            match prefix {
                "real" => scope.dtype = scope.dtype.real(),
                "complex" => scope.dtype = scope.dtype.complex(),
                "single" => scope.dtype = DType::F32,
                "index" => scope.dtype = self.kernel.index,
                "global" | "local" | "private" | "uniform" | "normal" | "bits" | "min" | "max" => {
                    scope.argument = Argument::Word(prefix.into())
                }
                "one" => scope.width = 1,
                "with" => scope.argument = from.argument.clone(),
                _ => self.fail(&format!("`@{path}` has an unknown prefix")),
            }
        }
        self.instance(name, &scope)
    }

    /// Expands what follows a `$`, and returns the text after it.
    fn directive<'t>(&mut self, text: &'t str, scope: &Scope, out: &mut String) -> &'t str {
        let (name, rest) = match text.as_bytes()[0] {
            b'0'..=b'9' | b'.' => text.split_at(1),
            _ => word(text, |c| c.is_ascii_alphabetic()),
        };
        if !["lanes", "each", "words", "fields", "folds", "pick", "use"].contains(&name) {
            let value =
                scope.variable(name).map_or_else(|| self.built_in(name, scope), str::to_owned);
            append(out, &value);
            return rest;
        }
        let (inside, rest) = braced(rest);
        let lanes = |scope: &Scope| -> Vec<_> {
            let lane = |l| scope.clone().with("l", l).with(".", types::component(scope.width, l));
            (0..scope.width).map(lane).collect()
        };
        let (scopes, inside) = match name {
            "lanes" | "each" => (lanes(scope), inside),
            "words" => {
                ((0..self.words(scope)).map(|l| scope.clone().with("l", l)).collect(), inside)
            }
            "fields" => (self.field_scopes(scope), inside),
            "folds" => (self.fold_scopes(scope), inside),
            "pick" => {
                let (single, double) = inside.split_once(", ").expect("`$pick` has two parts");
                (
                    vec![scope.clone()],
                    if scope.dtype.real() == DType::F32 { single } else { double },
                )
            }
            _ => {
                let named = self.expand(inside, scope);
                let text = match named.split_once(' ') {
                    Some((name, inner)) => self.fragment(name, &scope.clone().with("inner", inner)),
                    None => self.fragment(&named, scope),
                };
                append(out, &text);
                return rest;
            }
        };
        let copies: Vec<_> = scopes.iter().map(|scope| self.expand(inside, scope)).collect();
        append(out, &copies.join(if name == "lanes" { ", " } else { "\n" }));
        rest
    }

    /// One for each vector in a reducer's state, with its path as `$f`.
    fn field_scopes(&self, scope: &Scope) -> Vec<Scope> {
        let parts = |(field, dtype): (&'static str, DType)| {
            let parts: &[&str] = if dtype.is_complex() { &[".re", ".im"] } else { &[""] };
            parts.iter().map(move |part| {
                scope.clone().with_type(dtype.real()).with("f", format!("{field}{part}"))
            })
        };
        self.fields(scope).1.into_iter().flat_map(parts).collect()
    }

    /// One for each of the kernel's folds, with its number as `$n`.
    fn fold_scopes(&self, scope: &Scope) -> Vec<Scope> {
        let fold = |(n, &(reducer, dtype)): (usize, &(Reducer, DType))| {
            scope.clone().with_type(dtype).with_argument(Argument::Reducer(reducer)).with("n", n)
        };
        self.kernel.folds.iter().enumerate().map(fold).collect()
    }

    fn built_in(&mut self, name: &str, scope: &Scope) -> String {
        let (&Scope { dtype, width, .. }, is_batched) = (scope, self.kernel.is_batched);
        match (name, &scope.argument) {
            ("T", _) => self.value_type(dtype, width),
            ("X", _) => self.value_type(dtype, 1),
            ("C", _) => self.value_type(dtype.complex(), width),
            ("V", _) => types::vector(dtype, width),
            ("S", _) => dtype.register().into(),
            ("E", _) => types::element(dtype),
            ("M", _) => types::vector(dtype.comparison(), width),
            ("U", _) => format!("u{}", types::vector(dtype.comparison(), width)),
            ("B", _) => types::vector(DType::Bool, width),
            ("I", _) => types::vector(self.kernel.index, width),
            ("N", _) => types::lanes(width),
            ("W", _) => width.to_string(),
            ("R", _) => self.state_type(scope),
            ("A", Argument::Word(word)) => word.clone(),
            ("GROUP", _) => self.kernel.group.to_string(),
            ("GROUPID", _) => if is_batched { "group_id" } else { "get_group_id(0)" }.into(),
            ("GROUPS", _) => if is_batched { "batch_groups" } else { "get_num_groups(0)" }.into(),
            ("GLOBALID", _) => if is_batched { "global_id" } else { "get_global_id(0)" }.into(),
            ("ALIGNMENT", _) => STORE_ALIGNMENT.to_string(),
            ("WORDS", _) => self.words(scope).to_string(),
            ("AHEAD", _) => PREFETCH_BYTES.to_string(),
            ("DEPTH", _) => PILE_DEPTH.to_string(),
            _ => self.fail(&format!("there is no variable `${name}`")),
        }
    }
}
