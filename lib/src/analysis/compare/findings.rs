//! Words the findings of a comparison.

use std::path::Path;

use itertools::Itertools;

use super::difference::{Blame, Difference, DifferenceKind};
use super::outcome::HurtGroup;
use super::replica_set::{ReplicaSet, Shortfall};
use super::{lag, trust};
use crate::base::{Offset, Offsets};
use crate::engine::digest::DigestFault;
use crate::engine::finding::{
    Code, Committed, Finding, Impact, Side, Step, quoted, quoted_path, reset_command, words,
};

/// `can_refetch` says that some copy is sound enough for another to be fetched from it.
pub(super) fn findings(
    set: &ReplicaSet<'_>,
    hurt: &[HurtGroup],
    can_refetch: bool,
) -> Vec<Finding> {
    let mut findings = other_topics(set);
    for (at, member) in set.members.iter().enumerate() {
        findings.extend(member.print.faults.iter().map(|own| fault(set, at, own)));
    }
    for found in &set.differences {
        let Some(finding) = difference(set, found, hurt) else { continue };
        // A salvage needs no sound copy: it takes each offset from whichever copy has it.
        let needs_a_salvage = !can_refetch
            && found.cause == DifferenceKind::Missing
            && found.blame != Blame::Nobody
            && set.is_compacted() != Some(true);
        findings.push(if needs_a_salvage {
            finding.with_remedy_of(Code::SEGMENT_MISSING)
        } else {
            finding
        });
    }
    let late_starts = (0..set.members.len()).filter_map(|member| lag::late_start(set, member));
    findings.extend(late_starts.map(|late| shortfall(set, Code::REPLICA_STARTS_LATER, &late)));
    findings.extend(set.lags.iter().map(|lag| shortfall(set, Code::REPLICA_LAGS, lag)));
    findings
}

pub(super) fn missing_replica(dir: &Path, copy: &Path) -> Finding {
    let finding =
        Finding::new(Code::REPLICA_MISSING, dir, "this log dir has no copy of the partition");
    finding.with_remark(format!("there is one in {}", copy.display())).with_related([copy])
}

fn list(set: &ReplicaSet<'_>, members: impl Iterator<Item = usize>) -> String {
    members.map(|member| set.path(member).display()).join(" and ")
}

fn sides(set: &ReplicaSet<'_>, members: impl Iterator<Item = usize>, offset: Offset) -> Vec<Side> {
    let side = |member: usize| Side {
        path: set.path(member).to_owned(),
        leader_epoch: set.print(member).epoch_at(offset),
    };
    members.map(side).collect()
}

/// One finding for each topic of this name other than the current one, or the first if none is known to be.
fn other_topics(set: &ReplicaSet<'_>) -> Vec<Finding> {
    let current = set.current_incarnation();
    let main = current.unwrap_or(0);
    let identity = |member: usize| {
        let member = &set.members[member];
        match (member.print.topic_id, &member.origin.cluster_id) {
            (Some(id), _) if !set.is_raft_log() => format!("topic id {id}"),
            (_, Some(id)) => format!("cluster id {id}"),
            (_, None) => "no id".into(),
        }
    };
    let others =
        (0..set.members.len()).filter(|&at| set.members[at].incarnation == at && at != main);
    let message = "the copies belong to different topics of this name";
    let which = if current.is_some() { "the current one" } else { "another" };
    let findings = others.map(|other| {
        let holders = list(set, set.peers(main));
        let all = set.peers(other).chain(set.peers(main));
        Finding::new(Code::OTHER_TOPIC, set.path(other), message)
            .with_detail(identity(other))
            .with_remark(format!("{which}, with {}, is in {holders}", identity(main)))
            .with_related(all.map(|member| set.path(member)))
    });
    findings.collect()
}

fn fault(set: &ReplicaSet<'_>, member: usize, fault: &DigestFault) -> Finding {
    let finding = fault.finding.clone();
    if fault.hidden.is_empty() || fault.impact == Impact::Unchecked {
        return finding;
    }
    let first = finding.offsets().map_or(*fault.hidden.start(), |offsets| *offsets.start());
    let lost = finding.offsets().unwrap_or(first..=first);
    let holds = |&peer: &usize| {
        let print = set.print(peer);
        print.start <= first
            && *lost.end() < print.end
            && !print.hides(&lost)
            && !print.likely_lost.overlaps(&lost)
    };
    let holders: Vec<_> = set.peers(member).filter(holds).collect();
    let remark = match holders.is_empty() {
        true => "no other copy holds all of these offsets intact".into(),
        false => format!("these offsets are intact in {}", list(set, holders.iter().copied())),
    };
    let sides = sides(set, [member].into_iter().chain(holders), first);
    finding.with_remark(remark).between(sides, set.committed(first, set.peers(member), member))
}

