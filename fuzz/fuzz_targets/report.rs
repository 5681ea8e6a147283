//! Any bytes as JSON reports. What `merge` writes, it must read back unchanged.

#![no_main]

// The command has no library to link to.
#[allow(dead_code, unused_imports)]
#[path = "../../cli/src/commands/merge/reports/mod.rs"]
mod reports;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(merged) = merge(input) {
        assert_eq!(merge(merged.as_bytes()).as_ref(), Ok(&merged));
    }
});

fn merge(input: &[u8]) -> Result<String, String> {
    let merged = reports::merge(reports::read("input", input)?)?;
    let lines = [&merged.run].into_iter().chain(&merged.body).chain([&merged.summary]);
    Ok(lines.map(|line| format!("{line}\n")).collect())
}
