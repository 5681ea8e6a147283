//! A log dir in a temporary folder, to be damaged at will.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use crate::batch::{Batch, Record};
use crate::damage::frames;
use crate::log::Log;

const CLEAN_MARKER: &str = ".kafka_cleanshutdown";

/// A temporary log dir. Its methods take paths relative to it, in which the number that starts a
/// file's name may be written without its leading zeros: `t-0/200.log`.
#[derive(Debug)]
pub struct LogDir {
    _folder: TempDir,
    path: PathBuf,
}

impl LogDir {
    /// An empty directory called `name`, alone in its parent.
    pub fn empty(name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        fs::create_dir(&path).unwrap();
        LogDir { _folder: folder, path }
    }

    /// A KRaft broker that stopped cleanly, with `log` as the partition `t-0`.
    pub fn stopped(log: &Log) -> Self {
        let dir = LogDir::empty("logs");
        log.write(&dir.path("t-0"));
        dir.write("meta.properties", meta_properties(1));
        dir.write("cleaner-offset-checkpoint", "");
        dir.checkpoint("recovery-point", log.end_offset());
        dir.checkpoint("replication", log.end_offset());
        dir.write(CLEAN_MARKER, r#"{"version":0,"brokerEpoch":1}"#);
        dir
    }

    /// The same broker killed: its last segment is unflushed, and has preallocated indexes.
    pub fn killed(log: &Log) -> Self {
        let dir = LogDir::stopped(log);
        let (base, end) = (log.last_base(), log.end_offset());
        dir.remove(CLEAN_MARKER);
        dir.checkpoint("recovery-point", base);
        dir.checkpoint("replication", base);
        dir.resize(&format!("t-0/{base}.index"), 10_485_760);
        dir.resize(&format!("t-0/{base}.timeindex"), 10_485_756);
        if end > base {
            dir.remove(&format!("t-0/{end}.snapshot"));
        }
        dir
    }

    /// A folder with the log dirs `b1`, `b2` and so on of one cluster, each [stopped](Self::stopped)
    /// with one of `logs`.
    pub fn cluster(logs: &[Log]) -> Self {
        let dir = LogDir::empty("cluster");
        for (id, log) in (1..).zip(logs) {
            dir.copy_in(LogDir::stopped(log).root(), &format!("b{id}"));
            dir.write(&format!("b{id}/meta.properties"), meta_properties(id));
        }
        dir
    }

    /// Gives the log dir `node` in this folder a metadata log of `records`, and these voters.
    pub fn write_metadata(&self, node: &str, records: &[Record], voters: &[i32]) {
        let directory = format!("{node}/__cluster_metadata-0");
        Log::default().elect(1).push(Batch::new(records.to_vec())).write(&self.path(&directory));
        let id = "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAQ";
        self.write(&format!("{directory}/partition.metadata"), id);
        let voters = Vec::from_iter(voters.iter().map(|id| json!({ "voterId": id })));
        let state = json!({
            "clusterId": "", "leaderId": 1, "leaderEpoch": 1, "votedId": -1, "appliedOffset": 0,
            "currentVoters": voters, "data_version": 0,
        });
        self.write(&format!("{directory}/quorum-state"), state.to_string());
    }

    /// The directory itself.
    pub fn root(&self) -> &Path {
        &self.path
    }

    /// The full path of a file in it.
    pub fn path(&self, relative: &str) -> PathBuf {
        let name_at = relative.rfind('/').map_or(0, |slash| slash + 1);
        let (parent, name) = relative.split_at(name_at);
        match name.split_once('.').and_then(|(stem, rest)| Some((stem.parse::<u64>().ok()?, rest)))
        {
            Some((offset, rest)) => self.path.join(format!("{parent}{offset:020}.{rest}")),
            None => self.path.join(relative),
        }
    }

    /// Makes `offset` the one row, for `t-0`, of the file `NAME-offset-checkpoint`.
    pub fn checkpoint(&self, name: &str, offset: i64) {
        self.write(&format!("{name}-offset-checkpoint"), format!("0\n1\nt 0 {offset}\n"));
    }

    /// Adds a `__consumer_offsets` in which each of these groups has committed an offset of `t-0`.
    pub fn with_commits(self, commits: &[(&str, i64)]) -> Self {
        let records = commits.iter().map(|&(group, offset)| Record::commit(group, "t", offset, -1));
        Log::default().push(Batch::new(records)).write(&self.path("__consumer_offsets-0"));
        self
    }

    /// Appends these records to the metadata log as one batch, as a controller would.
    pub fn append_metadata(&self, values: &[Vec<u8>]) {
        let files = fs::read_dir(self.path("__cluster_metadata-0")).unwrap();
        let logs = files
            .map(|file| file.unwrap().path())
            .filter(|path| path.extension() == Some("log".as_ref()));
        let path = logs.max().unwrap();
        let mut bytes = fs::read(&path).unwrap();
        let last = &bytes[frames(&bytes).last().unwrap().start..];
        let int = |at: usize| i32::from_be_bytes(*last[at..].first_chunk().unwrap());
        let long = |at: usize| i64::from_be_bytes(*last[at..].first_chunk().unwrap());
        let batch = Batch::of_values(values).at(long(0) + i64::from(int(23)) + 1).timed(long(35));
        let batch = Batch { leader_epoch: int(12), ..batch };
        bytes.extend(batch.encode());
        fs::write(path, bytes).unwrap();
    }

    /// Sets a topic's config in the metadata log.
    pub fn configure(&self, topic: &str, name: &str, value: &str) {
        self.append_metadata(&[Record::config(topic, name, value).value.unwrap()]);
    }

    /// Removes whatever is left of the files of one segment, such as `t-0/200`.
    pub fn remove_segment(&self, stem: &str) {
        for kind in ["log", "index", "timeindex", "txnindex", "snapshot"] {
            let _ = fs::remove_file(self.path(&format!("{stem}.{kind}")));
        }
    }

    /// A file's bytes.
    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    /// Creates or replaces a file, and the directories above it.
    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), bytes).unwrap();
    }

    /// Changes a file's bytes.
    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(file);
        change(&mut bytes);
        self.write(file, bytes);
    }

    /// Cuts a file, or extends it with a hole.
    pub fn resize(&self, file: &str, len: u64) {
        fs::OpenOptions::new().write(true).open(self.path(file)).unwrap().set_len(len).unwrap();
    }

    /// Removes a file, or a directory with all in it.
    pub fn remove(&self, relative: &str) {
        let path = self.path(relative);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    /// Renames a file or a directory.
    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Copies a file, or a directory with all in it, from anywhere to `to`.
    pub fn copy_in(&self, from: &Path, to: &str) {
        copy(from, &self.path(to));
    }
}

fn meta_properties(node_id: i32) -> String {
    format!("version=1\nnode.id={node_id}\ncluster.id=kfsckTestClusterAAAAAA\n")
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
        return;
    }
    // Preallocated indexes stay sparse, and read-only originals give writable copies.
    let bytes = fs::read(from).unwrap();
    let is_zeros = |block: &&[u8]| *block == &[0; 4096][..block.len()];
    let padding: usize = bytes.rchunks(4096).take_while(is_zeros).map(<[u8]>::len).sum();
    fs::write(to, &bytes[..bytes.len() - padding]).unwrap();
    fs::OpenOptions::new().write(true).open(to).unwrap().set_len(bytes.len() as u64).unwrap();
}
