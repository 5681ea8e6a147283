//! What a topic's keys, or its values, are held against.

use std::sync::Arc;

use super::format_changes::{self, Label};
use super::output::PayloadFormat;
use super::sample::TopicSample;
use super::settings::Expected;
use crate::format::RecordPart;
use crate::payload::{
    Fault, FaultKind, Format, Payload, Schema, SchemaKind, SchemaRegistry, Shape, Writer,
};

/// A departure is the topic's habit only if the sample has at least this many separate runs of it.
const STEADY_RUNS: usize = 8;
/// A habit also has at least one run for every so many sampled records.
const STEADY_ONE_IN: usize = 250;
/// A habit also occurs in at least this many quarters of the sample.
const STEADY_QUARTERS: u32 = 3;
const RECURRING_RUNS: usize = 3;

pub(super) struct Rule {
    test: Test,
    registry: Arc<SchemaRegistry>,
    pub(super) is_given: bool,
    /// Whether the program that reads the topic is known to pass over a record that it cannot read.
    is_forgiving: bool,
    /// The format that took over, and the label of its payloads.
    pub(super) successor: Option<(Label, Shape)>,
    habits: Vec<Departure>,
}

enum Test {
    Shape(Shape),
    Schema(Arc<Schema>),
}

/// A way to depart from a shape.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Departure {
    /// Something else altogether.
    Foreign(Label),
    /// A faulty instance of the format.
    Broken(FaultKind),
}

/// The default rule accepts anything.
impl Default for Rule {
    fn default() -> Self {
        Rule::of(Test::Shape(Shape::new(Format::Opaque)), &Arc::default())
    }
}

impl Rule {
    fn of(test: Test, registry: &Arc<SchemaRegistry>) -> Self {
        let (registry, habits) = (Arc::clone(registry), Vec::new());
        Rule { test, registry, is_given: false, is_forgiving: false, successor: None, habits }
    }

    pub(super) fn given(expected: &Expected, registry: &Arc<SchemaRegistry>) -> Self {
        let test = match expected {
            Expected::Json => Test::Shape(Shape::new(Format::Json)),
            Expected::Utf8 => Test::Shape(Shape::new(Format::Text)),
            Expected::Avro => Test::Shape(Shape::framed(SchemaKind::Avro, registry)),
            Expected::Protobuf => Test::Shape(Shape::framed(SchemaKind::Protobuf, registry)),
            Expected::Schema(schema) => Test::Schema(Arc::clone(schema)),
        };
        Rule { is_given: true, ..Rule::of(test, registry) }
    }

    pub(super) fn learn(
        sample: &TopicSample,
        part: RecordPart,
        writer: Option<Writer>,
        registry: &Arc<SchemaRegistry>,
    ) -> Self {
        let eras = format_changes::learn(sample, part, registry);
        if let Some(writer) = writer
            && !eras.first.is_provable()
        {
            return Rule::of(Test::Shape(Shape::new(Format::OwnedBy(writer))), registry);
        }
        let mut rule = Rule {
            successor: eras.successor,
            is_forgiving: writer == Some(Writer::Connect),
            ..Rule::of(Test::Shape(eras.first), registry)
        };
        let departures = sample.payloads(part).map(|payload| {
            let fault = rule.fault_as(rule.successor_of(&payload), &payload)?;
            Departure::of(payload, &fault, registry)
        });
        rule.habits = habits(&Vec::from_iter(departures));
        rule
    }

    #[inline(always)]
    pub(super) fn judge(&self, payload: &Payload<'_>) -> Result<(), Fault> {
        match &self.test {
            Test::Shape(shape) => shape.judge(payload, &self.registry),
            Test::Schema(schema) => self.registry.check_for(schema, *payload),
        }
    }

    /// What is wrong with `payload` in the `later` shape, if it is meant to have one, or else in the first.
    pub(super) fn fault_as(&self, later: Option<Shape>, payload: &Payload<'_>) -> Option<Fault> {
        later.map_or_else(|| self.judge(payload), |it| it.judge(payload, &self.registry)).err()
    }

    /// The later shape, if `payload` is meant to have it.
    #[inline]
    pub(super) fn successor_of(&self, payload: &Payload<'_>) -> Option<Shape> {
        let (label, shape) = self.successor?;
        (Label::of(*payload, &self.registry) == label).then_some(shape)
    }

    pub(super) fn is_habit(&self, payload: Payload<'_>, fault: &Fault) -> bool {
        let departure = || Departure::of(payload, fault, &self.registry);
        !self.habits.is_empty() && departure().is_some_and(|it| self.habits.contains(&it))
    }

