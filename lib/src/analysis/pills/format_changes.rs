//! Tells a topic that changed its format, for good or for a while, from one that mixes formats.

use super::sample::TopicSample;
use crate::base::Offset;
use crate::format::RecordPart;
use crate::payload::{Class, Format, Payload, SchemaKind, SchemaRegistry, Shape};

/// Fewer sampled records in a row than this are strays, and no period of another format.
const MIN_STRETCH: usize = 8;
/// A partition with more runs of one format than this mixes formats.
const MAX_STRETCHES: usize = 5;
const MIN_STRAYS: usize = 3;
const STRAY_ONE_IN: usize = 200;
/// The offsets that a format must last for, unless it fills a quarter of the partition.
const LASTING_OFFSETS: i64 = 25;

/// The format that one payload seems to be meant as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    Empty,
    Json,
    Text,
    Framed(Option<SchemaKind>),
    Binary,
}

impl Label {
    pub(super) fn of(payload: Payload<'_>, registry: &SchemaRegistry) -> Self {
        if payload.schema_id_header().is_none() && payload.bytes().starts_with(b"{\"") {
            return Label::Json;
        }
        match Class::of(payload) {
            Class::Empty => Label::Empty,
            Class::Framed(id) => Label::Framed(registry.kind_of(id)),
            Class::Json => Label::Json,
            Class::Text => Label::Text,
            Class::Binary => Label::Binary,
        }
    }
}

/// The shape of a topic's keys or values, and what took its place if anything did.
pub(super) struct Eras {
    pub(super) first: Shape,
    pub(super) successor: Option<(Label, Shape)>,
}

struct FormatRun {
    label: Label,
    first: Offset,
    last: Offset,
    records: usize,
}

/// Whether a format that fills `offsets` of a partition's `total` is a change, and not a run of pills.
pub(super) fn is_lasting(offsets: i64, total: i64) -> bool {
    offsets >= LASTING_OFFSETS || offsets >= MIN_STRETCH as i64 && offsets >= total / 4
}

pub(super) fn learn(sample: &TopicSample, part: RecordPart, registry: &SchemaRegistry) -> Eras {
    let label = |payload| Label::of(payload, registry);
    let payloads = || sample.payloads(part);
    let learn_from = |is_wanted: &dyn Fn(Label) -> bool| {
        let wanted: Vec<_> = payloads().filter(|&payload| is_wanted(label(payload))).collect();
        Shape::learn(&wanted, registry)
    };
    let whole = Eras { first: learn_from(&|_| true), successor: None };

    let partitions: Vec<_> = (sample.0.iter())
        .map(|records| {
            stretches(records.iter().filter_map(|it| Some((it.offset, label(it.payload(part)?)))))
        })
        .collect();
    let filled = payloads().filter(|&payload| label(payload) != Label::Empty).count();
    let Some((usual, other)) = two_labels(&partitions, filled) else { return whole };
    // Numbers and text take on several labels without any change of serializer.
    let fits = |wanted| {
        let judged = payloads().filter(|&payload| label(payload) == wanted);
        judged.take(MIN_STRETCH).all(|payload| whole.first.judge(&payload, registry).is_ok())
    };
    if whole.first.is_checked() && fits(usual) && fits(other) {
        return whole;
    }
    let shape_without = |left_out| learn_from(&|label| label != left_out);
    let Some((old, new)) = partitions.iter().find_map(|stretches| lasting_change(stretches)) else {
        // A rarer format is only an episode if every partition has the usual one too. Else it is a mixture.
        let is_episode = partitions.iter().flatten().any(|stretch| stretch.label == other)
            && (partitions.iter())
                .all(|it| it.is_empty() || it.iter().any(|stretch| stretch.label == usual));
        // A topic with many records in yet other formats is a mixture too.
        let strays = payloads().map(label).filter(|it| ![usual, other].contains(it)).count();
        let is_episode = is_episode && (strays < MIN_STRAYS || strays * STRAY_ONE_IN < filled);
        let first = shape_without(other);
        return if is_episode && is_structured(first) { Eras { first, ..whole } } else { whole };
    };
    let (first, later) = (shape_without(new), learn_from(&|label| label == new));
    let is_evident =
        is_structured(first) || is_structured(later) || first.is_checked() && later.is_checked();
    if old != new && first.format() != later.format() && is_evident {
        Eras { first, successor: Some((new, later)) }
    } else {
        whole
    }
}

/// Whether no other kind of data has this shape by chance.
fn is_structured(shape: Shape) -> bool {
    matches!(shape.format(), Format::Json | Format::Registered(_) | Format::Framed(_))
}

fn stretches(labels: impl Iterator<Item = (Offset, Label)>) -> Vec<FormatRun> {
    let labels: Vec<_> = labels.filter(|&(_, label)| label != Label::Empty).collect();
    let mut stretches: Vec<FormatRun> = Vec::new();
    for run in labels.chunk_by(|a, b| a.1 == b.1).filter(|run| run.len() >= MIN_STRETCH) {
        let ((first, label), (last, _)) = (run[0], run[run.len() - 1]);
        match stretches.last_mut().filter(|stretch| stretch.label == label) {
            Some(stretch) => (stretch.last, stretch.records) = (last, stretch.records + run.len()),
            None => stretches.push(FormatRun { label, first, last, records: run.len() }),
        }
    }
    stretches
}

/// The commoner and the rarer label, if a few stretches of the two make up most of the sample.
fn two_labels(partitions: &[Vec<FormatRun>], records: usize) -> Option<(Label, Label)> {
    let all = || partitions.iter().flatten();
    let one = all().next()?.label;
    let other = all().find(|stretch| stretch.label != one)?.label;
    let total =
        |label| -> usize { all().filter(|it| it.label == label).map(|it| it.records).sum() };
    // An id that the registry lacks is a fault in the same format.
    let is_one_format = matches!(
        (one, other),
        (Label::Framed(None), Label::Framed(_)) | (Label::Framed(_), Label::Framed(None))
    );
    let is_orderly = (total(one) + total(other)) * 4 >= records * 3
        && partitions.iter().all(|stretches| stretches.len() <= MAX_STRETCHES);
    (is_orderly && !is_one_format)
        .then(|| if total(one) >= total(other) { (one, other) } else { (other, one) })
}

fn lasting_change(stretches: &[FormatRun]) -> Option<(Label, Label)> {
    let (old, new) = (stretches.first()?, stretches.last()?);
    let span = |first: Offset, last: Offset| last.saturating_sub(first).saturating_add(1);
    let lasts = |it: &FormatRun| is_lasting(span(it.first, it.last), span(old.first, new.last));
    (old.label != new.label && lasts(old) && lasts(new)).then_some((old.label, new.label))
}
