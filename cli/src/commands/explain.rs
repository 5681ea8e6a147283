//! `kfsck explain`.

use clap::Args;
use kfsck::Code;
use serde::Serialize;

use crate::exit::{Failure, Status};
use crate::options::flags::Format;
use crate::output::stdout::Stdout;
use crate::output::{flag_names, json, style};

#[derive(Debug, Args)]
pub struct ExplainArgs {
    /// A code, such as batch-crc-mismatch
    pub code: Option<String>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

pub fn run(args: &ExplainArgs) -> Result<Status, Failure> {
    let codes = match &args.code {
        Some(name) => vec![Code::from_name(name).ok_or_else(|| unknown(name))?],
        None => Code::all().collect(),
    };
    let mut out = Vec::new();
    for code in codes {
        match (args.format, &args.code) {
            (Format::Json, _) => out.extend(json::line(&CodeLine::of(code))),
            (Format::Text, Some(_)) => out.extend(explanation(code).bytes()),
            (Format::Text, None) => {
                out.extend(format!("{code:<30}{:<9}{}\n", code.severity(), code.title()).bytes())
            }
        }
    }
    Stdout::new().finish(out)?;
    Ok(Status::Clean)
}

fn unknown(name: &str) -> Failure {
    let similar: Vec<_> =
        Code::all().map(Code::name).filter(|known| known.contains(&name.to_lowercase())).collect();
    let hint = match similar.is_empty() {
        true => "`kfsck explain` lists them all".into(),
        false => format!("did you mean {}?", similar.join(", ")),
    };
    Failure::Refused(format!("there is no finding called '{name}'; {hint}"))
}

fn explanation(code: Code) -> String {
    let sections = [
        ("Meaning", code.meaning()),
        ("What a broker does", code.broker_behaviour()),
        ("Harmless causes", code.harmless_causes()),
        ("Next step", code.next_step()),
    ];
    let sections = sections.map(|(heading, text)| {
        format!("\n{heading}:\n  {}\n", style::prose(&flag_names::of(text), 2))
    });
    format!("{code} ({}): {}\n{}", code.severity(), code.title(), sections.concat())
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "code")]
struct CodeLine {
    code: &'static str,
    severity: String,
    title: &'static str,
    meaning: String,
    broker: &'static str,
    harmless: String,
    advice: String,
}

impl CodeLine {
    fn of(code: Code) -> Self {
        CodeLine {
            code: code.name(),
            severity: code.severity().to_string(),
            title: code.title(),
            meaning: flag_names::of(code.meaning()).into(),
            broker: code.broker_behaviour(),
            harmless: flag_names::of(code.harmless_causes()).into(),
            advice: flag_names::of(code.next_step()).into(),
        }
    }
}
