//! Runs the binary, and reads what it prints.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use kfsck_testdata::LogDir;
use serde_json::Value;
use sha2::{Digest, Sha256};

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The binary, to be run from the root of the project.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kfsck"));
    command
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap())
        .env_remove("CLICOLOR_FORCE");
    command
}

/// `forecast`, for a start on the day that the fixtures were written.
pub fn forecast(flags: &str) -> String {
    format!("forecast --at {} {flags}", kfsck_testdata::fixtures::WRITTEN_AT)
}

/// Runs `kfsck` with the words of `line`, then `path`.
pub fn kfsck(line: &str, path: impl AsRef<OsStr>) -> Run {
    run(command().args(line.split_whitespace()).arg(path))
}

/// Runs `kfsck` with the words of `line`, inside `folder`.
pub fn kfsck_in(folder: &LogDir, line: &str) -> Run {
    run(command().current_dir(folder.root()).args(line.split_whitespace()))
}

/// Runs a command that kfsck has suggested, inside `folder`. Its `bin` comes first in the PATH.
#[cfg(unix)]
pub fn shell(folder: &LogDir, line: &Value) -> Run {
    let own = Path::new(env!("CARGO_BIN_EXE_kfsck")).parent().unwrap().display();
    let path = format!("{}:{own}:{}", folder.path("bin").display(), env!("PATH"));
    let mut shell = Command::new("sh");
    run(shell.current_dir(folder.root()).env("PATH", path).args(["-c", line.as_str().unwrap()]))
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Run {
        status: output.status.code().unwrap(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

impl Run {
    /// The JSON lines, which must start with the run and end with the summary.
    pub fn lines(&self) -> Vec<Value> {
        let lines: Vec<Value> =
            self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(lines.first().map(|line| &line["type"]), Some(&"run".into()), "{}", self.stderr);
        assert_eq!(lines.last().unwrap()["type"], "summary");
        lines
    }

    pub fn of_type(&self, type_: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["type"] == type_).collect()
    }

    /// The errors and warnings.
    pub fn alarms(&self) -> Vec<Value> {
        self.of_type("finding")
            .into_iter()
            .filter(|finding| finding["severity"] != "note")
            .collect()
    }

    pub fn summary(&self) -> Value {
        self.lines().pop().unwrap()
    }
}

/// What a JSON key, value or header holds.
pub fn bytes(field: &Value) -> Option<Vec<u8>> {
    let decode = |text| base64::engine::general_purpose::STANDARD.decode(text).unwrap();
    field["text"]
        .as_str()
        .map(|text| text.as_bytes().to_vec())
        .or_else(|| field["base64"].as_str().map(decode))
}

/// The count and the digest by which the ground truth files identify a run of records.
pub fn digest<'a>(records: impl IntoIterator<Item = &'a Value>) -> (u64, String) {
    let field = |field| bytes(field).map_or("-".into(), |bytes| hex(&bytes));
    let (mut count, mut hasher) = (0, Sha256::new());
    for record in records {
        count += 1;
        hasher.update(format!(
            "{}\t{}\t{}\t{}\n",
            record["offset"],
            record["timestamp"],
            field(&record["key"]),
            field(&record["value"])
        ));
    }
    (count, hex(&hasher.finalize()))
}

/// The same pair as a ground truth file states it, with its count under `count_key`.
pub fn stated_digest(truth: &Value, count_key: &str) -> (u64, String) {
    (truth[count_key].as_u64().unwrap(), truth["sha256"].as_str().unwrap().to_owned())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        write!(text, "{byte:02x}").unwrap();
        text
    })
}

pub fn list(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// Holds a generated file against what the code gives now. `KFSCK_BLESS=1` rewrites it.
pub fn assert_current(relative: &str, content: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(relative);
    if std::env::var_os("KFSCK_BLESS").is_some() {
        std::fs::write(&path, content).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == content,
        "{relative} is stale: run the tests with KFSCK_BLESS=1"
    );
}
