//! Parses a `.proto` text with its imports and links their types.

use std::collections::HashSet;
use std::ops::RangeFrom;

use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FileDescriptorProto, UninterpretedOption,
};
use prost_reflect::{DescriptorPool, FileDescriptor};
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::builtin;

/// Gives the text of an import, or nothing if there is no such file. The error is the reason.
pub(in crate::payload::schema) type Import<'a> = &'a dyn Fn(&str) -> Result<Option<String>, String>;

const MAX_IMPORT_DEPTH: usize = 64;

pub(super) fn link(name: &str, text: &str, import: Import<'_>) -> Result<FileDescriptor, String> {
    let mut linker =
        Linker { pool: DescriptorPool::new(), import, importers: Vec::new(), serials: 0.. };
    linker.add(name, parse(name, text)?)?;
    linker.pool.get_file_by_name(name).ok_or_else(|| format!("{name} was not linked"))
}

struct Linker<'a> {
    pool: DescriptorPool,
    import: Import<'a>,
    /// The files that wait for their imports, outermost first.
    importers: Vec<String>,
    serials: RangeFrom<usize>,
}

impl Linker<'_> {
    fn add(&mut self, name: &str, mut file: FileDescriptorProto) -> Result<(), String> {
        if self.importers.iter().any(|importer| importer == name) {
            return Err(format!("{name} imports itself"));
        }
        if self.importers.len() == MAX_IMPORT_DEPTH {
            return Err(format!("imports are nested more than {MAX_IMPORT_DEPTH} deep"));
        }
        self.importers.push(name.to_owned());
        for dependency in &file.dependency {
            if self.pool.get_file_by_name(dependency).is_none() {
                self.add(dependency, self.open(dependency)?)?;
            }
        }
        self.importers.pop();

        simplify(&mut file, &mut self.serials);
        self.pool.add_file_descriptor_proto(file).map_err(|error| match error.line() {
            Some(line) => format!("{name}:{}: {error}", line + 1),
            None => format!("{name}: {error}"),
        })
    }

    fn open(&self, name: &str) -> Result<FileDescriptorProto, String> {
        if let Ok(file) = GoogleFileResolver::new().open_file(name) {
            return Ok(file.into());
        }
        let text = (self.import)(name)?.or_else(|| builtin::source(name));
        parse(name, &text.ok_or_else(|| format!("the import {name} is missing"))?)
    }
}

fn parse(name: &str, text: &str) -> Result<FileDescriptorProto, String> {
    // The debug form is the one with the file, line and column.
    File::from_source(name, text).map(Into::into).map_err(|error| format!("{error:?}"))
}

/// Drops what does not affect the bytes. Registries accept options that nothing defines.
fn simplify(file: &mut FileDescriptorProto, serials: &mut RangeFrom<usize>) {
    file.options = None;
    file.service.clear();
    file.extension.clear();
    file.enum_type.iter_mut().for_each(|it| simplify_enum(it, serials));
    file.message_type.iter_mut().for_each(|it| simplify_message(it, serials));
}

/// Recursion is as deep as messages nest, which the parser limits.
fn simplify_message(message: &mut DescriptorProto, serials: &mut RangeFrom<usize>) {
    if let Some(options) = &mut message.options {
        keep_only("map_entry", &mut options.uninterpreted_option);
    }
    message.extension.clear();
    message.extension_range.clear();
    message.reserved_range.clear();
    for (field, serial) in message.field.iter_mut().zip(&mut *serials) {
        (field.options, field.json_name, field.default_value) = (None, None, None);
        field.name = Some(unique_name(field.name(), serial));
    }
    message.oneof_decl.iter_mut().for_each(|oneof| oneof.options = None);
    message.enum_type.iter_mut().for_each(|it| simplify_enum(it, serials));
    message.nested_type.iter_mut().for_each(|it| simplify_message(it, serials));
}

fn simplify_enum(enumeration: &mut EnumDescriptorProto, serials: &mut RangeFrom<usize>) {
    enumeration.options = None;
    enumeration.reserved_range.clear();
    // Of several names for a number, Java uses the first.
    let mut numbers = HashSet::new();
    enumeration.value.retain(|value| numbers.insert(value.number()));
    for (value, serial) in enumeration.value.iter_mut().zip(serials) {
        value.options = None;
        value.name = Some(unique_name(value.name(), serial));
    }
}

/// The linker refuses what `protoc` refuses and Java accepts: two enums with a value of the same
/// name, and fields whose names differ only in case.
fn unique_name(name: &str, serial: usize) -> String {
    format!("n{serial}x_{name}")
}

/// The name of a field or an enum's value, as its schema spells it.
pub(super) fn spelled(unique_name: &str) -> String {
    unique_name.split_once('_').unwrap_or_default().1.to_owned()
}

fn keep_only(name: &str, options: &mut Vec<UninterpretedOption>) {
    options.retain(|option| {
        option.aggregate_value.is_none()
            && matches!(&option.name[..], [part] if !part.is_extension && part.name_part == name)
    });
}
