//! The flags of the commands that explain kfsck itself.

use std::path::PathBuf;

use clap::Args;

use super::shared::Format;

#[derive(Debug, Args)]
pub struct ExplainArgs {
    /// A code, such as batch-crc-mismatch
    pub code: Option<String>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Debug, Args)]
pub struct CompletionsArgs {
    /// The shell that is to load the script
    pub shell: clap_complete::Shell,
}

#[derive(Debug, Args)]
pub struct ManArgs {
    /// The page of this command, in place of the main one
    pub command: Vec<String>,
    /// Write every page into this folder, such as /usr/local/share/man/man1
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    pub output: Option<PathBuf>,
}
