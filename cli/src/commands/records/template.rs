//! kcat's format strings.

use std::iter::Peekable;
use std::str::Bytes;

/// A parsed `-f` argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(pub Vec<Field>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Field {
    Literal(Vec<u8>),
    Topic,
    Partition,
    Offset,
    Key,
    Value,
    KeySize,
    ValueSize,
    /// As four bytes, big-endian.
    BinaryValueSize,
    Timestamp,
    Headers,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut fields = Vec::new();
        let mut bytes = text.bytes().peekable();
        while let Some(byte) = bytes.next() {
            let field = match byte {
                b'%' => placeholder(bytes.next())?,
                b'\\' => Field::Literal(vec![escape(&mut bytes)?]),
                _ => Field::Literal(vec![byte]),
            };
            match (fields.last_mut(), field) {
                (Some(Field::Literal(literal)), Field::Literal(more)) => literal.extend(more),
                (_, field) => fields.push(field),
            }
        }
        Ok(Template(fields))
    }
}

fn placeholder(letter: Option<u8>) -> Result<Field, String> {
    Ok(match letter {
        Some(b't') => Field::Topic,
        Some(b'p') => Field::Partition,
        Some(b'o') => Field::Offset,
        Some(b'k') => Field::Key,
        Some(b's') => Field::Value,
        Some(b'K') => Field::KeySize,
        Some(b'S') => Field::ValueSize,
        Some(b'R') => Field::BinaryValueSize,
        Some(b'T') => Field::Timestamp,
        Some(b'h') => Field::Headers,
        Some(b'%') => Field::Literal(vec![b'%']),
        _ => return Err("% must be followed by one of t p o k s K S R T h %".into()),
    })
}

/// As in kcat, a number is decimal, or octal after a 0.
fn escape(bytes: &mut Peekable<Bytes<'_>>) -> Result<u8, String> {
    let byte = match bytes.next() {
        Some(b'n') => Some(b'\n'),
        Some(b'r') => Some(b'\r'),
        Some(b't') => Some(b'\t'),
        Some(b'x') => number(bytes, None, 16, 2),
        Some(b'0') => number(bytes, Some(0), 8, 3),
        Some(digit @ b'1'..=b'9') => number(bytes, Some(u32::from(digit - b'0')), 10, 2),
        other => other.filter(|it| !it.is_ascii_alphabetic()),
    };
    byte.ok_or_else(|| r"\ must be followed by n, r, t, xNN, a number up to 255, or a sign".into())
}

/// Appends at most `digits` more digits to `start`.
fn number(
    bytes: &mut Peekable<Bytes<'_>>,
    start: Option<u32>,
    radix: u32,
    digits: usize,
) -> Option<u8> {
    let next_digit =
        || char::from(bytes.next_if(|&it| char::from(it).is_digit(radix))?).to_digit(radix);
    let more = std::iter::from_fn(next_digit).take(digits);
    start.into_iter().chain(more).reduce(|high, low| high * radix + low)?.try_into().ok()
}
