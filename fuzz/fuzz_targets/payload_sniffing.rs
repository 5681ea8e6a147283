//! A topic of any keys and values, whose shape is learned and then held against each of them.

#![no_main]

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use kfsck::{Code, Expected, Inventory, Pills, PillsOutput, Resources};
use kfsck_testdata::{Batch, Log, LogDir, Record};

/// A key, a value, a schema id header, and how often the record is repeated.
type Stretch<'a> = (Option<&'a [u8]>, Option<&'a [u8]>, Option<&'a [u8]>, u8);

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Stretch<'_>>)| {
    let (expects_json, stretches) = input;
    let mut records = Vec::new();
    for (key, value, id, repeats) in stretches.into_iter().take(24) {
        let headers = Vec::from_iter(id.map(|id| (b"__value_schema_id".into(), Some(id.into()))));
        let record = Record {
            key: key.map(Vec::from),
            value: value.map(Vec::from),
            headers,
            ..Record::default()
        };
        records.extend(std::iter::repeat_n(record, usize::from(repeats % 32) + 1));
    }
    let batches = records.chunks(16).map(|records| Batch::new(records.to_vec()));
    let dir = LogDir::stopped(&batches.fold(Log::default(), Log::push));

    let pills = Pills::new().resources(Resources::default().threads(NonZeroUsize::MIN));
    let pills = if expects_json { pills.expect_values(Expected::Json) } else { pills };
    let summary = pills.run(&Inventory::open([dir.root()]).unwrap(), |output| {
        let PillsOutput::Pill(pill) = output else { return ControlFlow::Continue(()) };
        let finding = pill.finding();
        assert!(finding.code().name().starts_with("pill-"), "{finding}");
        if let Some(offsets) = finding.offsets() {
            assert!(pill.next_good_offset().is_none_or(|next| next > *offsets.end()));
            let record = &records[*offsets.start() as usize];
            if finding.code() == Code::PILL_MALFORMED_JSON {
                let mut fields = record.key.iter().chain(&record.value);
                let is_malformed =
                    |bytes: &Vec<u8>| serde_json::from_slice::<serde_json::Value>(bytes).is_err();
                assert!(record.headers.len() == 1 || fields.any(is_malformed), "{finding}");
            }
        }
        ControlFlow::Continue(())
    });
    assert_eq!(summary.unwrap().records(), records.len() as u64);
});
