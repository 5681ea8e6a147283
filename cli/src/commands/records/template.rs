//! kcat's format strings.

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
    Timestamp,
    Headers,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut fields = Vec::new();
        let mut bytes = text.bytes();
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
        Some(b'T') => Field::Timestamp,
        Some(b'h') => Field::Headers,
        Some(b'%') => Field::Literal(vec![b'%']),
        _ => return Err("% must be followed by one of t p o k s K S T h %".into()),
    })
}

fn escape(bytes: &mut impl Iterator<Item = u8>) -> Result<u8, String> {
    let byte = match bytes.next() {
        Some(b'n') => Some(b'\n'),
        Some(b'r') => Some(b'\r'),
        Some(b't') => Some(b'\t'),
        Some(b'\\') => Some(b'\\'),
        Some(b'x') => {
            let mut digit = || char::from(bytes.next()?).to_digit(16);
            digit().zip(digit()).map(|(high, low)| (high << 4 | low) as u8)
        }
        _ => None,
    };
    byte.ok_or_else(|| r"\ must be followed by n, r, t, \ or xNN".into())
}
