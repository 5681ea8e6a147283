//! Checks a backup, and prints the result in the text format that Prometheus collects.
//!
//! `cargo run -p kfsck --features analysis --example backup_metrics -- testdata/damaged`

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use kfsck::{Check, Depth, Inventory, Severity};

fn main() -> Result<(), kfsck::Error> {
    let inventory = Inventory::open(std::env::args_os().skip(1))?;
    let mut counts = BTreeMap::new();
    let summary = Check::new().depth(Depth::Checksums).run(&inventory, |finding| {
        if finding.severity() > Severity::Note {
            *counts.entry((finding.severity(), finding.code().name())).or_insert(0) += 1;
        }
        ControlFlow::Continue(())
    });

    for ((severity, code), count) in counts {
        println!(r#"kafka_backup_findings{{severity="{severity}",code="{code}"}} {count}"#);
    }
    println!("kafka_backup_errors {}", summary.errors());
    println!("kafka_backup_checked_bytes {}", summary.bytes());
    println!("kafka_backup_check_complete {}", u8::from(summary.is_complete()));
    Ok(())
}
