//! Any bytes as a manifest, and as the body of one whose checksum holds.
//!
//! What is accepted must survive being written again, and being compared.

#![no_main]

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use kfsck::{Compare, Inventory, Manifest, Resources};

const SAMPLE: &[u8] = include_bytes!("../../testdata/expected/healthy-v1.manifest");

fn sealed(bytes: &[u8]) -> Vec<u8> {
    let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(br#"{"type":"checksum""#));
    let mut file = b"{\"type\":\"kfsck-manifest\",\"version\":1}\n".to_vec();
    for line in lines.map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()) {
        file.extend([line, b"\n"].concat());
    }
    let checksum = format!("{{\"type\":\"checksum\",\"blake3\":\"{}\"}}\n", blake3::hash(&file));
    [file, checksum.into_bytes()].concat()
}

fn written(manifest: &Manifest) -> Vec<u8> {
    let mut bytes = Vec::new();
    manifest.write(&mut bytes).unwrap();
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Manifest::read(bytes, "raw");
    let Ok(manifest) = Manifest::read(&sealed(bytes)[..], "sealed") else { return };
    let again = Manifest::read(&written(&manifest)[..], "again").unwrap();
    assert_eq!(again.partitions(), manifest.partitions());

    let compare = Compare::new()
        .resources(Resources::default().threads(NonZeroUsize::MIN))
        .strict()
        .manifest(Manifest::read(SAMPLE, "sample").unwrap())
        .manifest(manifest);
    let _ = compare.run(&Inventory::default(), |_| ControlFlow::Continue(()));
});
