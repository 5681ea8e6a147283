//! Edits the bytes of any file of a partition, which may have a sound backup.

use std::collections::HashSet;
use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;

use kfsck::{Check, Code, ErrorKind, Inventory, Salvage, SalvageKind, Severity};
use kfsck_testdata::{Batch, Codec, Log, LogDir, Record, Rng, damage};

use super::consumer::{Files, consume, files, is_log};
use super::{Choices, ranges, resources};

const MAX_EDITS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Transactional,
    Compacted,
    Upgraded,
}

/// Three segments of about 7 KiB, in which no two records are alike.
fn build(kind: Kind) -> Log {
    let (mut log, mut rng) = (Log::default(), Rng::new(7));
    for number in 0..60 {
        let records = (0..2 + rng.below(5)).map(|index| Record {
            key: Some(format!("{number}-{index}").into_bytes()),
            value: Some(format!("{:016x}{}", rng.bits(), "-".repeat(60)).into_bytes()),
            ..Record::default()
        });
        let batch = Batch::new(records.collect::<Vec<_>>());
        let codec = rng.pick(&[Codec::None, Codec::None, Codec::Snappy]);
        let producer = 1 + rng.below(2) as i64;
        log = match (kind, number) {
            (_, 20 | 40) => log.roll(),
            (_, 30 | 50) => log.elect(number / 10),
            (Kind::Transactional, 58 | 59) => log.push(Batch::marker(i64::from(number) - 57, true)),
            (Kind::Transactional, _) if number % 3 == 2 => {
                log.push(Batch::marker(producer, rng.below(2) == 0))
            }
            (Kind::Transactional, _) => log.push(batch.in_transaction(producer)),
            (Kind::Compacted, ..40) => log.push(batch.compacted_to(&[1])).skip(rng.below(9) as i64),
            (Kind::Upgraded, ..26) => log.push(batch.stored_as(number as u8 / 13, codec)),
            _ => log.push(batch.stored_as(2, codec)),
        };
    }
    log
}

/// Makes one edit that leaves checksums alone, and returns the file.
fn harm(dir: &LogDir, original: &Files, choices: &mut Choices<'_>) -> PathBuf {
    let all: Vec<_> = original.keys().collect();
    let logs: Vec<_> = all.iter().copied().filter(|path| is_log(path)).collect();
    let among = if choices.below(4) == 3 { &all } else { &logs };
    let name = *choices.pick(among);
    let path = dir.root().join(name);
    let Ok(mut bytes) = fs::read(&path) else { return name.clone() };

    let frames = damage::frames(&bytes);
    let start = match choices.below(2) {
        // What the checksum omits is a small target, and the hardest part.
        0 if !frames.is_empty() => choices.pick(&frames).start + choices.below(18),
        _ => choices.below(bytes.len()),
    };
    let longest = *choices.pick(&[1, 8, 200, 3000]);
    let end = bytes.len().min(start + 1 + choices.below(longest));
    let mut noise = Rng::new(choices.below(1 << 16) as u64);
    match choices.below(10) {
        0..3 if start < end => bytes[start] ^= 1 << noise.below(8),
        3 => bytes[start..end].fill(0),
        4 => drop(bytes.splice(start..end, noise.bytes(end - start))),
        5 => drop(bytes.drain(start..end)),
        6 => drop(bytes.splice(start..start, noise.bytes(end - start))),
        7 => bytes.truncate(start),
        8 => {
            let other = &original[*choices.pick(&logs)];
            let misplaced = other[noise.below(other.len())..].iter();
            bytes[start..end].iter_mut().zip(misplaced).for_each(|(byte, other)| *byte = *other);
        }
        _ => return fs::remove_file(path).map(|()| name.clone()).unwrap(),
    }
    fs::write(path, bytes).unwrap();
    name.clone()
}

