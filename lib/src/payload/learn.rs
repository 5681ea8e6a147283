//! Learns a shape from a sample.
//!
//! Whatever departs from a shape is reported, so one is adopted only when nearly all of the sample
//! fits it, and fits in a way that other data does not by chance.

use std::hash::Hash;

use itertools::Itertools;

use super::class::{Class, is_plausible};
use super::fault::FaultKind;
use super::frame::Payload;
use super::json;
use super::registry::SchemaRegistry;
use super::schema::SchemaKind;
use super::shape::{Format, Shape};
use super::writers::OtherFraming;

/// The sample needed for a format that a few payloads can have by chance.
const MIN_SAMPLE: usize = 8;

/// After the key, Kafka Streams puts nothing, a window's start, that and a sequence number, or a
/// session's end and start.
const WINDOW_BYTES: [usize; 4] = [0, 8, 12, 16];

const LONG_BYTES: usize = 8;

impl Shape {
    /// The usual shape of `payloads`: some hundreds of a topic's keys, or of its values. Their
    /// order does not matter.
    pub(crate) fn learn(payloads: &[Payload<'_>], registry: &SchemaRegistry) -> Self {
        // Behind a header, no bytes are a Protobuf message of defaults.
        let is_filled = |payload: &Payload<'_>| {
            !payload.bytes().is_empty() || payload.schema_id_header().is_some()
        };
        let sample = PayloadCounts(payloads.iter().copied().filter(is_filled).collect());
        let may_be_empty = payloads.len() - sample.len() > tolerance(payloads.len());
        let shape =
            sample.registered(registry).unwrap_or_else(|| Shape::new(sample.format(registry)));
        Shape { may_be_empty, ..shape }
    }
}

/// How many of a sample may depart from its format and still be taken for mistakes.
fn tolerance(len: usize) -> usize {
    if len < MIN_SAMPLE { 0 } else { 1 + len / 20 }
}

struct PayloadCounts<'a>(Vec<Payload<'a>>);

