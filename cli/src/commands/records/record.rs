//! One record, as text, as JSON or by a template.

use std::io::Write;

use kfsck::{Batch, ControlRecord, Partition, Readable, Record, Selected};

use super::template::{Field, Template};
use super::writer::{self, Bytes, Object, Raw, Text, Value};
use crate::output::{escape, flag_names, units};

/// A record, ready to be shown.
pub struct Shown<'a> {
    pub batch: &'a Batch<'a>,
    pub record: &'a Record<'a>,
    pub key: Readable<'a>,
    pub value: Readable<'a>,
}

impl Value for Readable<'_> {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        let Some(bytes) = self.bytes() else { return Bytes(None).write(out) };
        let mut object = Object::nested(out);
        match self.is_withheld() {
            true => object.field("masked", true),
            false => object.bytes(bytes),
        };
        object
            .optional("decoded", self.json().map(Raw))
            .optional("decode_error", self.error().map(flag_names::of).as_deref());
    }
}

impl Shown<'_> {
    fn control(&self) -> Option<ControlRecord> {
        self.batch.is_control().then(|| ControlRecord::parse(self.record).ok())?
    }

    /// `origin` is the fragment that names the file and the partition.
    pub fn json(&self, out: &mut Vec<u8>, origin: &[u8], selected: &Selected<'_>) {
        let mut line =
            Object::line(out, if self.batch.is_control() { "control" } else { "record" });
        line.extend(origin)
            .field("offset", self.record.offset())
            .field("timestamp", self.record.timestamp().unwrap_or(-1));
        if let Some(control) = self.control() {
            line.field("control", Text(control.control_type()))
                .optional("producer_id", self.batch.producer_id())
                .optional("producer_epoch", self.batch.producer_epoch())
                .optional("coordinator_epoch", control.coordinator_epoch());
        }
        if selected.is_aborted() {
            line.field("aborted", true);
        } else if selected.is_in_open_transaction() {
            line.field("open_transaction", true);
        }
        line.field("key", &self.key).field("value", &self.value);
        writer::array(line.key("headers"), self.record.headers(), |out, header| {
            Object::nested(out)
                .field("key", Bytes(Some(header.key())))
                .field("value", Bytes(header.value()));
        });
    }

    pub fn text(&self, out: &mut Vec<u8>) {
        self.record.offset().write(out);
        out.extend_from_slice(b"  ");
        match self.record.timestamp() {
            Some(timestamp) => units::push_time(out, timestamp),
            None => out.push(b'-'),
        }
        match self.control() {
            Some(control) => self.control_text(out, &control),
            None => self.data_text(out),
        }
        out.push(b'\n');
    }

    fn control_text(&self, out: &mut Vec<u8>, control: &ControlRecord) {
        write!(out, "  <{}>", control.control_type()).expect("a vector grows");
        if let Some(producer) = self.batch.producer_id() {
            write!(out, "  producer {producer}/{}", self.batch.producer_epoch().unwrap_or(-1))
                .expect("a vector grows");
        }
        if let Some(decoded) = self.value.json() {
            labelled(out, b"  ", Some(decoded.as_bytes()));
        }
    }

    fn data_text(&self, out: &mut Vec<u8>) {
        labelled(out, b"  key: ", self.key.best());
        labelled(out, b"  value: ", self.value.best());
        for (index, header) in self.record.headers().enumerate() {
            labelled(out, if index == 0 { b"  headers: " } else { b", " }, Some(header.key()));
            labelled(out, b"=", header.value());
        }
        if let Some(error) = self.key.error().or(self.value.error()) {
            labelled(out, b"  not decoded: ", Some(flag_names::of(error).as_bytes()));
        }
    }

    /// `is_exact` is false on a terminal, where payloads must not act as commands.
    pub fn by_template(
        &self,
        out: &mut Vec<u8>,
        template: &Template,
        partition: Option<&Partition>,
        is_exact: bool,
    ) {
        let push = |out: &mut Vec<u8>, bytes: &[u8]| {
            if is_exact { out.extend_from_slice(bytes) } else { escape::push(out, bytes) }
        };
        let size = |payload: &Readable<'_>| payload.bytes().map_or(-1, |bytes| bytes.len() as i64);
        for field in &template.0 {
            match field {
                Field::Literal(bytes) => out.extend_from_slice(bytes),
                Field::Topic => {
                    push(out, partition.and_then(Partition::topic).unwrap_or_default().as_bytes())
                }
                Field::Partition => partition.and_then(Partition::number).unwrap_or(-1).write(out),
                Field::Offset => self.record.offset().write(out),
                Field::Key => push(out, self.key.best().unwrap_or_default()),
                Field::Value => push(out, self.value.best().unwrap_or_default()),
                Field::KeySize => size(&self.key).write(out),
                Field::ValueSize => size(&self.value).write(out),
                // It frames what `%s` prints, which may be the decoded form.
                Field::BinaryValueSize => {
                    push(out, &self.value.best().map_or(-1, |it| it.len() as i32).to_be_bytes())
                }
                Field::Timestamp => self.record.timestamp().unwrap_or(-1).write(out),
                Field::Headers => {
                    for (index, header) in self.record.headers().enumerate() {
                        out.extend((index > 0).then_some(b','));
                        push(out, header.key());
                        out.push(b'=');
                        push(out, header.value().unwrap_or(b"NULL"));
                    }
                }
            }
        }
    }
}

fn labelled(out: &mut Vec<u8>, label: &[u8], bytes: Option<&[u8]>) {
    out.extend_from_slice(label);
    match bytes {
        None => out.extend_from_slice(b"<null>"),
        Some([]) => out.extend_from_slice(b"<empty>"),
        Some(bytes) => escape::push(out, bytes),
    }
}
