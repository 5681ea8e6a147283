use std::borrow::Cow;

/// Decodes UTF-8 as a JVM does, and so as Kafka's tools print it.
///
/// This differs from [`String::from_utf8_lossy`] only in that an encoded surrogate, whole or cut
/// short, becomes one replacement character.
///
/// ```
/// assert_eq!(kfsck::__private::java_text(b"a\xED\xA0\x80b\xFF\xFF"), "a\u{FFFD}b\u{FFFD}\u{FFFD}");
/// assert_eq!(kfsck::__private::java_text(b"\xED\xBFc\xED\x9F"), "\u{FFFD}c\u{FFFD}");
/// ```
pub fn java_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    let mut rest = bytes;
    while let Some(chunk) = rest.utf8_chunks().next() {
        text.push_str(chunk.valid());
        rest = &rest[chunk.valid().len()..];
        let replaced = match rest {
            [] => break,
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] => 3,
            [0xED, 0xA0..=0xBF, ..] => 2,
            _ => chunk.invalid().len(),
        };
        text.push(char::REPLACEMENT_CHARACTER);
        rest = &rest[replaced..];
    }
    Cow::Owned(text)
}
