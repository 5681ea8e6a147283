//! Writes the JSON lines of records and batches straight into a buffer, since a dump has millions.

use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::json_string::{push_printable, push_text};
use crate::output::escape::is_printable;
use crate::output::json;

/// An object under construction. It is closed when dropped.
pub struct Object<'a> {
    out: &'a mut Vec<u8>,
    is_empty: bool,
    closing: &'static [u8],
}

/// What can stand after a key.
pub trait Value {
    fn write(&self, out: &mut Vec<u8>);
}

/// Bytes as `null`, `{"text":...}` or `{"base64":...}`.
pub struct Bytes<'a>(pub Option<&'a [u8]>);

/// JSON that is already rendered.
pub struct Raw<'a>(pub &'a str);

/// Anything, as the string that it displays as.
pub struct Text<T>(pub T);

impl<'a> Object<'a> {
    /// A line of output, which starts with its type.
    pub fn line(out: &'a mut Vec<u8>, type_: &str) -> Self {
        let mut line = Object::nested(out);
        line.closing = b"}\n";
        line.field("type", type_);
        line
    }

    #[inline(always)]
    pub fn nested(out: &'a mut Vec<u8>) -> Self {
        out.push(b'{');
        Object { out, is_empty: true, closing: b"}" }
    }

    /// Adds fields that are already rendered, each after a comma.
    pub fn extend(&mut self, fragment: &[u8]) -> &mut Self {
        self.out.extend_from_slice(fragment);
        self
    }

    /// Writes a key, and returns the buffer for exactly one value.
    #[inline(always)]
    pub fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
        self.out.push(b'"');
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(b"\":");
        self.out
    }

    #[inline(always)]
    pub fn field(&mut self, key: &'static str, value: impl Value) -> &mut Self {
        value.write(self.key(key));
        self
    }

    /// A field that is left out when it does not apply.
    #[inline]
    pub fn optional(&mut self, key: &'static str, value: Option<impl Value>) -> &mut Self {
        if let Some(value) = value {
            self.field(key, value);
        }
        self
    }

    /// `text` or `base64`, whichever holds `bytes` without loss.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        if is_printable(bytes) {
            push_printable(self.key("text"), bytes);
            return self;
        }
        if let Ok(text) = std::str::from_utf8(bytes) {
            return self.field("text", text);
        }
        let out = self.key("base64");
        out.push(b'"');
        let start = out.len();
        out.resize(start + bytes.len().div_ceil(3) * 4, 0);
        STANDARD.encode_slice(bytes, &mut out[start..]).expect("the room was just made");
        out.push(b'"');
        self
    }
}

impl Drop for Object<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.out.extend_from_slice(self.closing);
    }
}

/// Writes an array, with one call of `write` for each item.
pub fn array<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(b']');
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Value for $type {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }
        }
    )*};
}
integers!(i8 u8 i16 u16 i32 u32 i64 u64 usize);

impl Value for bool {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(if *self { b"true" } else { b"false" });
    }
}

impl Value for str {
    fn write(&self, out: &mut Vec<u8>) {
        push_text(out, self);
    }
}

impl<T: Value + ?Sized> Value for &T {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        T::write(self, out);
    }
}

impl Value for Bytes<'_> {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        match self.0 {
            Some(bytes) => {
                Object::nested(out).bytes(bytes);
            }
            None => out.extend_from_slice(b"null"),
        }
    }
}

impl Value for Raw<'_> {
    fn write(&self, out: &mut Vec<u8>) {
        json::push_inert(out, self.0);
    }
}

impl<T: Display> Value for Text<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.to_string().as_str().write(out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_empty_text_and_binary_stay_distinct() {
        let mut out = Vec::new();
        Object::line(&mut out, "t")
            .field("a", Bytes(None))
            .field("b", Bytes(Some(b"")))
            .field("c", Bytes(Some(b"\xff")));
        assert_eq!(
            out,
            b"{\"type\":\"t\",\"a\":null,\"b\":{\"text\":\"\"},\"c\":{\"base64\":\"/w==\"}}\n"
        );
    }
}
