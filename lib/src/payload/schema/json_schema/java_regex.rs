//! Rewrites the patterns that registries compile with Java, for a validator that expects ECMAScript's.

use serde_json::{Map, Value};

/// Java's classes that cover only ASCII, or that ECMAScript lacks.
const CLASSES: [(&str, &str); 13] = [
    ("p{Alpha}", "a-zA-Z"),
    ("p{Alnum}", "a-zA-Z0-9"),
    ("p{Digit}", "0-9"),
    ("p{XDigit}", "0-9a-fA-F"),
    ("p{Lower}", "a-z"),
    ("p{Upper}", "A-Z"),
    ("p{Punct}", r"!-\/:-@\[-`{-~"),
    ("p{Graph}", "!-~"),
    ("p{Print}", " -~"),
    ("p{Blank}", r" \t"),
    ("p{Space}", r" \t-\r"),
    ("p{ASCII}", r"\x00-\x7f"),
    ("h", r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000"),
];

pub(super) fn rewrite_in(schema: &mut Map<String, Value>) {
    if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
        *pattern = rewritten(pattern);
    }
    if let Some(Value::Object(named)) = schema.get_mut("patternProperties") {
        *named = std::mem::take(named).into_iter().map(|(it, of)| (rewritten(&it), of)).collect();
    }
}

/// What it does not know stays as it is. The validator then refuses the schema.
fn rewritten(pattern: &str) -> String {
    if let Some(rest) = pattern.strip_prefix("(?i)") {
        return format!("(?i:{})", rewritten(rest));
    }
    let (mut out, mut rest) = (String::new(), pattern);
    let (mut is_in_class, mut is_after_set) = (false, false);
    while let Some(first) = take_char(&mut rest) {
        let was_after_set = std::mem::take(&mut is_after_set);
        match first {
            '\\' => is_after_set = push_escape(&mut out, &mut rest, is_in_class),
            // No range can begin at `\w`, so Java takes the dash as it is.
            '-' if is_in_class && was_after_set => push_literal(&mut out, '-'),
            _ => {
                is_in_class = first == '[' || is_in_class && first != ']';
                out.push(first);
            }
        }
    }
    out
}

/// Rewrites what follows a backslash, and says whether it stands for a set of characters.
fn push_escape(out: &mut String, rest: &mut &str, is_in_class: bool) -> bool {
    if let Some((name, class)) = CLASSES.iter().find(|(name, _)| rest.starts_with(name)) {
        *rest = &rest[name.len()..];
        out.push_str(&if is_in_class { class.to_string() } else { format!("[{class}]") });
        return true;
    }
    let letter = take_char(rest);
    match letter {
        Some('Q') => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|it| push_literal(out, it));
            *rest = after;
        }
        Some('A') => out.push('^'),
        Some('z') => out.push('$'),
        Some('Z') => out.push_str(r"(?=\n?$)"),
        Some(other) if !other.is_ascii_alphanumeric() => push_literal(out, other),
        _ => out.extend(['\\'].into_iter().chain(letter)),
    }
    letter.is_some_and(|it| "wWdDsS".contains(it))
}

fn push_literal(out: &mut String, literal: char) {
    match literal.is_ascii_punctuation() {
        true => out.push_str(&format!(r"\x{:02x}", literal as u8)),
        false => out.push(literal),
    }
}

fn take_char(text: &mut &str) -> Option<char> {
    let first = text.chars().next()?;
    *text = &text[first.len_utf8()..];
    Some(first)
}
