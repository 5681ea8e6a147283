//! Completions and man pages.

use kfsck_testdata::LogDir;

use crate::support::kfsck;

#[test]
fn every_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = kfsck("completions", shell).stdout;
        assert!(script.contains("transactions") && script.contains("rate-limit"), "{shell}");
    }
    assert_eq!(kfsck("completions", "cmd").status, 2);
}

#[test]
fn man_prints_one_page_or_writes_them_all() {
    assert!(kfsck("man describe", "groups").stdout.contains(r"\-\-export"));
    assert_eq!(kfsck("man", "mend").status, 2);

    let dir = LogDir::empty("man");
    assert_eq!(kfsck("man --output", dir.path("man1")).status, 0);
    let page = |name| String::from_utf8(dir.read(name)).unwrap();
    assert!(page("man1/kfsck.1").contains(r"kfsck\-check(1)"));
    assert!(page("man1/kfsck-check.1").contains(r"\-\-depth"));
}