impl<'a> PayloadCounts<'a> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn count(&self, test: impl Fn(Payload<'a>) -> bool) -> usize {
        self.0.iter().filter(|&&payload| test(payload)).count()
    }

    fn is_most(&self, count: usize) -> bool {
        count * 2 > self.len()
    }

    fn is_nearly_all(&self, count: usize) -> bool {
        count > 0 && count + tolerance(self.len()) >= self.len()
    }

    /// The longs from 2^24 up, times among them, read as an id and a body of three bytes.
    fn may_be_longs(&self) -> bool {
        self.is_most(self.count(|payload| {
            payload.bytes().len() == LONG_BYTES && payload.schema_id_header().is_none()
        }))
    }

    /// Bodies that decode under the schemas they name are proof, even in a small sample.
    fn registered(&self, registry: &SchemaRegistry) -> Option<Shape> {
        let framed = self.count(|payload| payload.frame().is_some());
        let is_all_but_one = framed > 2 && framed + 1 == self.len();
        if !self.is_nearly_all(framed) && !is_all_but_one {
            return None;
        }
        let may_be_longs = self.may_be_longs();
        let shapes = WINDOW_BYTES.map(|window_bytes| {
            let shape = Shape { window_bytes, ..Shape::new(Format::Registered(None)) };
            let (mut sound, mut unchecked) = (0, 0);
            for &payload in &self.0 {
                match shape.judge(&payload, registry).map_err(|fault| fault.kind()) {
                    Ok(()) | Err(FaultKind::DeletedSchema) => sound += 1,
                    Err(FaultKind::NotChecked) => unchecked += 1,
                    Err(_) => {}
                }
            }
            let is_proven = if may_be_longs {
                self.len() >= MIN_SAMPLE && self.is_nearly_all(sound)
            } else {
                sound > 0 && self.is_most(sound + unchecked)
            };
            // Schemas that cannot be used are still worth reporting as such.
            let is_unchecked =
                self.is_most(unchecked) && !registry.is_empty() && self.looks_framed();
            (is_proven || is_unchecked).then_some((sound, shape))
        });
        // Protobuf often survives losing its last bytes, so among equals the shortest suffix wins.
        let (_, shape) = shapes.into_iter().flatten().rev().max_by_key(|&(sound, _)| sound)?;
        let mut kinds = self.0.iter().filter_map(|payload| registry.kind_of(payload.frame()?.id));
        let kind = kinds.all_equal_value().ok();
        Some(Shape { format: Format::Registered(kind), ..shape })
    }

    fn format(&self, registry: &SchemaRegistry) -> Format {
        let classes: Vec<_> =
            self.0.iter().map(|payload| Class::of_unframed(payload.bytes())).collect();
        let json = classes.iter().filter(|&&class| class == Class::Json).count();
        let text = classes.iter().filter(|&&class| class == Class::Text).count();

        if json > 1 && self.is_most(json) && self.is_nearly_all(self.count(is_meant_as_json)) {
            Format::Json
        } else if self.len() < MIN_SAMPLE {
            Format::Undecided
        } else if let Some(width) = self.fixed_width()
            && !self.is_nearly_all(text)
        {
            Format::FixedWidth(width)
        } else if self.looks_framed() {
            let has_json_body = |payload: Payload<'_>| {
                payload.frame().is_some_and(|frame| Class::of_unframed(frame.body()) == Class::Json)
            };
            // Avro and Protobuf cannot be told apart safely without their schemas.
            Format::Framed(
                self.is_nearly_all(self.count(has_json_body)).then_some(SchemaKind::JsonSchema),
            )
        } else if let Some(framing) = OtherFraming::ALL.into_iter().find(|&it| self.has_framing(it))
        {
            Format::FramedBy(framing)
        } else if self.is_most(self.count(is_length_prefixed)) {
            Format::Opaque
        } else if self.is_nearly_all(json + text) && !self.is_most(json) {
            Format::Text
        } else if self.is_mixed(json, registry) {
            Format::Mixed
        } else {
            Format::Opaque
        }
    }

    fn looks_framed(&self) -> bool {
        let frames = self.0.iter().filter_map(Payload::frame).filter(is_plausible);
        self.are_schema_ids(frames.map(|frame| frame.id).collect())
    }

    fn has_framing(&self, framing: OtherFraming) -> bool {
        self.are_schema_ids(self.0.iter().filter_map(|it| framing.schema_id(it.bytes())).collect())
    }

    /// Without schemas, the sign of framing is that a few plausible ids keep coming back.
    fn are_schema_ids<Id: Eq + Hash>(&self, ids: Vec<Id>) -> bool {
        self.len() >= MIN_SAMPLE
            && self.is_nearly_all(ids.len())
            && ids.iter().unique().count() <= 1 + self.len() / MIN_SAMPLE
            && !self.may_be_longs()
    }

    /// One width alone proves nothing: varints, padded ciphers and windowed keys keep theirs for
    /// long stretches. The bytes must also look like the numbers or UUIDs of Kafka's serializers.
    fn fixed_width(&self) -> Option<usize> {
        let count_with = |width: usize, test: fn(&[u8]) -> bool| {
            self.count(|payload| payload.bytes().len() == width && test(payload.bytes()))
        };
        // A framed body of three bytes nearly always ends below 0x80. Half of all longs do not.
        let may_be_framed = self
            .is_most(self.count(|payload| matches!(Class::of(payload), Class::Framed(_))))
            && count_with(LONG_BYTES, |bytes| bytes[7] >= 0x80) <= tolerance(self.len());
        let fits = |&width: &usize| {
            self.is_nearly_all(count_with(width, if width == 16 { is_uuid } else { is_number }))
        };
        if may_be_framed { None } else { [4, 8, 16].into_iter().find(fits) }
    }

    /// Whether a good part of the sample has a format that binary data does not have by chance.
    fn is_mixed(&self, json: usize, registry: &SchemaRegistry) -> bool {
        let is_long = |payload: Payload<'_>| payload.bytes().len() > LONG_BYTES;
        let text = self.count(|payload| is_long(payload) && Class::of(payload) == Class::Text);
        let framed = self.count(|payload| {
            is_long(payload)
                && matches!(Class::of(payload), Class::Framed(id) if registry.knows(id))
        });
        json + framed > tolerance(self.len()) || text * 4 > self.len()
    }
}

/// Valid JSON of any type, or what a JSON serializer began to write.
fn is_meant_as_json(payload: Payload<'_>) -> bool {
    matches!(payload.bytes(), [b'{', b'"', ..] | [b'[', b'{', ..])
        || json::validate(payload.bytes()).is_ok()
}

/// Strings in bare Protobuf or Avro read as text until a length needs a second byte.
fn is_length_prefixed(payload: Payload<'_>) -> bool {
    let after_avro_string = |bytes: &[u8]| {
        let (zigzag, rest) = bytes.split_first().filter(|(zigzag, _)| *zigzag % 2 == 0)?;
        rest.len().checked_sub(usize::from(zigzag / 2))
    };
    let bytes = payload.bytes();
    let mut left = std::iter::successors(after_avro_string(bytes), |left| {
        after_avro_string(&bytes[bytes.len() - left..])
    });
    matches!(bytes, [b'\n', len, rest @ ..] if usize::from(*len) == rest.len())
        || left.any(|left| left == 0)
}

/// A big-endian integer far from its limits, or a float of an everyday size.
fn is_number(bytes: &[u8]) -> bool {
    matches!(bytes.first(), Some(0x00 | 0xff | 0x3a..=0x4b | 0xba..=0xcb))
}

fn is_uuid(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, _, _, _, 0x10..=0x8f, _, 0x80..=0xbf, ..])
}
