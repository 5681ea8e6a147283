//! Makes untrusted bytes safe for a terminal.

use std::io::Write;
use std::path::Path;

/// Whether all is printable ASCII. It has no early exit, so that it vectorises.
#[inline]
pub fn is_printable(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |highest, byte| byte.wrapping_sub(b' ').max(highest)) <= b'~' - b' '
}

/// Appends `bytes` as one line of text. Control characters and invalid UTF-8 are spelled out.
pub fn push(out: &mut Vec<u8>, bytes: &[u8]) {
    if is_printable(bytes) {
        return out.extend_from_slice(bytes);
    }
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\n' => out.extend_from_slice(br"\n"),
                '\r' => out.extend_from_slice(br"\r"),
                '\t' => out.extend_from_slice(br"\t"),
                _ if character.is_ascii_control() => push_hex(out, character as u8),
                _ if character.is_control() || reorders_text(character) => {
                    write!(out, "{}", character.escape_unicode()).expect("a vector grows");
                }
                _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        chunk.invalid().iter().for_each(|&byte| push_hex(out, byte));
    }
}

/// Output that has to be exact in a pipe, made safe line by line.
pub fn lines(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    for (index, line) in bytes.split(|&byte| byte == b'\n').enumerate() {
        out.extend((index > 0).then_some(b'\n'));
        push(&mut out, line);
    }
    out
}

pub fn text(text: &str) -> String {
    escaped(text.as_bytes())
}

pub fn path(path: &Path) -> String {
    match path.as_os_str().as_encoded_bytes() {
        [] => ".".into(),
        bytes => escaped(bytes),
    }
}

pub fn escaped(bytes: &[u8]) -> String {
    let mut out = Vec::new();
    push(&mut out, bytes);
    String::from_utf8(out).expect("only whole characters were pushed")
}

fn push_hex(out: &mut Vec<u8>, byte: u8) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.extend_from_slice(&[b'\\', b'x', digit(byte >> 4), digit(byte & 0xf)]);
}

/// Bidirectional overrides and line separators, which can make a line read as another.
fn reorders_text(character: char) -> bool {
    matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_acts_on_gets_through() {
        assert_eq!(escaped("caf\u{e9} \u{1b}[31m\n".as_bytes()), "caf\u{e9} \\x1b[31m\\n");
        assert_eq!(escaped("\u{9b}\u{202e}\u{7f}".as_bytes()), r"\u{9b}\u{202e}\x7f");
        assert_eq!(escaped(b"\xff\0a"), r"\xff\x00a");
    }
}
