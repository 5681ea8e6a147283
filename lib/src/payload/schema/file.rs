//! Reads a consumer's schema from disk.

use std::io;
use std::path::{Component, Path};

use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;

use super::SchemaKind;
use super::compiled::{Compiled, Encrypted};
use super::protobuf::ProtobufSchema;
use crate::base::Error;
use crate::io::{DiskStore, FileNode, Store};

/// A registry takes schemas of 1 MB. This stops a segment named by mistake from being loaded.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub(super) fn compile(path: &Path) -> Result<Compiled, Error> {
    let text = read(path)?;
    let kind = kind_of(path, &text);
    let compiled = if kind == SchemaKind::Protobuf {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let directory = path.parent().unwrap_or(Path::new(""));
        let import = |name: &str| import(directory, Path::new(name));
        ProtobufSchema::compile(&name, &text, &import).map(Compiled::Protobuf)
    } else {
        Compiled::new(kind, &text, &[], &Encrypted::Nothing)
    };
    compiled.map_err(|cause| Error::bad_schema(path, format!("not usable as {kind}: {cause}")))
}

fn kind_of(path: &Path, text: &str) -> SchemaKind {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "avsc" => SchemaKind::Avro,
        Some(extension) if extension == "proto" => SchemaKind::Protobuf,
        // Avro schemas are often kept as `.json`, and no JSON Schema has these types.
        _ => match serde_json::from_str::<Value>(text).unwrap_or_default()["type"].as_str() {
            Some("record" | "enum" | "fixed" | "map") => SchemaKind::Avro,
            _ => SchemaKind::JsonSchema,
        },
    }
}

fn import(directory: &Path, name: &Path) -> Result<Option<String>, String> {
    if !name.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(format!("the import {} leaves the schema's directory", name.display()));
    }
    // `shop/order.proto` imports its neighbour as `shop/money.proto`, so the directory may already
    // stand for the first parts of the name.
    let mut candidates = name.ancestors().skip(1).filter_map(|start| {
        let is_inside = start.as_os_str().is_empty()
            || DiskStore::default()
                .resolve(&directory.join("."))
                .is_ok_and(|full| full.ends_with(start));
        is_inside.then_some(directory.join(name.strip_prefix(start).ok()?))
    });
    let found = candidates.find(|path| DiskStore::default().stat(path).is_ok());
    found.map(|path| read(&path).map_err(|error| error.to_string())).transpose()
}

fn read(path: &Path) -> Result<String, Error> {
    let failed = |cause: io::Error| Error::io(path, cause);
    let refused = |reason: &str| Error::bad_schema(path, reason.to_owned());
    let len = match DiskStore::default().stat(path).map_err(failed)? {
        FileNode::File { len, .. } if len <= MAX_FILE_BYTES => len,
        FileNode::File { .. } => return Err(refused("too large for a schema")),
        _ => return Err(refused("not a regular file")),
    };
    let mut bytes = vec![0; len as usize];
    let filled = DiskStore::default()
        .open(path)
        .and_then(|file| file.read_fully(&mut bytes, 0))
        .map_err(failed)?;
    let text = DecodeReaderBytes::new(&bytes[..filled]);
    io::read_to_string(text).map_err(|_| refused("not UTF-8 text"))
}
