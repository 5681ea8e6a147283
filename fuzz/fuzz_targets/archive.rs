//! Any bytes as a tar archive. Compressing it must not change what is found in it.

#![no_main]

use std::ops::ControlFlow;

use kfsck::Check;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    findings(input, 1 << 20);

    let tar = with_header_checksums(input);
    if tar.get(257..262) == Some(b"ustar") && tar[0].is_ascii_lowercase() {
        let (plain, compressed) = (findings(&tar, 0), zstd::encode_all(&tar[..], 1).unwrap());
        assert_eq!(findings(&compressed, 1 << 20), plain);
        assert_eq!(findings(&compressed, 0), plain);
    }
});

/// The fuzzer would hardly ever get past a header's checksum by itself.
fn with_header_checksums(input: &[u8]) -> Vec<u8> {
    let mut tar = input.to_vec();
    for block in tar.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    tar
}

fn findings(archive: &[u8], temp_bytes: u64) -> Option<Vec<String>> {
    let options = kfsck_fuzz::options().temp_bytes(temp_bytes).stream("-", archive).unwrap();
    let inventory = options.open(["-"]).ok()?;
    let resources = kfsck_fuzz::one_thread();
    let mut findings = Vec::new();
    let _ = Check::new().resources(resources).run(&inventory, |finding| {
        findings.push(finding.to_string());
        ControlFlow::Continue(())
    });
    findings.sort();
    Some(findings)
}