fn shortfall(set: &ReplicaSet<'_>, code: Code, shortfall: &Shortfall) -> Finding {
    let Shortfall { member, holder, offsets, committed } = shortfall;
    let place = if code == Code::REPLICA_LAGS { "at its end" } else { "at its start" };
    let message = format!("a copy lacks {} {place}", words::offsets(offsets));
    let is_fault = set.setting.is_strict && *committed != Committed::No;
    Finding::new(code, set.path(*member), message)
        .at_most(if is_fault { Impact::Proven } else { Impact::Harmless })
        .with_offsets(offsets.clone(), true)
        .with_remark(format!("they are in {}", set.path(*holder).display()))
        .between(sides(set, [*member, *holder].into_iter(), *offsets.start()), *committed)
}

fn difference(set: &ReplicaSet<'_>, found: &Difference, hurt: &[HurtGroup]) -> Option<Finding> {
    let (code, message) = headline(set, found)?;
    let committed = match found.cause {
        DifferenceKind::Fork(committed) => committed,
        _ => set.committed(found.first(), set.peers(found.odd), found.odd),
    };
    let mut finding = Finding::new(code, set.path(found.odd), message)
        .with_offsets(found.offsets.clone(), found.is_exact)
        .between(sides(set, found.sides(), found.first()), committed);
    if matches!(found.cause, DifferenceKind::PerhapsMissing | DifferenceKind::TombstoneAhead) {
        finding = finding.at_most(Impact::Likely);
    }
    if !found.is_exact && found.scattered.count > 0 {
        let listed: Vec<_> = found.scattered.listed.iter().map(Offset::to_string).collect();
        let more = if found.scattered.count > listed.len() as u64 { " and more" } else { "" };
        finding = finding.with_remark(format!("at offsets {}{more}", listed.join(", ")));
    }
    Some(match found.cause {
        DifferenceKind::Fork(committed) => fork(set, found, committed, hurt, finding),
        cause if cause.is_divergence() && found.blame == Blame::Nobody => {
            finding.with_remark("the evidence does not decide which copy is right").with_advice(format!(
                "Keep every copy. Add another replica or a backup, or look at both versions with \
                 `Compare::keep_samples` or `{}`.",
                dump(set, found.odd, &found.offsets)
            ))
        }
        DifferenceKind::PerhapsMissing => finding.with_advice(
            "Compare the partitions inside their log dirs, which tell whether the topic is compacted.",
        ),
        _ => finding,
    })
}

fn headline(set: &ReplicaSet<'_>, found: &Difference) -> Option<(Code, String)> {
    let offsets = words::offsets(&found.offsets);
    let some = if found.is_exact { offsets.clone() } else { format!("some of {offsets}") };
    let keys = words::count(found.scattered.count, "key");
    Some(match found.cause {
        DifferenceKind::Content => {
            (Code::CONTENT_DIFFERS, format!("the copies differ at {some}, under valid checksums"))
        }
        DifferenceKind::Epoch => {
            (Code::EPOCH_DIFFERS, format!("the copies give {offsets} different leader epochs"))
        }
        DifferenceKind::Undecodable => {
            (Code::BATCH_UNDECODABLE, format!("the batch of {offsets} is malformed in one copy"))
        }
        DifferenceKind::NotDecoded { is_too_large } => {
            let code = if is_too_large { Code::LIMIT_REACHED } else { Code::UNSUPPORTED_FORMAT };
            (code, format!("the bytes of {offsets} differ, and were not decoded"))
        }
        DifferenceKind::Changed => {
            (Code::UNREADABLE, "a copy changed while it was compared".into())
        }
        DifferenceKind::Missing => (
            Code::RECORDS_MISSING,
            format!("a copy lacks {some}, and compaction cannot explain it"),
        ),
        DifferenceKind::PerhapsMissing => {
            (Code::RECORDS_MISSING, format!("a copy lacks {some}, unless the topic is compacted"))
        }
        DifferenceKind::TombstoneLost if found.blame == Blame::Nobody => (
            Code::TOMBSTONE_LOST,
            format!("either one copy missed the tombstones of {keys}, or another lost them"),
        ),
        DifferenceKind::TombstoneLost => {
            (Code::TOMBSTONE_LOST, format!("a copy missed the deletion of {keys}"))
        }
        DifferenceKind::TombstoneAhead => (
            Code::TOMBSTONE_LOST,
            format!("a copy is too far behind to learn of the deletion of {keys}"),
        ),
        DifferenceKind::MarkerLost => {
            (Code::MARKER_LOST, format!("a copy missed the end of a transaction at {offsets}"))
        }
        DifferenceKind::Fork(Committed::Yes) => {
            (Code::UNCLEAN_ELECTION, format!("a new leader went on without committed {offsets}"))
        }
        DifferenceKind::Fork(Committed::No) => {
            (Code::UNCOMMITTED_TAIL, format!("a new leader went on without uncommitted {offsets}"))
        }
        DifferenceKind::Fork(Committed::Unknown) => {
            (Code::HISTORIES_UNDECIDED, format!("a new leader went on without {offsets}"))
        }
        DifferenceKind::Rewritten if set.is_compacted() != Some(true) => {
            (Code::BYTES_DIFFER, format!("the same records are stored in other bytes at {some}"))
        }
        DifferenceKind::FilesNeeded => {
            (Code::FILES_NEEDED, format!("the digests of {some} differ, and the files are needed"))
        }
        DifferenceKind::Edge => {
            (Code::EDGE_NOT_COMPARED, format!("the files are needed to compare {offsets}"))
        }
        DifferenceKind::Rewritten | DifferenceKind::Compacted => return None,
    })
}

