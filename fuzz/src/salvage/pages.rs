//! Misplaces pages of a keyed log, and offers a copy that may be stale, compacted or damaged.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use kfsck::{Inventory, Salvage, SalvageKind};
use kfsck_testdata::LogDir;

use super::consumer::{Served, consume, files, is_log};
use super::history::{BATCHES, Cleaning, History};
use super::{Choices, ranges, resources};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    /// The page of another partition. In one that `is_alike`, the same offsets lie at the same bytes.
    Misdirected {
        is_alike: bool,
    },
    Swapped,
    Duplicated,
    Zeroed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Donor {
    Absent,
    Sound,
    Stale,
    CompactedOtherwise,
    Damaged,
}

/// The faults that a log's own files can tell. The other takes a second copy.
const PLAIN_FAULTS: [Fault; 4] =
    [Fault::Misdirected { is_alike: false }, Fault::Swapped, Fault::Duplicated, Fault::Zeroed];

fn replica(history: &History, cleaning: Cleaning) -> LogDir {
    let (log, cleaned_to) = history.log(cleaning);
    let dir = LogDir::stopped(&log);
    if cleaned_to > 0 {
        dir.checkpoint("cleaner", cleaned_to);
    }
    dir
}

fn choose_cleaning(choices: &mut Choices<'_>) -> Cleaning {
    Cleaning { segments: choices.below(3), is_old: choices.below(2) == 1 }
}

/// Damages one page or two of a segment, and says how.
fn harm(dir: &LogDir, fault: Fault, shape: u64, choices: &mut Choices<'_>) -> String {
    use Fault::{Duplicated, Misdirected, Swapped, Zeroed};
    let logs = Vec::from_iter(files(dir.root()).into_iter().filter(|(path, _)| is_log(path)));
    let number = choices.below(logs.len());
    let (name, old) = &logs[number];
    let size = *choices.pick(&[4096, 1024, 512]);
    let size = if old.len() < 2 * size { 512 } else { size };
    let [to, from] = [(); 2].map(|()| size * choices.below(old.len() / size));

    let mut bytes = old.clone();
    let mut write = |at: usize, source: &[u8], from: usize| {
        let page = source.iter().skip(from).take(size);
        bytes[at..].iter_mut().zip(page).for_each(|(byte, other)| *byte = *other);
    };
    match fault {
        Misdirected { is_alike } => {
            let other =
                replica(&History::new(shape + u64::from(!is_alike), 2), Cleaning::default());
            let mut others = files(other.root()).into_iter().filter(|(path, _)| is_log(path));
            write(to, &others.nth(number).unwrap().1, if is_alike { to } else { from });
        }
        Swapped => [(to, from), (from, to)].into_iter().for_each(|(to, from)| write(to, old, from)),
        Duplicated => write(to, old, from),
        Zeroed => write(to, &[0; 4096], 0),
    }
    fs::write(dir.root().join(name), bytes).unwrap();
    format!("{fault:?}: {size} bytes from {from} to {to} of {}", name.display())
}

/// The last committed record of each key that is not deleted.
fn final_state(served: &BTreeMap<i64, Served>) -> BTreeMap<Option<&[u8]>, &str> {
    let mut state = BTreeMap::new();
    for record in served.values().filter(|record| record.is_committed) {
        match record.is_tombstone {
            true => state.remove(&record.key.as_deref()),
            false => state.insert(record.key.as_deref(), &*record.content),
        };
    }
    state
}

fn served_by(dir: &Path) -> BTreeMap<i64, Served> {
    consume(&files(dir))
}

/// Panics if a `read_committed` consumer of the salvage that `input` stands for ends in another state
/// than one of the original, apart from the keys at offsets that the salvage reports.
pub fn damage_pages(input: &[u8]) {
    use Donor::{Absent, CompactedOtherwise, Damaged, Sound, Stale};
    let choices = &mut Choices(input);
    let shape = choices.below(1 << 16) as u64;
    let (history, cleaning) = (History::new(shape, 1), choose_cleaning(choices));
    let dir = replica(&history, cleaning);
    let before = served_by(dir.root());
    let kind = *choices.pick(&[Absent, Sound, Stale, CompactedOtherwise, Damaged]);
    let is_alike = kind == Sound && cleaning.segments == 0 && choices.below(2) == 1;
    let fault =
        if is_alike { Fault::Misdirected { is_alike } } else { *choices.pick(&PLAIN_FAULTS) };
    let mut story = format!("{cleaning:?}, {}", harm(&dir, fault, shape, choices));

    let its_cleaning = if kind == Sound { cleaning } else { choose_cleaning(choices) };
    let fetched = if kind == Stale { 1 + choices.below(BATCHES) } else { BATCHES };
    let donor = replica(&history.up_to(fetched), its_cleaning);
    story += &format!(". {kind:?} donor of {fetched} batches, {its_cleaning:?}");
    if kind == Damaged {
        story += &format!(", {}", harm(&donor, *choices.pick(&PLAIN_FAULTS), shape, choices));
    }

    let output = dir.root().with_file_name("copy");
    let copies = (kind != Absent).then(|| Inventory::open([donor.root()]).unwrap());
    let salvage = Salvage::new().accept_loss(true).resources(resources());
    let plan = salvage.plan(&Inventory::open([dir.root()]).unwrap(), copies.as_ref(), &output);
    let plan = plan.unwrap();
    plan.items().for_each(|item| story += &format!("\n{} {}", item.kind(), item.message()));
    plan.write().unwrap_or_else(|error| panic!("{error}: {story}"));

    // A page that fits at both edges leaves nothing to see, but for `compare`.
    if is_alike && plan.items().all(|item| item.kind() != SalvageKind::LeftOut) {
        return;
    }
    let kinds = [SalvageKind::Lost, SalvageKind::InDoubt, SalvageKind::Caution];
    let reported = Vec::from_iter(kinds.into_iter().flat_map(|kind| ranges(&plan, kind)));
    assert!(kind != Sound || reported.is_empty(), "the donor had it all: {story}");

    let (sent, after) =
        (served_by(replica(&history, Cleaning::default()).root()), served_by(&output));
    let in_range = |offsets: &RangeInclusive<i64>| {
        sent.range(offsets.clone()).chain(after.range(offsets.clone()))
    };
    let excused =
        Vec::from_iter(reported.iter().flat_map(in_range).map(|(_, it)| it.key.as_deref()));
    let (expected, found) = (final_state(&before), final_state(&after));
    for key in expected.keys().chain(found.keys()).filter(|key| !excused.contains(key)) {
        let name = String::from_utf8_lossy(key.unwrap_or_default());
        assert!(found.get(key) == expected.get(key), "{name} has changed: {story}");
    }
}
