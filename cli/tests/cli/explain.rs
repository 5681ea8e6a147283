use std::collections::HashSet;
use std::fmt::Write;

use kfsck::Code;

use crate::support::{assert_current, command, kfsck, run};

#[test]
fn a_code_is_explained_in_four_parts() {
    let explained = kfsck("explain", "zeroed-range");
    assert_eq!(explained.status, 0);
    for part in [
        "zeroed-range (error)",
        "Meaning:",
        "What a broker does:",
        "Harmless causes:",
        "Next step:",
    ] {
        assert!(explained.stdout.contains(part), "{part}");
    }
}

#[test]
fn a_flag_is_named_only_as_part_of_a_command() {
    for code in Code::all() {
        let texts =
            [code.meaning(), code.broker_behaviour(), code.harmless_causes(), code.next_step()];
        let mut prose = texts.iter().flat_map(|text| text.split('`').step_by(2));
        assert_eq!(prose.find(|part| part.contains(" --")), None, "{code}");
    }
}

#[test]
fn the_list_has_every_code_once() {
    let listed = run(command().arg("explain")).stdout;
    let names: HashSet<_> = listed.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names.len(), Code::all().count());
}

#[test]
fn an_unknown_code_suggests_similar_ones() {
    let refused = kfsck("explain", "crc");
    assert_eq!(refused.status, 2);
    assert!(refused.stderr.contains("did you mean batch-crc-mismatch"), "{}", refused.stderr);
}

#[test]
fn the_reference_page_is_the_catalogue() {
    let mut page = String::from(
        "# Findings\n\n\
         <!-- Generated from lib/src/engine/finding/catalog by `KFSCK_BLESS=1 cargo test`. -->\n\n\
         `kfsck explain CODE` prints the same entries. The severity is the highest that a code has;\n\
         [check.md](check.md) says when it is lower.\n\n\
         | Code | Severity | In short |\n|---|---|---|\n",
    );
    for code in Code::all() {
        writeln!(page, "| [`{code}`](#{code}) | {} | {} |", code.severity(), code.title()).unwrap();
    }
    let explained = run(command().args(["explain", "--format", "json"])).stdout;
    for line in explained.lines() {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        let [code, meaning, broker, harmless, advice] =
            ["code", "meaning", "broker", "harmless", "advice"]
                .map(|key| entry[key].as_str().unwrap());
        writeln!(
            page,
            "\n## {code}\n\n{meaning}\n\n- **What a broker does.** {broker}\n\
             - **Harmless causes.** {harmless}\n- **Next step.** {advice}"
        )
        .unwrap();
    }
    assert_current("docs/findings.md", &page);
}