fn fork(
    set: &ReplicaSet<'_>,
    found: &Difference,
    committed: Committed,
    hurt: &[HurtGroup],
    mut finding: Finding,
) -> Finding {
    let (first, older) = (found.first(), set.print(found.odd));
    if let Some(mark) = older.high_watermark.filter(|&mark| first < mark && mark < older.end) {
        finding = finding.with_remark(format!("those from offset {mark} on were never committed"));
    }
    if committed == Committed::Yes {
        let newer = set.newest(found);
        let own = words::offsets(&(first..=set.print(newer).end - 1));
        let is_committed =
            set.committed(first, found.others.iter().copied(), newer) == Committed::Yes;
        finding = finding.with_remark(match (trust::has_two_histories(set, found), is_committed) {
            (true, true) => format!("both histories hold committed records: the newer has {own}"),
            (true, false) => format!("the newer history has its own {own}"),
            (false, _) => "the new leader has written nothing, so this only looks like lag".into(),
        });
    }
    let hurt = hurt.iter().filter(|group| group.reset_to() == first && committed != Committed::No);
    finding = hurt.fold(finding, |finding, group| finding.with_remark(harm(set, group)));
    let groups = || set.context.map(|context| context.groups()).map(|groups| &groups.coordinators);
    if committed == Committed::Yes && groups().is_none_or(|known| !known.is_complete()) {
        finding = finding
            .with_remark("not all of __consumer_offsets is at hand, so other groups may be hurt");
    }
    if set.is_raft_log() {
        return finding.at_most(Impact::Harmless);
    }
    let finding = finding.with_remark("that copy deletes these records when its broker rejoins");
    if set.members[found.odd].log.is_some() {
        return finding.with_step(Step::save_records(set.path(found.odd), found.offsets.clone()));
    }
    finding.with_advice(format!(
        "Before that broker starts, save them on its host, in its log dir: `{} --isolation \
         read-committed --format json >> ~/saved.jsonl`",
        dump(set, found.odd, &found.offsets)
    ))
}

fn harm(set: &ReplicaSet<'_>, group: &HurtGroup) -> String {
    let id = quoted(group.id().as_bytes());
    let read = if group.is_certain() { "read" } else { "may have read" };
    let mut text = format!("group {id} {read} the lost {}", words::offsets(&group.read_lost()));
    if let Some(skipped) = group.skips() {
        let will = if group.is_certain() { "will" } else { "may" };
        text += &format!(", {will} skip the new {}", words::offsets(&skipped));
    }
    if group.is_past_the_end() {
        text += &format!(", and sits past the log's end at {}", group.offset());
    }
    let (topic, number) = set.name.as_ref().map_or(("", 0), |name| (&name.topic, name.number));
    format!("{text}. Reset it: `{}`", reset_command(group.id(), topic, number, group.reset_to()))
}

fn dump(set: &ReplicaSet<'_>, member: usize, offsets: &Offsets) -> String {
    let whole = set.path(member);
    // A manifest's path means nothing where the files are.
    let dir = match set.members[member].log {
        Some(_) => quoted_path(whole),
        None => quoted_path(Path::new(&words::file_name(whole))),
    };
    format!("kfsck dump {dir} --offsets {}-{}", offsets.start(), offsets.end())
}
