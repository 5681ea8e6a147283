//! Owned, typed values from a decoded record. Each is `None` if the field is absent or null.

use crate::base::Uuid;
use crate::format::{Struct, Value};

pub(super) fn int<T: TryFrom<i64>>(data: &Struct<'_>, name: &str) -> Option<T> {
    data.get(name)?.as_i64()?.try_into().ok()
}

/// A number for which Kafka stores -1 when there is none.
pub(super) fn optional_int<T: TryFrom<i64>>(data: &Struct<'_>, name: &str) -> Option<T> {
    int::<i64>(data, name).filter(|&number| number != -1)?.try_into().ok()
}

pub(super) fn text(data: &Struct<'_>, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(data.get(name)?.as_bytes()?).into_owned())
}

pub(super) fn uuid(data: &Struct<'_>, name: &str) -> Option<Uuid> {
    data.get(name)?.as_uuid()
}

pub(super) fn ints(data: &Struct<'_>, name: &str) -> Option<Vec<i32>> {
    data.get(name)?.as_array()?.iter().map(|number| number.as_i64()?.try_into().ok()).collect()
}

pub(super) fn uuids(data: &Struct<'_>, name: &str) -> Option<Vec<Uuid>> {
    data.get(name)?.as_array()?.iter().map(Value::as_uuid).collect()
}

/// The elements of an array of structs. A null array has none.
pub(super) fn structs<'d, 'a>(
    data: &'d Struct<'a>,
    name: &str,
) -> impl Iterator<Item = &'d Struct<'a>> {
    data.get(name).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_struct)
}
