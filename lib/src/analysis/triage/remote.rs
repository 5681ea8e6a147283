//! What the faults of a bucket mean for records.

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use super::report::ConsequenceKind;
use crate::engine::finding::Concern;

/// Reports as lost the records that a bucket lacks and no log dir holds. No step can bring them back.
pub(super) fn note_losses(members: &Members<'_, '_>, evidence: &Evidence<'_>, plan: &mut Plan) {
    let buckets = members.context.map_or(&[][..], |context| &context.buckets.dirs);
    for problem in evidence.problems().filter(|it| it.hides_records && !it.is_unchecked()) {
        let is_in_a_bucket = members.node_of(&problem.path).is_none()
            && buckets.iter().any(|bucket| problem.path.starts_with(bucket.path()));
        if let Some(name) = &problem.partition
            && (problem.concern == Concern::Bucket || is_in_a_bucket)
        {
            let message = "the bucket does not have them intact, and no log dir does".into();
            plan.add_consequence(ConsequenceKind::Lost, name, problem.offsets.clone(), message);
        }
    }
}
