//! The schemas of a Confluent-compatible registry, read from its topic.

mod definition;
mod replica;
mod load;
mod choice;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use self::definition::{Definition, Reference};
use self::replica::{RegistryState, SchemasCopy};
use super::fault::{Fault, FaultKind};
use super::frame::{Frame, Payload, SchemaId};
use super::schema::{Compiled, Levels, Schema, SchemaKind, SchemaText};

/// The schemas that a registry keeps in its topic. No registry server is needed or contacted.
///
/// A schema is compiled when a payload first names it. The default is an empty registry.
///
/// ```
/// use kfsck::{FaultKind, Inventory, Payload, SchemaRegistry};
///
/// let registry = SchemaRegistry::find(&Inventory::open(["../testdata/healthy"])?);
/// let mut json = Vec::new();
/// let fault = registry.decode(Payload::new(b"plain text"), &mut json).unwrap_err();
/// assert_eq!(fault.kind(), FaultKind::WrongMagic);
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Default)]
pub struct SchemaRegistry {
    /// Live ones first.
    schemas: Vec<Registered>,
    /// Places in `schemas`. Each context numbers its own, and a payload does not name its context.
    by_id: HashMap<SchemaId, Vec<usize>>,
    /// The one that reaches furthest first.
    replicas: Vec<SchemasCopy>,
    has_gaps: bool,
    lacks_guids: bool,
    levels: Levels,
}

struct Registered {
    definition: Arc<Definition>,
    state: RegistryState,
    /// With their contexts.
    subjects: BTreeSet<String>,
    /// Where its references are looked up first.
    replica: usize,
    compiled: OnceLock<Result<Compiled, String>>,
}

const MAX_REFERENCE_DEPTH: usize = 64;

impl SchemaRegistry {
    /// How many schemas are known, deleted ones included.
    pub fn len(&self) -> usize {
        self.schemas.len()
    }

    /// Whether no schema is known.
    pub fn is_empty(&self) -> bool {
        self.schemas.is_empty()
    }

    /// False when damage hid a part of the topic. An unknown id then proves nothing.
    pub fn is_complete(&self) -> bool {
        !self.has_gaps
    }

    /// Appends a framed Avro, Protobuf or JSON Schema payload to `out` as compact JSON.
    ///
    /// Bytes become base64, an Avro union its value, and a decimal a number. Protobuf fields keep
    /// their names; those that were not written are left out, and unknown ones appear as lists
    /// under their numbers. Deleted schemas still decode, and JSON is not tested against its
    /// schema. After a fault, `out` is as it was. An id that is ambiguous, even with the payload's
    /// [topic](Payload::in_topic), is [not checked](FaultKind::NotChecked).
    pub fn decode(&self, payload: Payload<'_>, out: &mut Vec<u8>) -> Result<(), Fault> {
        let frame = payload.require_frame()?;
        let start = out.len();
        let schema = self.compiled(self.named_by(&frame)?)?;
        schema.decode(&frame, self.levels, out).inspect_err(|_| out.truncate(start))
    }

    /// Checks a payload against the schema that it names, which must be of the kind `expected`.
    pub(super) fn check(
        &self,
        frame: &Frame<'_>,
        expected: Option<SchemaKind>,
    ) -> Result<(), Fault> {
        let schema = self.named_by(frame)?;
        // Its references may since have been given to other schemas.
        if schema.state == RegistryState::Purged {
            let how = "deleted for good, and the registry no longer serves it";
            let reason = format!("schema {} was {how}", frame.id);
            return Err(Fault::new(FaultKind::DeletedSchema, reason));
        }
        if let Some((kind, expected)) = schema.definition.kind.zip(expected)
            && kind != expected
        {
            return Err(kind.instead_of(expected, frame));
        }
        self.compiled(schema)?.check(frame, None, self.levels)?;
        if schema.state == RegistryState::SoftDeleted {
            return Err(Fault::soft_deleted(frame.id));
        }
        Ok(())
    }

