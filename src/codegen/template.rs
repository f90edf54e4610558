//! Expanding the sections of `kernels/` for a type and a width. `kernels/README.md` gives the syntax.
//!
//! Recursion here follows the nesting of hand-written sections, never of users' expressions.

use super::body::PREFETCH_BYTES;
use super::{library, types};
use crate::fuse::kernel::{Kernel, PILE_DEPTH};
use crate::ir::{DType, Reducer};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// What a text is expanded for.
#[derive(Clone)]
pub(super) struct Scope {
    pub dtype: DType,
    pub width: usize,
    /// What `@with.name` hands on.
    pub argument: Argument,
    variables: Vec<(&'static str, String)>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Argument {
    None,
    Reducer(Reducer),
    /// An address space, a type or a distribution.
    Word(String),
}

impl Scope {
    pub fn new(dtype: DType, width: usize) -> Self {
        Self { dtype, width, argument: Argument::None, variables: Vec::new() }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    pub fn given(self, argument: Argument) -> Self {
        Self { argument, ..self }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rev().find(|entry| entry.0 == name).map(|entry| entry.1.as_str())
    }
}

/// Collects the definitions that a kernel uses, each once and after those that it uses in turn.
pub(super) struct Expander<'a> {
    pub kernel: &'a Kernel,
    pub definitions: String,
    /// The values of the main body that a pass has left on the stack.
    pub stashed: Vec<usize>,
    /// The declarations of the random vectors' memos, by number.
    pub memos: BTreeMap<usize, String>,
    defined: FxHashSet<String>,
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
    pub fn new(kernel: &'a Kernel) -> Self {
        let (definitions, stashed, memos, defined) = Default::default();
        Self { kernel, definitions, stashed, memos, defined }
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
        self.fields(scope).0.state_bytes(scope.dtype, self.kernel.index).div_ceil(4)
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
        let find = |name: &str| library::find(name, self.kernel, scope.dtype, scope.width);
        let qualified = match &scope.argument {
            Argument::None => name.to_owned(),
            Argument::Reducer(reducer) => format!("{}_{name}", reducer.name()),
            Argument::Word(word) => format!("{name}_{word}"),
        };
        let Some(section) = find(&qualified).or_else(|| find(name)) else { return name.to_owned() };
        let mangled = format!("{qualified}_{}", types::suffix(scope.dtype, scope.width));
        let own = Scope::new(scope.dtype, scope.width)
            .given(scope.argument.clone())
            .with("self", &mangled)
            .with("name", name);
        self.define(&mangled, |this| {
            if !section.is_expression {
                return this.expand(section.text, &own);
            }
            let count =
                (0..4).rfind(|n| section.text.contains(&format!("${n}"))).map_or(0, |n| n + 1);
            let names = &["_a", "_b", "_c", "_d"][..count];
            let operands: Vec<_> = names.iter().map(|name| format!("({name})")).collect();
            let list = if count == 0 { String::new() } else { format!("({})", names.join(", ")) };
            format!("#define {mangled}{list} ({})", this.substitute(section.text, &operands, own))
        });
        mangled
    }

    fn substitute(&mut self, text: &str, operands: &[String], scope: Scope) -> String {
        let named = ["0", "1", "2", "3", "4"].into_iter().zip(operands);
        self.expand(text, &named.fold(scope, |scope, (name, operand)| scope.with(name, operand)))
    }

    /// An expression that applies a section to variables.
    pub fn call(&mut self, name: &str, operands: &[String], scope: Scope) -> String {
        match library::find(name, self.kernel, scope.dtype, scope.width) {
            Some(section) if section.is_expression => {
                self.substitute(section.text, operands, scope)
            }
            _ => format!("{}({})", self.instance(name, &scope), operands.join(", ")),
        }
    }

    /// The text of a section that is a run of statements.
    pub fn fragment(&mut self, name: &str, scope: &Scope) -> String {
        let section = library::find(name, self.kernel, scope.dtype, scope.width);
        self.expand(
            section.unwrap_or_else(|| panic!("kernels/ has no section `{name}`")).text,
            scope,
        )
    }

    /// Drops comment lines, and settles each `#if $tag`. Other directives are the compiler's.
    fn select_lines(&self, text: &str, scope: &Scope) -> String {
        let mut open: Vec<Option<bool>> = Vec::new();
        let mut keeps = |line: &&str| {
            let line = line.trim();
            if let Some(tag) = line.strip_prefix("#if $") {
                let holds = library::holds(tag, self.kernel, scope.dtype, scope.width);
                open.push(holds.or(Some(scope.variable(tag) == Some("true"))));
                return false;
            }
            let is_ours = matches!(open.last(), Some(Some(_)));
            match line {
                _ if line.starts_with("#if") => open.push(None),
                "#else" if is_ours => {
                    let holds = open.pop().flatten();
                    open.push(holds.map(|holds| !holds));
                    return false;
                }
                "#endif" => drop(open.pop()),
                _ => {}
            }
            !(line == "#endif" && is_ours || line.starts_with("//") || open.contains(&Some(false)))
        };
        text.lines().filter(|line| keeps(line)).collect::<Vec<_>>().join("\n")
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
                "global" | "uniform" | "normal" | "bits" | "min" | "max" => {
                    scope.argument = Argument::Word(prefix.into())
                }
                "one" => scope.width = 1,
                "with" => scope.argument = from.argument.clone(),
                _ => panic!("`@{path}` has an unknown prefix"),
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
                Scope { dtype: dtype.real(), ..scope.clone() }.with("f", format!("{field}{part}"))
            })
        };
        self.fields(scope).1.into_iter().flat_map(parts).collect()
    }

    /// One for each of the kernel's folds, with its number as `$n`.
    fn fold_scopes(&self, scope: &Scope) -> Vec<Scope> {
        let fold = |(n, &(reducer, dtype)): (usize, &(Reducer, DType))| {
            Scope { dtype, ..scope.clone() }.given(Argument::Reducer(reducer)).with("n", n)
        };
        self.kernel.folds.iter().enumerate().map(fold).collect()
    }

    fn built_in(&mut self, name: &str, scope: &Scope) -> String {
        let Scope { dtype, width, .. } = *scope;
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
            ("ROOM", _) => self.kernel.room.to_string(),
            ("WORDS", _) => self.words(scope).to_string(),
            ("AHEAD", _) => PREFETCH_BYTES.to_string(),
            ("DEPTH", _) => PILE_DEPTH.to_string(),
            _ => panic!("a template uses the unknown `${name}`"),
        }
    }
}
