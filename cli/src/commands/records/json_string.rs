//! Strings in JSON. Most of the time of a dump is spent here.

/// Writes any text as a string. No character that a terminal acts on is left in it.
pub fn push_text(out: &mut Vec<u8>, text: &str) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(at) = rest.iter().position(|&byte| NEEDS_A_LOOK[usize::from(byte)]) {
        out.extend_from_slice(&rest[..at]);
        rest = escape(out, &rest[at..]);
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

/// The first byte of U+0080 to U+009F, which terminals act on as they do on the ASCII controls.
const C1_LEAD: u8 = 0xc2;

const NEEDS_A_LOOK: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, ..b' ' | b'"' | b'\\' | 0x7f | C1_LEAD);
        byte += 1;
    }
    table
};

/// Writes the first character of `text`, and returns the rest.
#[inline]
fn escape<'a>(out: &mut Vec<u8>, text: &'a [u8]) -> &'a [u8] {
    let (code, rest) = match *text {
        [C1_LEAD, code @ ..0xa0, ref rest @ ..] | [code @ ..C1_LEAD, ref rest @ ..] => (code, rest),
        _ => {
            out.push(text[0]);
            return &text[1..];
        }
    };
    match code {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', code]),
        b'\n' => out.extend_from_slice(br"\n"),
        b'\t' => out.extend_from_slice(br"\t"),
        _ => {
            let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            out.extend_from_slice(&[b'\\', b'u', b'0', b'0', digit(code >> 4), digit(code & 0xf)]);
        }
    }
    rest
}

/// Writes printable ASCII as a string.
#[inline]
pub fn push_printable(out: &mut Vec<u8>, text: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    if is_x86_feature_detected!("ssse3") {
        // SAFETY: the one feature that the function needs was just detected.
        return unsafe { by_shuffles::push_printable(out, text) };
    }
    push_text(out, &String::from_utf8_lossy(text));
}

/// A JSON payload has a quote every few bytes. One shuffle escapes eight bytes, with no branch.
#[cfg(target_arch = "x86_64")]
mod by_shuffles {
    use std::arch::x86_64::*;

    /// For each set of bytes that need a backslash, where the output's bytes come from, and how many
    /// there are. Place 8 holds a backslash.
    static SHUFFLES: [(u128, usize); 256] = {
        let mut table = [(0, 0); 256];
        let mut entry = 0;
        while entry < 256 * 8 {
            let (specials, place) = (entry / 8, entry % 8);
            let (shuffle, len) = &mut table[specials];
            if specials >> place & 1 == 1 {
                *shuffle |= 8 << (8 * *len);
                *len += 1;
            }
            *shuffle |= (place as u128) << (8 * *len);
            *len += 1;
            entry += 1;
        }
        table
    };

    #[target_feature(enable = "ssse3")]
    pub(super) fn push_printable(out: &mut Vec<u8>, text: &[u8]) {
        out.push(b'"');
        let start = out.len();
        out.resize(start + 2 * text.len() + 16, 0);
        let (room, mut filled) = (&mut out[start..], 0);
        let (words, rest) = text.as_chunks();
        let last = rest.iter().rfold(0, |word, &byte| word << 8 | i64::from(byte));
        let mut push = |word| {
            let bytes = _mm_set_epi64x(b'\\'.into(), word);
            let are = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
            let specials = _mm_movemask_epi8(_mm_or_si128(are(b'"'), are(b'\\'))) as u8;
            let (shuffle, len) = SHUFFLES[usize::from(specials)];
            let shuffle = _mm_set_epi64x((shuffle >> 64) as i64, shuffle as i64);
            let escaped = _mm_shuffle_epi8(bytes, shuffle);
            let halves =
                [escaped, _mm_srli_si128::<8>(escaped)].map(|half| _mm_cvtsi128_si64(half));
            room[filled..][..16].copy_from_slice(halves.map(i64::to_le_bytes).as_flattened());
            filled += len;
        };
        words.iter().for_each(|word| push(i64::from_le_bytes(*word)));
        push(last);
        out.truncate(start + filled - (8 - rest.len()));
        out.push(b'"');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_the_same_and_holds_no_control_character() {
        let text: String = (0..0x300).filter_map(char::from_u32).chain(['\u{1f980}']).collect();
        let mut out = Vec::new();
        push_text(&mut out, &text);
        assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), text);
        assert!(!String::from_utf8(out).unwrap().contains(char::is_control));
    }

    #[test]
    fn printable_bytes_are_written_as_any_other_text() {
        for text in [String::from_iter(' '..='~').repeat(5), "\"\\".repeat(300)] {
            let (mut quick, mut general) = (Vec::new(), Vec::new());
            push_printable(&mut quick, text.as_bytes());
            push_text(&mut general, &text);
            assert_eq!(quick, general);
        }
    }
}
