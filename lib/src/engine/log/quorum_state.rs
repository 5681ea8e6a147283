//! The `quorum-state` file, in which a KRaft node keeps its vote.

use serde_json::{Deserializer, Value};

use crate::base::{DecodeError, DecodeErrorKind};

/// The voters that `quorum-state` lists. A dynamic quorum's file lists none.
pub(crate) fn parse_quorum_state(bytes: &[u8]) -> Result<Vec<i32>, DecodeError> {
    let (state, version) = versioned_json(bytes)?;
    let own_fields: &[_] = match version {
        0 => &["clusterId", "appliedOffset", "currentVoters"],
        1 => &["votedDirectoryId"],
        _ => return Err(DecodeError::new(DecodeErrorKind::Unsupported, "data_version", 0)),
    };
    let mut fields = ["leaderId", "leaderEpoch", "votedId"].iter().chain(own_fields);
    if let Some(missing) = fields.find(|field| state.get(field).is_none()) {
        return Err(invalid(missing));
    }
    let voters = state["currentVoters"].as_array().into_iter().flatten();
    let ids = voters.map(|voter| voter["voterId"].as_i64()?.try_into().ok());
    ids.collect::<Option<_>>().ok_or_else(|| invalid("voterId"))
}

/// Whether `quorum-state` is empty, is no JSON or has no `data_version`, so that no field of it is read.
pub(crate) fn fails_before_fields(bytes: &[u8]) -> bool {
    versioned_json(bytes).is_err()
}

/// The first value on the first line, which is all that a broker reads, and its `data_version`.
fn versioned_json(bytes: &[u8]) -> Result<(Value, u64), DecodeError> {
    let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let state: Value = Deserializer::from_slice(line)
        .into_iter()
        .next()
        .ok_or_else(|| DecodeError::new(DecodeErrorKind::Truncated, "file", 0))?
        .map_err(|it| DecodeError::new(DecodeErrorKind::Invalid, "JSON", it.column() as u64))?;
    let version = state["data_version"].as_u64().ok_or_else(|| invalid("data_version"))?;
    Ok((state, version))
}

fn invalid(field: &'static str) -> DecodeError {
    DecodeError::new(DecodeErrorKind::Invalid, field, 0)
}
