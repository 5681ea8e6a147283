//! Walks an Avro body under the schema that wrote it.

use super::resolve::{check_fields, check_symbol};
use super::{AvroSchema, Record, Type, TypeId};
use crate::payload::fault::{Fault, FaultKind, Tolerance};
use crate::payload::json_out::JsonOut;
use crate::payload::schema::body::{Body, Levels, text};

/// Nulls and empty records take no bytes, so a few bytes can claim any number of them.
const FREE_VALUES: usize = 1 << 16;
const VALUES_PER_BYTE: usize = 8;

impl AvroSchema {
    /// Reads a body that this schema wrote, as a consumer with the schema `reader` would.
    pub(in crate::payload::schema) fn read(
        &self,
        body: &[u8],
        reader: Option<&AvroSchema>,
        levels: Levels,
        mut out: JsonOut<'_>,
    ) -> Result<(), Fault> {
        // Confluent's serializer writes a byte array as it is, without its length.
        if let Type::Bytes { scale } = self.types[self.root] {
            binary(&mut out, body, scale);
            return Ok(());
        }
        let read = |out, is_strict| {
            let mut walk = Walk {
                writer: self,
                reader: reader.unwrap_or(self),
                body: Body::new(body),
                out,
                is_strict,
                values_left: body.len().saturating_mul(VALUES_PER_BYTE).saturating_add(FREE_VALUES),
            };
            walk.value(self.root, reader.map(|reader| reader.root), levels)?;
            Ok(walk.body.rest().len())
        };
        match read(out, true) {
            Ok(0) => Ok(()),
            Ok(left) => {
                let (len, used) = (body.len(), body.len() - left);
                let reason = format!("the value ends after {used} of the body's {len} bytes");
                Err(Fault::new(FaultKind::TrailingBytes, reason).tolerated(Tolerance::AvroTail))
            }
            // What stops every consumer may come further on.
            Err(fault) => match Fault::tolerance(&fault) {
                Some(_) => read(JsonOut::nowhere(), false).and(Err(fault)),
                None => Err(fault),
            },
        }
    }
}

struct Walk<'a, 'o> {
    writer: &'a AvroSchema,
    reader: &'a AvroSchema,
    body: Body<'a>,
    out: JsonOut<'o>,
    /// Whether it stops at what Java's reader lets pass.
    is_strict: bool,
    values_left: usize,
}

impl<'a> Walk<'a, '_> {
    /// `wanted` is the reader's type, unless there is no reader or it skips this value.
    fn value(
        &mut self,
        written: TypeId,
        wanted: Option<TypeId>,
        levels: Levels,
    ) -> Result<(), Fault> {
        self.values_left = (self.values_left.checked_sub(1))
            .ok_or_else(|| Fault::not_checked("too many values that take no bytes"))?;
        self.out.check_room()?;

        let mut written = &self.writer.types[written];
        while let Type::Union(branches) = written {
            written = &self.writer.types[*self.choose(branches, "a union's branch")?];
        }
        let wanted = wanted.map(|wanted| self.reader.resolve(wanted, written)).transpose()?;
        let wanted_inside = match wanted {
            Some(&(Type::Array(inside) | Type::Map(inside))) => Some(inside),
            _ => None,
        };
        match written {
            Type::Record(record) => self.record(record, wanted, levels.inside()?),
            &Type::Array(item) => self.blocks(["[", "]"], |walk, index| {
                walk.out.item();
                walk.value(item, wanted_inside, levels.inside()?)
                    .map_err(|fault| fault.in_item(index))
            }),
            &Type::Map(item) => self.blocks(["{", "}"], |walk, index| {
                let key = walk.string().map_err(|fault| fault.in_item(index))?;
                walk.out.member(key);
                walk.value(item, wanted_inside, levels.inside()?)
                    .map_err(|fault| fault.in_field(key))
            }),
            _ => self.scalar(written, wanted),
        }
    }

    fn scalar(&mut self, written: &'a Type, wanted: Option<&Type>) -> Result<(), Fault> {
        match written {
            Type::Boolean => match self.body.array("a boolean")? {
                [byte @ (0 | 1)] => self.out.plain(byte == 1),
                [byte] if self.is_strict => {
                    let fault = Fault::undecodable(format_args!("a boolean of {byte}"));
                    return Err(fault.tolerated(Tolerance::AvroValue));
                }
                _ => {}
            },
            Type::Int => self.out.plain(self.body.int("an int")?),
            Type::Long => self.out.plain(self.body.long("a long")?),
            Type::Float => self.out.float(f32::from_le_bytes(self.body.array("a float")?)),
            Type::Double => self.out.float(f64::from_le_bytes(self.body.array("a double")?)),
            Type::String => {
                let string = self.string()?;
                self.out.string(string);
            }
            Type::Bytes { scale } => {
                let bytes = self.sized()?;
                binary(&mut self.out, bytes, *scale);
            }
            Type::Fixed { size, scale, .. } => {
                let bytes = self.body.claimed(*size as i128)?;
                binary(&mut self.out, bytes, *scale);
            }
            Type::Enum { symbols, .. } => {
                let symbol = self.choose(symbols, "an enum's symbol")?;
                check_symbol(symbol, wanted)?;
                self.out.string(symbol);
            }
            _ => self.out.raw("null"),
        }
        Ok(())
    }

    fn record(
        &mut self,
        written: &Record,
        wanted: Option<&Type>,
        levels: Levels,
    ) -> Result<(), Fault> {
        let wanted = match wanted {
            Some(Type::Record(wanted)) => check_fields(written, wanted).map(|()| Some(wanted))?,
            _ => None,
        };
        self.out.raw("{");
        for field in &written.fields {
            let wanted = wanted
                .and_then(|wanted| Some(wanted.fields[*wanted.by_name.get(&field.name)?].type_id));
            self.out.member(&field.name);
            self.value(field.type_id, wanted, levels)
                .map_err(|fault| fault.in_field(&field.name))?;
        }
        self.out.raw("}");
        Ok(())
    }

    /// An array or a map: counted blocks of items, up to a count of zero.
    fn blocks(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self, usize) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.out.raw(open);
        let mut index = 0;
        loop {
            let count = self.body.long("a count of items")?;
            if count == 0 {
                self.out.raw(close);
                return Ok(());
            }
            if count < 0 && self.body.long("a block's size")? < 0 {
                return Err(Fault::undecodable("a block's size is negative"));
            }
            for _ in 0..count.unsigned_abs() {
                item(self, index)?;
                index += 1;
            }
        }
    }

    fn choose<T>(&mut self, choices: &'a [T], what: &'static str) -> Result<&'a T, Fault> {
        let index = self.body.int(what)?;
        usize::try_from(index).ok().and_then(|index| choices.get(index)).ok_or_else(|| {
            Fault::undecodable(format_args!("{what} has the index {index}, of {}", choices.len()))
        })
    }

    fn sized(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.body.long("a length")?;
        self.body.claimed(len.into())
    }

    fn string(&mut self) -> Result<&'a str, Fault> {
        match text(self.sized()?) {
            Err(fault) if self.is_strict => Err(fault.tolerated(Tolerance::AvroValue)),
            verdict => Ok(verdict.unwrap_or_default()),
        }
    }
}

fn binary(out: &mut JsonOut<'_>, bytes: &[u8], scale: Option<usize>) {
    match scale {
        Some(scale) => out.decimal(bytes, scale),
        None => out.base64(bytes),
    }
}
