//! Holds the definition of the command line against the flags that were released.

use clap::{Arg, ArgAction, Command, CommandFactory};
use kfsck_testdata::promises;

use super::Arguments;

fn facts_of_command(name: &str, command: &Command) -> Vec<String> {
    let mut facts = vec![name.to_owned()];
    facts.extend(command.get_all_aliases().map(|alias| format!("{name} is also {alias}")));
    for argument in command.get_arguments() {
        facts.extend(facts_of_argument(argument).iter().map(|fact| format!("{name} {fact}")));
    }
    for subcommand in command.get_subcommands().filter(|it| it.get_name() != "help") {
        facts.extend(facts_of_command(&format!("{name} {}", subcommand.get_name()), subcommand));
    }
    facts
}

/// Each fact says that something is allowed, so that allowing more breaks none of them.
fn facts_of_argument(argument: &Arg) -> Vec<String> {
    let name = match (argument.get_long(), argument.get_short(), argument.get_index()) {
        (Some(long), ..) => format!("--{long}"),
        (None, Some(short), _) => format!("-{short}"),
        (None, None, index) => format!("argument {}", index.unwrap()),
    };
    let mut facts = Vec::new();
    let count = argument.get_num_args().unwrap();
    if count.min_values() == 0 {
        facts.push("needs no value".to_owned());
    }
    if count.takes_values() {
        facts.push("takes a value".to_owned());
        let values = argument.get_possible_values();
        facts.extend(values.iter().map(|value| format!("takes {}", value.get_name())));
        let defaults = argument.get_default_values().iter();
        facts.extend(defaults.map(|value| format!("defaults to {}", value.display())));
    }
    if !argument.is_required_set() {
        facts.push("is optional".to_owned());
    }
    if matches!(argument.get_action(), ArgAction::Append) {
        facts.push("repeats".to_owned());
    }
    facts.extend(argument.get_value_delimiter().map(|comma| format!("splits at {comma}")));
    facts.extend(argument.get_short().map(|short| format!("is also -{short}")));
    let aliases = argument.get_all_aliases().unwrap_or_default();
    facts.extend(aliases.iter().map(|alias| format!("is also --{alias}")));
    facts.iter().map(|fact| format!("{name} {fact}")).collect()
}

#[test]
fn every_released_command_and_flag_is_still_there() {
    let mut root = Arguments::command();
    root.build();
    promises::assert_kept("flags", facts_of_command("kfsck", &root));
}
