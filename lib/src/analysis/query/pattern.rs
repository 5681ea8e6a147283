//! What a search looks for in one field.

use std::fmt;

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Capture, Hir, HirKind, Literal};

/// Bytes or a regular expression to look for.
#[derive(Clone, Debug)]
pub struct Pattern(Matcher);

#[derive(Clone, Debug)]
enum Matcher {
    Bytes(Box<Finder<'static>>),
    Regex {
        exact: Regex,
        /// `exact` without its anchors and word boundaries, for searching a whole batch at once.
        anywhere: Option<Regex>,
    },
}

/// A regular expression is malformed, or too large. It displays as one line.
#[derive(Clone, Debug)]
pub struct PatternError(String);

impl Pattern {
    /// Exactly these bytes.
    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        Pattern(Matcher::Bytes(Box::new(Finder::new(bytes.as_ref()).into_owned())))
    }

    /// This text, in upper or lower case.
    pub fn text_in_any_case(text: &str) -> Result<Self, PatternError> {
        Self::regex_in_any_case(&regex::escape(text))
    }

    /// A regular expression in the syntax of ripgrep. `^` and `$` stand for the ends of a field.
    pub fn regex(pattern: &str) -> Result<Self, PatternError> {
        Self::compile(pattern, false)
    }

    /// Like [`regex`](Self::regex), in upper or lower case.
    pub fn regex_in_any_case(pattern: &str) -> Result<Self, PatternError> {
        Self::compile(pattern, true)
    }

    fn compile(pattern: &str, ignores_case: bool) -> Result<Self, PatternError> {
        let mut parser = ParserBuilder::new().utf8(false).case_insensitive(ignores_case).build();
        let syntax = parser.parse(pattern).map_err(|error| PatternError::of_syntax(&error))?;
        if let HirKind::Literal(Literal(bytes)) = syntax.kind() {
            return Ok(Pattern::bytes(bytes));
        }
        let exact = (RegexBuilder::new(pattern).case_insensitive(ignores_case).build())
            .map_err(|error| PatternError(error.to_string()))?;
        let anywhere = match syntax.properties().look_set().is_empty() {
            true => Some(exact.clone()),
            false => Regex::new(&without_assertions(&syntax).to_string()).ok(),
        };
        Ok(Pattern(Matcher::Regex { exact, anywhere }))
    }

    /// Whether it occurs in `field`.
    #[inline]
    pub fn is_match(&self, field: &[u8]) -> bool {
        match &self.0 {
            Matcher::Bytes(finder) => finder.find(field).is_some(),
            Matcher::Regex { exact, .. } => exact.is_match(field),
        }
    }

    /// False only if no part of `bytes` is a match.
    #[inline]
    pub(super) fn may_match_within(&self, bytes: &[u8]) -> bool {
        match &self.0 {
            Matcher::Bytes(finder) => finder.find(bytes).is_some(),
            Matcher::Regex { anywhere, .. } => {
                anywhere.as_ref().is_none_or(|anywhere| anywhere.is_match(bytes))
            }
        }
    }
}

/// Removes anchors and word boundaries, which would see the bytes around a field when a whole batch is
/// searched. The parser has bounded the depth of the recursion.
fn without_assertions(syntax: &Hir) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(without_assertions).collect();
    match syntax.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Capture(capture) => without_assertions(&capture.sub),
        HirKind::Repetition(repetition) => {
            // Without a group, an optional `a+` would be printed as the lazy `a+?`.
            let sub = Box::new(without_assertions(&repetition.sub));
            Hir::repetition(repetition.with(Hir::capture(Capture { index: 1, name: None, sub })))
        }
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => syntax.clone(),
    }
}

impl PatternError {
    fn of_syntax(error: &regex_syntax::Error) -> Self {
        let at = |reason: &dyn fmt::Display, span: &regex_syntax::ast::Span| {
            format!("{reason} at character {}", span.start.column)
        };
        PatternError(match error {
            regex_syntax::Error::Parse(error) => at(error.kind(), error.span()),
            regex_syntax::Error::Translate(error) => at(error.kind(), error.span()),
            other => other.to_string(),
        })
    }
}

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for PatternError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_in_a_field_is_never_ruled_out_by_its_batch() {
        let cases = [
            ("^abc$", "abc"),
            (r"\bab\b", "ab"),
            (r"^a(?:b+)?c$", "ac"),
            (r"^a(b+)?c$", "ac"),
            (r"(?m)^x|y$", "y"),
            (r"^(?:a{2}){1,2}$", "aa"),
            (r"(?-u)^\x00+$", "\0\0"),
            ("^$", ""),
        ];
        for (regex, field) in cases {
            let pattern = Pattern::regex(regex).unwrap();
            assert!(pattern.is_match(field.as_bytes()), "{regex}");
            assert!(pattern.may_match_within(format!("zz{field}zz").as_bytes()), "{regex}");
        }
        assert!(!Pattern::regex("^abc$").unwrap().may_match_within(b"zzabzz"));
    }

    #[test]
    fn a_malformed_regex_says_where() {
        let error = Pattern::regex("ab(c").unwrap_err();
        assert_eq!(error.to_string(), "unclosed group at character 3");
        assert!(Pattern::text_in_any_case("AB(c").unwrap().is_match(b"ab(C"));
    }
}
