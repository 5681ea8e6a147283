//! Any bytes as each of the text files. CRLF line ends never change the verdict.

#![no_main]

use kfsck::{EpochCheckpoint, MetaProperties, OffsetCheckpoint, PartitionMetadata, ServerConfig};

fn parse(bytes: &[u8]) -> String {
    let checkpoints = (OffsetCheckpoint::parse(bytes).ok(), EpochCheckpoint::parse(bytes).ok());
    format!(
        "{:?}",
        (checkpoints, PartitionMetadata::parse(bytes).ok(), MetaProperties::parse(bytes).ok())
    )
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(config) = ServerConfig::read(bytes, "server.properties") {
        assert!(config.log_dirs().iter().all(|dir| !dir.as_os_str().is_empty()));
    }
    let parsed = parse(bytes);
    if !bytes.contains(&b'\r') {
        let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
        assert_eq!(parse(&lines.join(&b"\r\n"[..])), parsed);
    }
});
