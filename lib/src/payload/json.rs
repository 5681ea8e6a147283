//! A JSON validator (RFC 8259) that builds nothing and allocates nothing.
//!
//! It accepts all that the grammar does, so also numbers of any size and lone surrogate escapes.

use wide::u8x16;

/// The deepest nesting that is followed. Jackson stops at 1000.
pub(super) const MAX_DEPTH: usize = 1024;

/// Where and why bytes are not one JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct JsonError {
    pub(crate) problem: JsonProblem,
    /// The first byte that cannot be right, or the length when bytes are missing.
    pub(crate) position: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JsonProblem {
    Truncated,
    ExpectedValue,
    ExpectedName,
    ExpectedColon,
    ExpectedCommaOrEnd,
    ExpectedDigit,
    BadEscape,
    ControlCharacter,
    TextAfterValue,
    InvalidUtf8,
    /// Not a verdict: the value may well be sound.
    TooDeep,
}

impl JsonProblem {
    pub(crate) fn text(self) -> &'static str {
        match self {
            JsonProblem::Truncated => "the JSON is cut short",
            JsonProblem::ExpectedValue => "expected a JSON value",
            JsonProblem::ExpectedName => "expected a name in double quotes",
            JsonProblem::ExpectedColon => "expected a colon",
            JsonProblem::ExpectedCommaOrEnd => "expected a comma or the closing bracket",
            JsonProblem::ExpectedDigit => "expected a digit",
            JsonProblem::BadEscape => "invalid escape in a string",
            JsonProblem::ControlCharacter => "unescaped control character in a string",
            JsonProblem::TextAfterValue => "more follows the JSON value",
            JsonProblem::InvalidUtf8 => "invalid UTF-8",
            JsonProblem::TooDeep => "the JSON is nested too deeply to check",
        }
    }
}

/// A 1 in each byte of a word.
const EACH: u64 = u64::from_le_bytes([1; 8]);

/// The position after what was read.
type JsonStep = Result<usize, JsonError>;

/// Checks that `bytes` are exactly one JSON value in UTF-8.
pub(crate) fn validate(bytes: &[u8]) -> Result<(), JsonError> {
    let end = skip_space(bytes, value(bytes)?);
    if end < bytes.len() {
        return Err(error(bytes, end, JsonProblem::TextAfterValue));
    }
    match first_invalid_utf8(bytes) {
        None => Ok(()),
        Some(position) => Err(JsonError { problem: JsonProblem::InvalidUtf8, position }),
    }
}

#[inline]
pub(super) fn first_invalid_utf8(bytes: &[u8]) -> Option<usize> {
    if bytes.is_ascii() {
        return None;
    }
    // The fast check does not say where, so the standard one runs after it fails.
    simdutf8::basic::from_utf8(bytes).err()?;
    Some(std::str::from_utf8(bytes).err()?.valid_up_to())
}

/// Appends valid JSON without the white space between its tokens.
pub(super) fn compact(valid: &[u8], out: &mut Vec<u8>) {
    let (mut at, stops) = (skip_space(valid, 0), &mut Stops::default());
    while let Some(&byte) = valid.get(at) {
        let end =
            if byte == b'"' { string(valid, at + 1, stops).unwrap_or(valid.len()) } else { at + 1 };
        out.extend_from_slice(&valid[at..end]);
        at = skip_space(valid, end);
    }
}

#[inline(always)]
fn value(bytes: &[u8]) -> JsonStep {
    // One bit for each open bracket: whether the one around it is an object.
    let mut outer = [0u64; MAX_DEPTH / 64];
    let (mut depth, mut in_object, mut at) = (0, false, 0);
    let stops = &mut Stops::default();
    loop {
        at = match bytes.get(at) {
            Some(b'"') => string(bytes, at + 1, stops)?,
            Some(b'0'..=b'9') => number(bytes, at)?,
            Some(b'-') => number(bytes, at + 1)?,
            Some(&open @ (b'{' | b'[')) => {
                let inside = skip_space(bytes, at + 1);
                if bytes.get(inside) == Some(&closer(open == b'{')) {
                    inside + 1
                } else {
                    let Some(word) = outer.get_mut(depth / 64) else {
                        return Err(error(bytes, at, JsonProblem::TooDeep));
                    };
                    *word = *word << 1 | u64::from(in_object);
                    depth += 1;
                    in_object = open == b'{';
                    at = if in_object { name(bytes, inside, stops)? } else { inside };
                    continue;
                }
            }
            Some(b't') => literal(bytes, at, b"true")?,
            Some(b'f') => literal(bytes, at, b"false")?,
            Some(b'n') => literal(bytes, at, b"null")?,
            Some(&byte) if is_space(byte) => {
                at = skip_space(bytes, at + 1);
                continue;
            }
            _ => return Err(error(bytes, at, JsonProblem::ExpectedValue)),
        };
        loop {
            if depth == 0 {
                return Ok(at);
            }
            match bytes.get(at) {
                Some(b',') => break,
                Some(&byte) if byte == closer(in_object) => {
                    depth -= 1;
                    let word = &mut outer[depth / 64];
                    in_object = *word & 1 == 1;
                    *word >>= 1;
                }
                Some(&byte) if is_space(byte) => {}
                _ => return Err(error(bytes, at, JsonProblem::ExpectedCommaOrEnd)),
            }
            at += 1;
        }
        at = if in_object { name(bytes, at + 1, stops)? } else { at + 1 };
    }
}

#[inline(always)]
fn closer(is_object: bool) -> u8 {
    if is_object { b'}' } else { b']' }
}

