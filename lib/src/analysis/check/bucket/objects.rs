//! What the names, the sizes and the manifests of uploads show, with no segment read.

use std::path::{Path, PathBuf};

use crate::base::Offsets;
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{OpenUpload, Tier};
use crate::format::tier::{ObjectKind, UploadManifest};
use crate::io::tier::{RemotePartition, Unopened};

/// An upload, and what is wrong with it.
pub(super) struct Audited<'t> {
    pub(super) upload: OpenUpload<'t>,
    /// Its offsets, or from its start to the next upload's.
    offsets: Offsets,
    pub(super) faults: Vec<Finding>,
    pub(super) unread: Option<Unread>,
    pub(super) may_be_unfinished: bool,
}

/// Why an upload that may be sound could not be looked at.
pub(super) struct Unread {
    pub(super) path: PathBuf,
    pub(super) offsets: Option<Offsets>,
    pub(super) reason: String,
}

pub(super) fn audit<'t>(tier: &Tier<'_>, opened: Vec<OpenUpload<'t>>) -> Vec<Audited<'t>> {
    let (bucket, starts) = (tier.bucket, Vec::from_iter(opened.iter().map(|it| it.upload.start)));
    let unlocked = opened.iter().filter(|it| it.files.is_ok()).filter_map(key_id);
    let known_keys = std::collections::HashSet::<_>::from_iter(unlocked.map(str::to_owned));
    let audit_one = |upload: OpenUpload<'t>| {
        let start = upload.upload.start;
        let next = starts.get(starts.partition_point(|&other| other <= start));
        let offsets = upload.offsets().unwrap_or(start..=next.map_or(start, |next| next - 1));
        let may_be_unfinished = upload.may_be_unfinished(bucket.key.layout);
        let mut it =
            Audited { upload, offsets, faults: Vec::new(), unread: None, may_be_unfinished };
        it.look_for_objects(bucket, starts.first() == Some(&start), next.is_none());
        it.measure(bucket);
        let manifest = bucket.path_of(&it.upload.upload, ObjectKind::Manifest);
        match &it.upload.files {
            Err(Unopened::BadManifest(error)) if !error.is_unchecked() => {
                it.damaged(&manifest, format!("the manifest is malformed: {error}"));
            }
            Err(Unopened::Locked)
                if key_id(&it.upload).is_some_and(|id| known_keys.contains(id)) =>
            {
                let detail = "the key that opens the other segments does not unwrap this one's";
                it.damaged(&manifest, detail.into());
            }
            _ => {
                let log = bucket.path_of(&it.upload.upload, ObjectKind::Log);
                if let Some(why) = it.upload.why_unread() {
                    it.not_read(&log, why.to_string());
                }
            }
        }
        if let Some(field) =
            it.upload.manifest.as_ref().and_then(|own| contradicted(own, &it.upload, bucket))
        {
            let detail = format!("the manifest has another {field} than was recorded for it");
            it.damaged(&manifest, detail);
        }
        it
    };
    opened.into_iter().map(audit_one).collect()
}

fn key_id<'u>(upload: &'u OpenUpload<'_>) -> Option<&'u str> {
    Some(&upload.manifest.as_ref()?.encryption.as_ref()?.key_id)
}

impl Audited<'_> {
    fn look_for_objects(&mut self, bucket: &RemotePartition, is_first: bool, is_last: bool) {
        let upload = &self.upload.upload;
        let lacking = Vec::from_iter(upload.lacking(bucket.key.layout));
        let paths = Vec::from_iter(lacking.iter().map(|&kind| bucket.path_of(upload, kind)));
        let Some(first) = paths.first() else { return };
        let detail = match (upload.objects.is_empty(), paths.len()) {
            (true, _) => "no object of it is in the bucket".into(),
            (false, 1) => "this object is not in the bucket".into(),
            (false, count) => format!("{count} of its objects are not in the bucket"),
        };
        let mut finding =
            self.finding(Code::REMOTE_OBJECT_MISSING, first, "lacks an object", detail);
        finding.problem.hides_records = self.upload.files.is_err();
        finding = finding.with_related(paths.iter().map(PathBuf::as_path));
        if is_last && self.may_be_unfinished {
            finding = finding.at_most(Impact::Harmless).with_remark("its copy may be under way");
        } else if self.upload.may_be_half_deleted(is_first) {
            finding = finding.at_most(Impact::Likely).with_remark("its deletion may be under way");
        }
        self.faults.push(finding);
    }

    fn measure(&mut self, bucket: &RemotePartition) {
        let expected = match (&self.upload.manifest, self.upload.recorded) {
            (Some(it), _) => vec![
                (ObjectKind::Log, it.chunks.stored_bytes()),
                (ObjectKind::Indexes, it.indexes_bytes()),
            ],
            (None, Some(segment)) if self.upload.files.is_ok() => {
                vec![(ObjectKind::Log, segment.bytes)]
            }
            _ => Vec::new(),
        };
        for (kind, expected) in expected {
            if let Some(size) = self.upload.upload.size_of(kind).filter(|&size| size != expected) {
                let detail = format!("it has {size} bytes, and {expected} were uploaded");
                self.damaged(&bucket.path_of(&self.upload.upload, kind), detail);
            }
        }
    }

    pub(super) fn damaged(&mut self, path: &Path, detail: String) {
        let mut finding =
            self.finding(Code::REMOTE_OBJECT_DAMAGED, path, "has a damaged object", detail);
        finding.problem.hides_records = self.upload.files.is_err();
        if self.faults.iter().all(|known| known.path() != path) {
            self.faults.push(finding);
        }
    }

    pub(super) fn not_read(&mut self, path: &Path, reason: String) {
        let offsets = self.upload.offsets();
        self.unread.get_or_insert(Unread { path: path.to_owned(), offsets, reason });
    }

    fn finding(&self, code: Code, path: &Path, what: &str, detail: String) -> Finding {
        let message = format!("the remote segment of {} {what}", words::offsets(&self.offsets));
        Finding::new(code, path, message)
            .with_detail(detail)
            .with_offsets(self.offsets.clone(), self.upload.end.is_some())
    }
}

/// The first field in which an upload's manifest contradicts its object key or `__remote_log_metadata`.
fn contradicted(
    manifest: &UploadManifest,
    upload: &OpenUpload<'_>,
    bucket: &RemotePartition,
) -> Option<&'static str> {
    if upload.recorded.is_some_and(|it| it.bytes != manifest.chunks.original_bytes) {
        return Some("size");
    }
    let (key, own) = manifest.segment.as_ref()?;
    let recorded = upload.recorded.unwrap_or(own);
    let differences = [
        (*key != bucket.key, "partition"),
        (own.id != upload.upload.id, "segment id"),
        (
            *own.offsets.start() != upload.upload.start || own.offsets != recorded.offsets,
            "range of offsets",
        ),
        (own.max_timestamp != recorded.max_timestamp, "largest timestamp"),
        (own.epochs != recorded.epochs, "list of leader epochs"),
    ];
    differences.into_iter().find_map(|(differs, field)| differs.then_some(field))
}