    /// Whether a departure from it proves a record bad. `later` is the shape that took over, for a
    /// record that is meant to have that.
    pub(super) fn is_proof(&self, later: Option<Shape>) -> bool {
        match &self.test {
            Test::Shape(first) if !self.is_given => {
                later.unwrap_or(*first).is_provable() && !self.is_forgiving
            }
            _ => true,
        }
    }

    /// Whether the topic's consumers are sure to fail on `payload`.
    pub(super) fn stops_consumers(&self, payload: Payload<'_>) -> bool {
        let later = self.successor_of(&payload);
        let Some(fault) = self.fault_as(later, &payload) else { return false };
        match fault.kind() {
            _ if !self.is_proof(later) || self.is_habit(payload, &fault) => false,
            // The consumer's registry, or its cache, may have a schema that the files lack.
            FaultKind::UnknownSchemaId | FaultKind::DeletedSchema | FaultKind::NotChecked => false,
            // Only the user can say that this consumer is stricter than Java's.
            _ => self.is_given || fault.tolerance().is_none(),
        }
    }

    /// Whether it was learned, and asks no more than UTF-8.
    pub(super) fn is_learned_text(&self) -> bool {
        !self.is_given && matches!(self.test, Test::Shape(shape) if shape.format() == Format::Text)
    }

    pub(super) fn has_no_usual_format(&self) -> bool {
        matches!(self.test, Test::Shape(shape) if shape.format() == Format::Mixed)
    }

    pub(super) fn format(&self) -> PayloadFormat {
        match &self.test {
            Test::Schema(schema) => PayloadFormat::Schema(Some(schema.kind())),
            Test::Shape(shape) => match shape.format() {
                Format::Json => PayloadFormat::Json,
                Format::Text => PayloadFormat::Text,
                Format::FixedWidth(bytes) => PayloadFormat::FixedWidth(bytes),
                Format::Registered(kind) | Format::Framed(kind) => PayloadFormat::Schema(kind),
                Format::FramedBy(_) => PayloadFormat::Schema(None),
                Format::OwnedBy(_) | Format::Opaque | Format::Mixed | Format::Undecided => {
                    PayloadFormat::Unknown
                }
            },
        }
    }

    /// The shape in words, without its successor.
    pub(super) fn name(&self) -> String {
        match &self.test {
            Test::Shape(shape) => shape.to_string(),
            Test::Schema(schema) => format!("the consumer's schema ({})", schema.kind()),
        }
    }
}

impl Departure {
    fn of(payload: Payload<'_>, fault: &Fault, registry: &SchemaRegistry) -> Option<Self> {
        match (fault.kind(), Label::of(payload, registry)) {
            (FaultKind::NotChecked | FaultKind::DeletedSchema, _) => None,
            (FaultKind::WrongMagic | FaultKind::WrongWidth, label) => {
                Some(Departure::Foreign(label))
            }
            // A few random bytes are often text.
            (_, Label::Text | Label::Binary) => Some(Departure::Foreign(Label::Binary)),
            (_, Label::Empty) => Some(Departure::Foreign(Label::Empty)),
            (kind, _) => Some(Departure::Broken(kind)),
        }
    }
}

/// The departures that recur steadily. `sample` has an entry for each payload, in order.
fn habits(sample: &[Option<Departure>]) -> Vec<Departure> {
    let mut tallies: Vec<(Departure, usize, u8)> = Vec::new();
    for (place, &departure) in sample.iter().enumerate() {
        let starts_run = place == 0 || sample[place - 1] != departure;
        if !starts_run {
            continue;
        }
        let Some(departure) = departure else { continue };
        let quarter = 1 << (place * 4 / sample.len());
        match tallies.iter_mut().find(|(known, ..)| *known == departure) {
            Some((_, runs, quarters)) => (*runs, *quarters) = (*runs + 1, *quarters | quarter),
            None => tallies.push((departure, 1, quarter)),
        }
    }
    let is_steady = |runs: usize, quarters: u8| {
        runs >= STEADY_RUNS
            && runs * STEADY_ONE_IN >= sample.len()
            && quarters.count_ones() >= STEADY_QUARTERS
    };
    // Foreign formats that each recur are counted together, and can be a habit together.
    let is_recurring = |&(departure, runs, _): &(Departure, usize, u8)| {
        matches!(departure, Departure::Foreign(_)) && runs >= RECURRING_RUNS
    };
    let (runs, quarters) = (tallies.iter().filter(|tally| is_recurring(tally)))
        .fold((0, 0), |(runs, quarters), tally| (runs + tally.1, quarters | tally.2));
    tallies.retain(|tally| {
        is_steady(tally.1, tally.2) || is_recurring(tally) && is_steady(runs, quarters)
    });
    tallies.into_iter().map(|(departure, ..)| departure).collect()
}
