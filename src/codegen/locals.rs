//! Checks that each fragment of a loop says which locals it shares.
//!
//! A fragment is pasted into its kernel, so C's scopes do not protect it. Its first lines are
//! `// Uses: …`, the names that it expects around it, and `// Declares: …`, those that it leaves for the
//! code after it.

use super::library::{Library, Section};
use std::collections::BTreeSet;
use std::path::Path;

type Names = BTreeSet<String>;

const TYPES: &[&str] = &[
    "idx",
    "int",
    "uint",
    "long",
    "ulong",
    "size_t",
    "bool",
    "char",
    "double",
    "eight",
    "uint4",
    "data_word",
    "tap_word",
];

const KEYWORDS: &[&str] = &[
    "asm", "break", "const", "continue", "else", "false", "for", "if", "return", "true", "typedef",
    "union", "volatile", "while",
];

/// Words and single signs. A word keeps its `$` or `@`, and strings and directives are left out.
fn tokens(line: &str) -> Vec<&str> {
    let code = line.split("//").next().filter(|code| !code.trim().starts_with('#')).unwrap_or("");
    let is_word = |c: char| c.is_alphanumeric() || "_$@.".contains(c);
    let mut tokens = Vec::new();
    for mut rest in code.split('"').step_by(2).map(str::trim) {
        while let Some(first) = rest.chars().next() {
            let len =
                if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { 1 };
            tokens.push(&rest[..len]);
            rest = rest[len..].trim_start();
        }
    }
    tokens
}

/// The local that a word is or begins with. `total$n` and `total0` are both `total`.
fn local(word: &str) -> Option<&str> {
    let name = word.split(['.', '$']).next()?.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_local = name.starts_with(|c: char| c.is_ascii_lowercase());
    (is_local && !TYPES.contains(&name) && !KEYWORDS.contains(&name)).then_some(name)
}

fn is_type(token: &str) -> bool {
    let is_substituted = [
        "$T",
        "$X",
        "$R",
        "$E",
        "$S",
        "$V",
        "$A$N",
        "$S4",
        "$B",
        "$H",
        "$I",
        "$M",
        "$DATAWORD",
        "$TAPWORD",
    ]
    .contains(&token);
    is_substituted || token.starts_with('@') || TYPES.contains(&token)
}

/// What a fragment uses before it declares it, and what it declares outside any block.
fn shared_locals(library: &Library, text: &str) -> [Names; 2] {
    let (mut uses, mut declares, mut known) = (Names::new(), Names::new(), Names::new());
    for line in text.lines() {
        let tokens = tokens(line);
        if let ["$use", "{", name, ..] = tokens[..] {
            known.extend(library.named(name).iter().flat_map(|used| listed(used, "Declares")));
            continue;
        }
        // The depth of brackets at which a list of declarations goes on.
        let (mut depth, mut declaring) = (0, None);
        for (n, &token) in tokens.iter().enumerate() {
            depth += i32::from("([{".contains(token)) - i32::from(")]}".contains(token));
            declaring = declaring.filter(|_| token != ";");
            let is_called =
                tokens.get(n + 1) == Some(&"(") || tokens[..n].ends_with(&["$use", "{"]);
            let Some(name) = local(token).filter(|_| !is_called) else {
                continue;
            };
            let before = tokens[..n].iter().rfind(|&&token| token != "*").copied().unwrap_or("");
            if is_type(before) || before == "," && declaring == Some(depth) {
                declaring = Some(depth);
                known.insert(name.into());
                let is_outside = !line.starts_with(' ') && !line.starts_with("for");
                declares.extend(is_outside.then(|| name.into()));
            } else if !known.contains(name) {
                uses.insert(name.into());
            }
        }
    }
    [uses, declares]
}

/// The names in a fragment's line `// <label>: …`.
fn listed(section: &Section, label: &str) -> Names {
    let list =
        |line: &'static str| line.strip_prefix("// ")?.strip_prefix(label)?.strip_prefix(": ");
    section
        .text
        .lines()
        .filter_map(list)
        .flat_map(|list| list.split(", "))
        .map(String::from)
        .collect()
}

#[test]
fn fragments_list_the_locals_that_they_share() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let entries = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = entries(&root).filter(|path| path.is_dir()).flat_map(|folder| entries(&folder));
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        (&*path.strip_prefix(&root).unwrap().display().to_string().leak(), &*text.leak())
    };
    let library = Library::parse(&paths.map(read).collect::<Vec<_>>());

    let (mut faults, mut fragments) = (BTreeSet::new(), 0);
    for (name, section) in
        library.all().filter(|(_, own)| !own.is_expression && !own.text.contains("$self"))
    {
        let [uses, mut declares] = shared_locals(&library, section.text);
        // Nothing comes after a loop.
        declares.retain(|_| !name.ends_with("_loop"));
        for (label, found) in [("Uses", uses), ("Declares", declares)] {
            if found != listed(section, label) {
                let names = Vec::from_iter(found).join(", ");
                faults.insert(format!(
                    "kernels/{}:{}: should have `// {label}: {names}`",
                    section.path, section.line
                ));
            }
        }
        fragments += 1;
    }
    assert!(fragments > 40 && faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}
