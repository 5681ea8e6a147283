//! What extended headers say about the member after them.
//!
//! A PAX header is a list of `LENGTH KEY=VALUE\n`. GNU tar has three ways to describe a sparse file
//! in one: 0.0 repeats `offset` and `numbytes`, 0.1 has one `map`, and 1.0 puts the map before the
//! member's data. The `tar` crate reads none of them, and splits binary values at line feeds.

use std::io;

use super::corrupt;

#[derive(Debug, Default)]
pub(super) struct Extensions {
    pub(super) name: Option<Vec<u8>>,
    pub(super) link: Option<Vec<u8>>,
    pub(super) stored_len: Option<u64>,
    pub(super) sparse_name: Option<Vec<u8>>,
    pub(super) sparse_len: Option<u64>,
    /// Positions and lengths by turns.
    pub(super) sparse_map: Vec<u64>,
    pub(super) map_leads_data: bool,
}

impl Extensions {
    pub(super) fn add_pax(&mut self, mut records: &[u8]) -> io::Result<()> {
        while records.first().is_some_and(|&byte| byte != 0) {
            let (key, value, rest) =
                split_record(records).ok_or_else(|| corrupt("an extended header is malformed"))?;
            match key {
                b"path" => self.name = Some(value.to_vec()),
                b"linkpath" => self.link = Some(value.to_vec()),
                b"size" => self.stored_len = Some(number(value)?),
                b"GNU.sparse.name" => self.sparse_name = Some(value.to_vec()),
                b"GNU.sparse.size" | b"GNU.sparse.realsize" => {
                    self.sparse_len = Some(number(value)?)
                }
                b"GNU.sparse.major" => self.map_leads_data = number(value)? > 0,
                b"GNU.sparse.offset" | b"GNU.sparse.numbytes" | b"GNU.sparse.map" => {
                    for digits in value.split(|&byte| byte == b',') {
                        self.sparse_map.push(number(digits)?);
                    }
                }
                _ => {}
            }
            records = rest;
        }
        Ok(())
    }
}

fn split_record(records: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let space = records.iter().position(|&byte| byte == b' ')?;
    let len = usize::try_from(number(&records[..space]).ok()?).ok()?;
    let pair = records.get(space + 1..len)?.strip_suffix(b"\n")?;
    let equals = pair.iter().position(|&byte| byte == b'=')?;
    Some((&pair[..equals], &pair[equals + 1..], &records[len..]))
}

pub(super) fn number(digits: &[u8]) -> io::Result<u64> {
    let number = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| corrupt("an extended header holds a malformed number"))
}
