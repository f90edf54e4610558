//! Choosing the lines of a template by its `#if $name` directives.

use super::scope::Scope;
use super::template::Expander;

/// An `#if` whose `#endif` is still to come.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Taken,
    Skipped,
    /// It is for the OpenCL compiler, and stays in the text.
    Compilers,
}

impl Expander<'_> {
    /// Whether `$name` or `!$name` holds. `None` if the condition is not of that form.
    fn condition(&self, text: &str, scope: &Scope) -> Option<bool> {
        let (name, is_negated) = match text.strip_prefix("!$") {
            Some(name) => (name, true),
            None => (text.strip_prefix('$')?, false),
        };
        match self.style.holds(name, self.kernel, scope).or(scope.flag(name)) {
            Some(holds) => Some(holds != is_negated),
            None => self.fail(&format!("there is no tag or flag `{name}`")),
        }
    }

    /// Drops comment lines, and settles each `#if $name`.
    pub(super) fn select_lines(&self, text: &str, scope: &Scope) -> String {
        let (mut open, mut kept) = (Vec::new(), Vec::new());
        for line in text.lines() {
            let (code, is_skipping) = (line.trim(), open.contains(&Open::Skipped));
            if code.starts_with("#if") {
                let condition = code.strip_prefix("#if ").filter(|_| !is_skipping);
                open.push(match condition.and_then(|text| self.condition(text, scope)) {
                    Some(true) => Open::Taken,
                    Some(false) => Open::Skipped,
                    None => Open::Compilers,
                });
            }
            let is_directive = code.starts_with("#if") || code == "#else" || code == "#endif";
            let is_ours = is_directive && open.last() != Some(&Open::Compilers);
            match (code, open.last_mut()) {
                ("#else" | "#endif", None) => self.fail(&format!("`{code}` has no `#if`")),
                ("#else", Some(branch @ Open::Taken)) => *branch = Open::Skipped,
                ("#else", Some(branch @ Open::Skipped)) => *branch = Open::Taken,
                ("#endif", _) => _ = open.pop(),
                _ => {}
            }
            if !(is_ours || is_skipping || code.starts_with("//")) {
                kept.push(line);
            }
        }
        if !open.is_empty() {
            self.fail("an `#if` has no `#endif`");
        }
        kept.join("\n")
    }
}
