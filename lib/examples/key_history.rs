//! Prints every committed value that a key has had, from all partitions and on all cores.
//!
//! `cargo run -p kfsck --features analysis --example key_history -- KEY testdata/healthy`

use std::ops::ControlFlow;

use kfsck::{Inventory, Query, QueryOutput, Selected};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let key = arguments.next().ok_or("usage: key_history KEY PATH...")?;
    let inventory = Inventory::open(arguments)?;

    let query = Query::new().key(key.as_encoded_bytes()).read_committed();
    let summary = query.run(&inventory, describe, |output| {
        match output {
            QueryOutput::Gathered(lines) => print!("{lines}"),
            QueryOutput::Finding { finding, .. } => eprintln!("{finding}"),
            _ => {}
        }
        ControlFlow::Continue(())
    });
    if summary.errors() > 0 || !summary.is_complete() {
        return Err("some records could not be read, so the history may have holes".into());
    }
    Ok(())
}

/// Runs on the worker threads, where the records are still borrowed from the read buffer.
fn describe(lines: &mut String, selected: &Selected<'_>) {
    for record in selected.records() {
        let value = record.value().map_or("(deleted)".into(), |it| it.escape_ascii().to_string());
        *lines += &format!("{}@{}: {value}\n", selected.file().path().display(), record.offset());
    }
}
