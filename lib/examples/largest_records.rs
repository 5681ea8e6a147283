//! Lists the ten largest records under some paths. It needs none of the optional features.
//!
//! `cargo run -p kfsck --example largest_records -- testdata/healthy`

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kfsck::{Decompressor, Inventory};

const LISTED: usize = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let inventory = Inventory::open(std::env::args_os().skip(1))?;
    let mut decompressor = Decompressor::new();
    let mut largest = BinaryHeap::new();
    for partition in inventory.partitions() {
        for segment in partition.segments()? {
            let mut reader = segment.read()?;
            while let Some(entry) = reader.next_entry() {
                let Some(batch) = entry.intact_batch() else {
                    let path = segment.log().path().display();
                    eprintln!("{path}: bytes {:?} hold no batch", entry.range());
                    continue;
                };
                for record in batch.records(&mut decompressor)? {
                    let record = record?;
                    let size = record.value().map_or(0, <[u8]>::len);
                    largest.push(Reverse((size, partition.path(), record.offset())));
                    if largest.len() > LISTED {
                        largest.pop();
                    }
                }
            }
        }
    }
    for Reverse((size, partition, offset)) in largest.into_sorted_vec() {
        println!("{size:>9} bytes  {} at offset {offset}", partition.display());
    }
    Ok(())
}
