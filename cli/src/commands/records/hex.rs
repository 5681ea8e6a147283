//! Annotated bytes of a batch or of a damaged range.

use std::io::Write;
use std::ops::Range;

use kfsck::{Batch, DamageCause, Finding, KafkaFile};

const ROW: usize = 16;
/// More of one damaged range than anyone reads.
const MAX_DAMAGE_BYTES: u64 = 1 << 20;

pub fn batch(out: &mut Vec<u8>, batch: &Batch<'_>) {
    super::batch::text(out, batch);
    parts(out, batch.as_bytes(), batch.position(), batch.annotate(), None);
}

/// The bytes that `finding` is about. What still reads as a batch there is annotated as one.
pub fn damage(out: &mut Vec<u8>, file: &KafkaFile, finding: &Finding) -> Result<(), kfsck::Error> {
    let Some(range) = finding.bytes() else { return Ok(()) };
    let bytes = file.read_range(range.start..range.end.min(range.start + MAX_DAMAGE_BYTES))?;
    let end = range.start + bytes.len() as u64;
    let mut labelled =
        Batch::parse(&bytes, range.start).map(|batch| batch.annotate()).unwrap_or_default();
    let rest = labelled.last().map_or(range.start, |(part, _)| part.end)..end;
    labelled.extend((!rest.is_empty()).then(|| (rest, "no batch".to_owned())));
    let flip = match finding.cause() {
        Some(&DamageCause::FlippedBit { position, bit, .. }) => Some((position, bit)),
        _ => None,
    };
    let shown =
        if end < range.end { format!(", the first {} shown", bytes.len()) } else { String::new() };
    let (start, length, code) = (range.start, range.end - range.start, finding.code());
    out.extend(format!("damage  at {start}  {length} bytes{shown}  {code}\n").bytes());
    parts(out, &bytes, range.start, labelled, flip);
    Ok(())
}

fn parts(
    out: &mut Vec<u8>,
    bytes: &[u8],
    start: u64,
    parts: Vec<(Range<u64>, String)>,
    flip: Option<(u64, u8)>,
) {
    for (range, mut label) in parts {
        let part = &bytes[(range.start - start) as usize..(range.end - start) as usize];
        let mut rows = (range.start..).step_by(ROW).zip(part.chunks(ROW)).peekable();
        while let Some((position, bytes)) = rows.next() {
            let mut label = std::mem::take(&mut label);
            let flipped =
                flip.filter(|(byte, _)| (position..position + bytes.len() as u64).contains(byte));
            if let Some((byte, bit)) = flipped {
                let gap = if label.is_empty() { "" } else { "  " };
                label += &format!("{gap}<- bit {bit} of byte {byte} is flipped");
            }
            row(out, position, bytes, &label);
            let repeats =
                std::iter::from_fn(|| rows.next_if(|(_, next)| flip.is_none() && *next == bytes))
                    .count();
            if repeats > 0 {
                writeln!(out, "{:>10}  the same row {repeats} more times", "*")
                    .expect("a vector grows");
            }
        }
    }
    out.push(b'\n');
}

fn row(out: &mut Vec<u8>, position: u64, bytes: &[u8], label: &str) {
    let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let shown = |&byte: &u8| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' };
    let text = String::from_iter(bytes.iter().map(shown));
    let line = format!("{position:>10}  {:<47}  {text:<ROW$}  {label}", digits.join(" "));
    writeln!(out, "{}", line.trim_end()).expect("a vector grows");
}