/// A member's name and the colon after it.
#[inline(always)]
fn name(bytes: &[u8], at: usize, stops: &mut Stops) -> JsonStep {
    let at = expect(bytes, at, b'"', JsonProblem::ExpectedName)?;
    expect(bytes, string(bytes, at, stops)?, b':', JsonProblem::ExpectedColon)
}

#[inline(always)]
fn expect(bytes: &[u8], at: usize, wanted: u8, problem: JsonProblem) -> JsonStep {
    if bytes.get(at) == Some(&wanted) {
        Ok(at + 1)
    } else {
        after_space(bytes, at, wanted, problem)
    }
}

#[inline(never)]
fn after_space(bytes: &[u8], at: usize, wanted: u8, problem: JsonProblem) -> JsonStep {
    let at = skip_space(bytes, at);
    if bytes.get(at) == Some(&wanted) { Ok(at + 1) } else { Err(error(bytes, at, problem)) }
}

/// The rest of a string, from after its opening quote.
#[inline(always)]
fn string(bytes: &[u8], mut at: usize, stops: &mut Stops) -> JsonStep {
    loop {
        at = stops.next(bytes, at);
        match bytes.get(at) {
            Some(b'"') => return Ok(at + 1),
            Some(b'\\') => at = escape(bytes, at + 1)?,
            _ => return Err(error(bytes, at, JsonProblem::ControlCharacter)),
        }
    }
}

/// Where the plain text of a string stops: at a quote, a backslash or a control character.
///
/// Strings are short, so one search of 64 bytes serves several. Taking the stops in turn, and not by
/// position, lets the processor go on to the next string before it has finished with this one.
#[derive(Default)]
struct Stops {
    /// The bytes that were searched last.
    start: usize,
    end: usize,
    /// A bit for each stop among them that has not been taken.
    bits: u64,
}

impl Stops {
    /// The first stop from `at` on, or the length.
    #[inline(always)]
    fn next(&mut self, bytes: &[u8], at: usize) -> usize {
        loop {
            while self.bits != 0 {
                let stop = self.start + self.bits.trailing_zeros() as usize;
                self.bits &= self.bits - 1;
                if stop >= at {
                    return stop;
                }
            }
            self.start = self.end;
            self.end += 64;
            self.bits = match (bytes.get(self.start..self.end), bytes.last_chunk::<64>()) {
                (Some(block), _) => stops_in(block),
                // The last search overlaps the one before, so that it has 64 bytes too.
                (None, Some(last)) if self.start < bytes.len() => {
                    stops_in(last) >> (self.end - bytes.len())
                }
                _ => return skip_while(bytes, at, |it| it >= b' ' && it != b'"' && it != b'\\'),
            };
        }
    }
}

#[inline(always)]
fn stops_in(bytes: &[u8]) -> u64 {
    bytes.as_chunks().0.iter().rev().fold(0, |later, &lane| {
        let lane = u8x16::new(lane);
        // Flipping bit 1 turns the quote into 0x20, so one comparison also finds the controls.
        let flipped = lane ^ u8x16::splat(2);
        let stops =
            flipped.min(u8x16::splat(0x20)).simd_eq(flipped) | lane.simd_eq(u8x16::splat(b'\\'));
        later << 16 | u64::from(stops.to_bitmask())
    })
}

fn escape(bytes: &[u8], at: usize) -> JsonStep {
    match bytes.get(at) {
        Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Ok(at + 1),
        Some(b'u') => {
            let is_hex = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_hexdigit);
            match (at + 1..at + 5).find(|&at| !is_hex(at)) {
                None => Ok(at + 5),
                Some(at) => Err(error(bytes, at, JsonProblem::BadEscape)),
            }
        }
        _ => Err(error(bytes, at, JsonProblem::BadEscape)),
    }
}

/// A number, from after its sign.
#[inline(always)]
fn number(bytes: &[u8], mut at: usize) -> JsonStep {
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(bytes, at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        let has_sign = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
        at = digits(bytes, at + 1 + usize::from(has_sign))?;
    }
    Ok(at)
}

#[inline(always)]
fn digits(bytes: &[u8], at: usize) -> JsonStep {
    let end = skip_digits(bytes, at);
    if end > at { Ok(end) } else { Err(error(bytes, at, JsonProblem::ExpectedDigit)) }
}

#[inline(always)]
fn skip_digits(bytes: &[u8], mut at: usize) -> usize {
    while let Some(word) = word_at(bytes, at) {
        // Only a digit becomes a value below 10, which stays below 0x80 when 0x76 is added.
        let values = word ^ (EACH * u64::from(b'0'));
        let others = (values.wrapping_add(EACH * 0x76) | values) & (EACH * 0x80);
        if others != 0 {
            return at + others.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    skip_while(bytes, at, |byte| byte.is_ascii_digit())
}

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(bytes.get(at..at + 8)?.try_into().ok()?))
}

#[inline(always)]
fn literal(bytes: &[u8], at: usize, word: &[u8]) -> JsonStep {
    let rest = &bytes[at..];
    if rest.starts_with(word) {
        return Ok(at + word.len());
    }
    let at = if word.starts_with(rest) { bytes.len() } else { at };
    Err(error(bytes, at, JsonProblem::ExpectedValue))
}

#[inline(always)]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

#[inline(always)]
fn skip_space(bytes: &[u8], at: usize) -> usize {
    skip_while(bytes, at, is_space)
}

#[inline(always)]
fn skip_while(bytes: &[u8], mut at: usize, passes: impl Fn(u8) -> bool) -> usize {
    while bytes.get(at).is_some_and(|&byte| passes(byte)) {
        at += 1;
    }
    at
}

#[cold]
fn error(bytes: &[u8], position: usize, problem: JsonProblem) -> JsonError {
    let problem = if position < bytes.len() { problem } else { JsonProblem::Truncated };
    JsonError { problem, position }
}
