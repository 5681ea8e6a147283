//! `--html`.

use kfsck_testdata::{Assignment, Log, Record};

use super::scene::*;
use crate::support::{command, kfsck_in, run};

const HOSTILE: &str = "<img src=x onerror=alert(1)>";

#[test]
fn the_page_is_whole_inert_and_free_of_payloads() {
    let logs = [Log::sample(), Log::sample(), Log::sample()];
    let dir =
        cluster_of(logs, &Assignment::in_sync(3), &[Record::config("t", HOSTILE, "</td><script>")]);
    wipe_a_page(&dir, "b1/t-0/0.log");
    dir.rename("b1", HOSTILE);
    let line = ["triage", HOSTILE, "b2", "b3", "--html", "page.html"];
    assert_eq!(run(command().current_dir(dir.root()).args(line)).status, 1);

    let page = String::from_utf8(dir.read("page.html")).unwrap();
    for section in ["impact", "plan", "findings", "map", "replicas", "timeline"] {
        assert!(page.contains(&format!(r#"<h2 id="{section}">"#)), "{section}");
    }
    assert!(page.contains("&lt;img src=x") && page.contains("&lt;script&gt;"));
    for forbidden in ["<img", "<script", "<link", "http://", "https://", "url("] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    let record =
        kfsck_in(&dir, "dump b2/t-0 --offsets 0 --format json").of_type("record").remove(0);
    assert!(!page.contains(record["value"]["text"].as_str().unwrap()));
}

#[test]
fn the_page_is_never_written_among_the_inputs() {
    let dir = cluster();
    let run = kfsck_in(&dir, "triage b1 b2 b3 --html b1/page.html");
    assert_eq!((run.status, dir.path("b1/page.html").exists()), (2, false));
}