    /// Tests a payload, framed or not, against a consumer's own schema.
    pub(crate) fn check_for(&self, consumer: &Schema, payload: Payload<'_>) -> Result<(), Fault> {
        let check_bare = || consumer.0.check_bare(payload.bytes(), self.levels);
        let Some(frame) = payload.frame() else { return check_bare() };
        // If its writer is unknown, Avro is read as if the consumer's schema had written it.
        let is_known = self.knows(frame.id);
        let writer = is_known.then(|| self.compiled(self.named_by(&frame)?)).transpose();
        match writer.and_then(|writer| consumer.0.check(&frame, writer, self.levels)) {
            verdict if consumer.kind() != SchemaKind::Avro => verdict,
            // Bare Avro can start like a frame. The other two formats cannot.
            Err(_) if !frame.is_in_header() && check_bare().is_ok() => Ok(()),
            // Without its writer, a body that does not fit may only be of another version.
            Err(_) if !is_known && !self.is_empty() => Err(self.unknown(frame.id)),
            verdict => verdict,
        }
    }

    pub(crate) fn knows(&self, id: SchemaId) -> bool {
        self.by_id.contains_key(&id)
    }

    /// The kind of the schemas of this id, if they are known and of one kind.
    pub(crate) fn kind_of(&self, id: SchemaId) -> Option<SchemaKind> {
        let places = self.by_id.get(&id)?.iter();
        places.map(|&place| self.schemas[place].definition.kind).all_equal_value().ok()?
    }

    #[cold]
    fn unknown(&self, id: SchemaId) -> Fault {
        let excuse = match id {
            _ if self.late_start().is_some() => "the registry's topic has lost its beginning",
            _ if self.has_gaps => "the registry's topic is damaged",
            _ if self.is_empty() => "no registry was found",
            SchemaId::Guid(_) if self.lacks_guids => "the GUIDs of some schemas are not stored",
            _ => {
                let reason = format!("schema {id} is not in the registry");
                return Fault::new(FaultKind::UnknownSchemaId, reason);
            }
        };
        Fault::not_checked(format_args!("schema {id} is unknown, but {excuse}"))
    }

    fn compiled<'a>(&self, schema: &'a Registered) -> Result<&'a Compiled, Fault> {
        schema.compiled.get_or_init(|| self.compile(schema)).as_ref().map_err(|cause| {
            Fault::not_checked(format_args!("schema {} is unusable: {cause}", schema.definition.id))
        })
    }

    fn compile(&self, schema: &Registered) -> Result<Compiled, String> {
        let definition = &schema.definition;
        let kind = definition.kind.ok_or("its type is not supported")?;
        if definition.is_encoded {
            return Err("its rules encrypt or encode the body".to_owned());
        }
        let mut closure = Closure {
            own: &self.replicas[schema.replica],
            all: &self.replicas,
            seen: HashSet::new(),
            sources: Vec::new(),
        };
        closure.add(definition, 0)?;
        Compiled::new(kind, &definition.text, &closure.sources, &definition.encrypted)
    }
}

/// Gathers what a schema refers to, directly or not, with each after what it needs itself.
struct Closure<'a> {
    own: &'a SchemasCopy,
    all: &'a [SchemasCopy],
    seen: HashSet<&'a Reference>,
    sources: Vec<SchemaText<'a>>,
}

impl<'a> Closure<'a> {
    fn add(&mut self, definition: &'a Definition, depth: usize) -> Result<(), String> {
        if depth > MAX_REFERENCE_DEPTH {
            return Err(format!("references are nested more than {MAX_REFERENCE_DEPTH} deep"));
        }
        for reference @ Reference { name, subject, version } in &definition.references {
            if self.seen.insert(reference) {
                let target = ([self.own].into_iter().chain(self.all))
                    .find_map(|replica| replica.definition(subject, *version))
                    .ok_or_else(|| {
                        format!("it needs version {version} of {subject}, which is missing")
                    })?;
                self.add(target, depth + 1)?;
                self.sources.push(SchemaText { name, text: &target.text });
            }
        }
        Ok(())
    }
}

impl fmt::Debug for SchemaRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchemaRegistry")
            .field("len", &self.len())
            .field("is_complete", &self.is_complete())
            .finish_non_exhaustive()
    }
}
