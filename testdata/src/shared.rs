//! The outside corpus of real log dirs, in the folder that `KFSCK_SHARED` names.
//!
//! It holds other people's files, so it is not part of the project. Tests skip without it.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::damage::{overwrite, reseal};
use crate::log_dir::LogDir;

/// The corpus.
#[derive(Debug)]
pub struct Shared(PathBuf);

impl Shared {
    /// The corpus, or `None` after saying that `test` is skipped.
    pub fn find(test: &str) -> Option<Self> {
        let shared = env::var_os("KFSCK_SHARED").map(|folder| Shared(folder.into()));
        if shared.is_none() {
            crate::say_skipped(test, "KFSCK_SHARED does not name the outside corpus");
        }
        shared
    }

    /// A path inside the corpus.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    /// A JSON file of the corpus.
    pub fn json(&self, relative: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(relative)).unwrap()).unwrap()
    }

    /// Unpacks `FOLDER/NAME.tar.xz` from the name `FOLDER/NAME`, without its top directory.
    pub fn unpack(&self, name: &str) -> LogDir {
        self.untar(&format!("{name}.tar.xz"), name.rsplit('/').next().unwrap(), 1)
    }

    /// Unpacks the log dirs from public repositories, one folder for each repository.
    pub fn unpack_wild(&self) -> LogDir {
        self.untar("wild/log-dirs.tar.gz", "wild", 0)
    }

    fn untar(&self, archive: &str, name: &str, stripped: u8) -> LogDir {
        let dir = LogDir::empty(name);
        let mut tar = Command::new("tar");
        tar.arg("-xf")
            .arg(self.path(archive))
            .arg("-C")
            .arg(dir.root())
            .arg(format!("--strip-components={stripped}"));
        assert!(tar.status().unwrap().success(), "tar could not unpack {archive}");
        dir
    }

    /// Each damage case's description, with its log dir.
    pub fn damage_cases(&self) -> impl Iterator<Item = (Value, LogDir)> {
        let base = self.unpack("damage/base");
        let lines = fs::read_to_string(self.path("damage/cases.jsonl")).unwrap();
        let cases: Vec<Value> =
            lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        cases.into_iter().map(move |case| {
            let dir = LogDir::empty(case["name"].as_str().unwrap());
            dir.copy_in(base.root(), "");
            case["ops"].as_array().unwrap().iter().for_each(|step| apply(&dir, step));
            (case, dir)
        })
    }
}

fn apply(dir: &LogDir, step: &Value) {
    let text = |key: &str| step[key].as_str().unwrap_or_default();
    let number = |key: &str| step[key].as_u64().unwrap_or(0) as usize;
    let (path, at, length) = (text("path"), number("at"), number("length"));
    let pairs = (0..text("hex").len()).step_by(2);
    let given: Vec<u8> =
        pairs.map(|at| u8::from_str_radix(&text("hex")[at..at + 2], 16).unwrap()).collect();
    match text("op") {
        "remove" => dir.remove(path),
        "copy" => dir.copy_in(&dir.path(path), text("to")),
        "rename" => dir.rename(path, text("to")),
        "mkdir" => fs::create_dir(dir.path(path)).unwrap(),
        "text" => dir.write(path, text("text")),
        "truncate" => dir.resize(path, number("size") as u64),
        edit => dir.edit(path, |bytes| match edit {
            "xor" => bytes[at..].iter_mut().zip(&given).for_each(|(byte, mask)| *byte ^= mask),
            "write" => overwrite(bytes, at, &given),
            "zero" => bytes[at..at + length].fill(0),
            "insert" => drop(bytes.splice(at..at, given)),
            "cut" => drop(bytes.drain(at..at + length)),
            "append" => bytes.extend(given),
            "copy_range" => {
                overwrite(bytes, at, &dir.read(text("from"))[number("from_at")..][..length])
            }
            "reseal" => reseal(bytes, at),
            unknown => panic!("unknown step {unknown}"),
        }),
    }
}