/// Panics if a salvage of the damage that `input` stands for does any harm.
///
/// Base offsets have no checksum, so several edits can make a wrong one look right. Chance hardly
/// ever does that, and a fuzzer aims for it: so offsets count only up to `harmless_edits`.
pub fn damage_bytes(input: &[u8], harmless_edits: usize) {
    let choices = &mut Choices(input);
    let kind = *choices.pick(&[Kind::Transactional, Kind::Compacted, Kind::Upgraded]);
    let [was_killed, has_backup, fixes_bits] = [(); 3].map(|()| choices.below(3) == 2);
    let log = build(kind);
    let (dir, backup) = (LogDir::stopped(&log), LogDir::stopped(&log));
    if was_killed {
        dir.remove(".kafka_cleanshutdown");
        dir.checkpoint("recovery-point", log.last_base());
    }
    let original = files(dir.root());
    let edits = 1 + choices.below(MAX_EDITS);
    let harmed: Vec<_> = (0..edits).map(|_| harm(&dir, &original, choices)).collect();
    let (damaged, in_backup) = (files(dir.root()), files(backup.root()));

    let output = dir.root().with_file_name("copy");
    let copies = has_backup.then(|| Inventory::open([backup.root()]).unwrap());
    let salvage = Salvage::new().accept_loss(true).fix_bits(fixes_bits).resources(resources());
    let plan = salvage.plan(&Inventory::open([dir.root()]).unwrap(), copies.as_ref(), &output);
    let plan = plan.unwrap();
    let written = plan.write();
    assert!(files(dir.root()) == damaged && files(backup.root()) == in_backup);
    let story = format!("{kind:?}, {harmed:?}: {:#?}", plan.items().collect::<Vec<_>>());
    if let Err(error) = written {
        let is_identity = |path: &PathBuf| {
            path.ends_with("meta.properties") || path.ends_with("partition.metadata")
        };
        let is_explained = plan.items().any(|item| item.kind() == SalvageKind::Refused)
            && (edits > 1 || harmed.iter().any(is_identity));
        assert!(is_explained && error.kind() == ErrorKind::Refused, "{error}: {story}");
        return assert!(!output.exists() && !plan.quarantine().exists());
    }

    let lost = ranges(&plan, SalvageKind::Lost);
    let is_lost = |offset: &i64| lost.iter().any(|lost| lost.contains(offset));
    let _ =
        Check::new().resources(resources()).run(&Inventory::open([&output]).unwrap(), |found| {
            let gaps = [Code::SEGMENT_MISSING, Code::SEGMENT_TRUNCATED, Code::OFFSETS_MISSING];
            let is_reported = gaps.contains(&found.code())
                && found
                    .offsets()
                    .is_some_and(|mut offsets| offsets.any(|offset| is_lost(&offset)));
            assert!(found.severity() == Severity::Note || is_reported, "{found}: {story}");
            ControlFlow::Continue(())
        });

    let (before, after) = (consume(&original), consume(&files(&output)));
    let contents: HashSet<_> = before.values().map(|record| &record.content).collect();
    // A batch that has moved within a compaction gap looks right.
    let offsets_are_provable = kind != Kind::Compacted && edits <= harmless_edits;
    let doubted: Vec<_> = plan.items().filter(|item| item.kind() == SalvageKind::InDoubt).collect();
    for (offset, record) in &after {
        assert!(contents.contains(&record.content), "{offset} is new: {story}");
        if offsets_are_provable {
            let old = before.get(offset).filter(|old| old.content == record.content);
            let old = old.unwrap_or_else(|| panic!("{offset} has moved: {story}"));
            let is_doubted = doubted.iter().any(|doubt| {
                doubt.producer_id() == record.producer_id
                    && doubt.offsets().is_some_and(|offsets| offsets.contains(offset))
            });
            assert!(old == record || is_doubted || was_killed, "{offset} changed sides: {story}");
        }
    }

    // Without its checkpoints, a log does not tell where it began and ended.
    if offsets_are_provable
        && harmed.iter().all(|path| !path.to_string_lossy().ends_with("checkpoint"))
    {
        let unexplained = ranges(&plan, SalvageKind::Caution);
        let is_told =
            |offset| is_lost(offset) || unexplained.iter().any(|gap| gap.contains(offset));
        let gone: Vec<_> = before.keys().filter(|offset| !after.contains_key(offset)).collect();
        // A log that began in a legacy format has no epoch for its first offset.
        let is_untraceable = |offset| kind == Kind::Upgraded && Some(offset) < after.keys().next();
        assert!(
            gone.iter().all(|offset| is_told(offset) || is_untraceable(offset)),
            "{gone:?} went unsaid: {story}"
        );
        assert!(!after.keys().any(is_lost), "{story}");
        let has_epochs = kind == Kind::Transactional && harmed.iter().all(|path| is_log(path));
        assert!(gone.is_empty() || !(has_backup && has_epochs), "{gone:?} was at hand: {story}");
    }
}
