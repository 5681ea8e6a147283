//! The row against Kafka's own `kafka-dump-log.sh`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::contests::{Commands, Contest, Goal, command};
use crate::data::Shape;

const FLAGS: &str = "--print-data-log --files";
/// The heap and the collector that Kafka's start script gives its tools.
const JAVA: &str = "java -Xmx256M -XX:+UseG1GC -Dfile.encoding=UTF-8 -cp";

pub fn dump_log(shape: Shape) -> Contest {
    Contest {
        name: format!("`dump-log --print-data-log`, {shape}"),
        peer: "`kafka-dump-log.sh` 4.4.0",
        goal: Goal::TimesFaster(15.0),
        max_rounds: 3,
        commands: Box::new(move |data| {
            let classpath = classpath()?;
            let log = data.segment(shape)?.log;
            let tool = command(&format!("org.apache.kafka.tools.DumpLogSegments {FLAGS}"), [&log]);
            Ok(Commands {
                kfsck: command(&format!("dump-log {FLAGS}"), [&log]),
                peer: [command(JAVA, [classpath]), tool].concat(),
            })
        }),
    }
}

/// The jars where `scripts/kafka_release.py` keeps them.
fn classpath() -> io::Result<OsString> {
    let in_home = || std::env::home_dir().unwrap_or_default().join(".cache/kafka-jars");
    let cache = std::env::var_os("KAFKA_CACHE").map_or_else(in_home, PathBuf::from);
    let jars = cache.join("4.4.0/libs");
    if !jars.is_dir() {
        let advice = "it needs Java and Kafka's jars, which scripts/compare_dump_log.py fetches";
        return Err(io::Error::new(io::ErrorKind::NotFound, advice));
    }
    Ok(jars.join("*").into())
}
