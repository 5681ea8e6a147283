//! What the faults of a bucket mean for records.

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use super::report::ConsequenceKind;
use crate::engine::finding::Code;

/// What a bucket has lost, and no log dir holds, no step brings back.
pub(super) fn note_losses(members: &Members<'_, '_>, evidence: &Evidence<'_>, plan: &mut Plan) {
    let buckets = members.context.map_or(&[][..], |context| &context.buckets.dirs);
    for finding in &evidence.checked {
        let is_remote = finding.code() == Code::REMOTE_OFFSETS_MISSING
            || (members.node_of(finding.path()).is_none()
                && buckets.iter().any(|bucket| finding.path().starts_with(bucket.path())));
        let is_a_loss = finding.may_hide_records() && !finding.code().means_unchecked();
        if let Some(name) = finding.name().filter(|_| is_remote && is_a_loss) {
            let message = "the bucket does not have them intact, and no log dir does".into();
            plan.follows(ConsequenceKind::Lost, &name, finding.offsets(), message);
        }
    }
}
