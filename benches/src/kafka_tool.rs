//! The rows against Kafka's own `kafka-dump-log.sh`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::contests::{Commands, Contest, Goal, command};
use crate::data::Shape;

/// The heap and the collector that Kafka's start script gives its tools.
const JAVA: &str = "java -Xmx256M -XX:+UseG1GC -Dfile.encoding=UTF-8 -cp";
const TOOL: &str = "org.apache.kafka.tools.DumpLogSegments";

/// kfsck with the arguments `ours`, against the tool with `flags`.
pub fn against(ours: &'static str, flags: &'static str, shape: Shape, goal: Goal) -> Contest {
    let name = format!("`{}`, {shape}", ours.trim_end_matches(" --files"));
    let contest = Contest::new(name, "`kafka-dump-log.sh`", goal, move |bench| {
        let (classpath, log) = (classpath()?, bench.data.segment(shape)?.log);
        let tool = command(&format!("{TOOL} {flags} --files"), [&log]);
        let peer = [command(JAVA, [classpath]), tool].concat();
        Ok(Commands { ours: bench.kfsck(ours, [&log]), peer, before: None })
    });
    Contest { max_rounds: 3, ..contest }
}

/// The jars where `testdata/kafka/kafka_release.py` keeps them.
fn classpath() -> io::Result<OsString> {
    let in_home = || std::env::home_dir().unwrap_or_default().join(".cache/kafka-jars");
    let cache = std::env::var_os("KAFKA_CACHE").map_or_else(in_home, PathBuf::from);
    let jars = cache.join("4.4.0/libs");
    if !jars.is_dir() {
        let advice =
            "it needs Java and Kafka's jars, which testdata/kafka/compare_dump_log.py fetches";
        return Err(io::Error::new(io::ErrorKind::NotFound, advice));
    }
    Ok(jars.join("*").into())
}
