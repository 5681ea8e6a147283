//! A triage as its JSON lines. The text, the page and a merge all start from these.

use kfsck::{Consequence, PlanStep, TriageReport};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::output::{flag_names, json};

pub struct Report {
    pub verdict: VerdictLine,
    pub consequences: Vec<ConsequenceLine>,
    pub steps: Vec<StepLine>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(tag = "type", rename = "verdict")]
pub struct VerdictLine {
    pub safety: String,
    pub nodes: Vec<i32>,
    pub listed_nodes: Vec<i32>,
    pub copies: Vec<String>,
    pub not_examined: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename = "consequence")]
pub struct ConsequenceLine {
    pub kind: String,
    pub group: Option<String>,
    pub topic: String,
    pub partition: i32,
    pub first_offset: Option<i64>,
    pub last_offset: Option<i64>,
    pub message: String,
}

#[skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "step")]
pub struct StepLine {
    pub number: usize,
    pub action: String,
    pub nodes: Vec<i32>,
    pub command: Option<String>,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<OptionFields>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transfers: Vec<TransferFields>,
    pub stage: String,
}

#[skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OptionFields {
    pub effect: String,
    pub command: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TransferFields {
    pub from_node: i32,
    pub directory: String,
    pub files: Vec<String>,
    pub into: String,
}

impl Report {
    pub fn of(report: &TriageReport) -> Self {
        Report {
            verdict: VerdictLine {
                safety: report.safety.to_string(),
                nodes: report.nodes.clone(),
                listed_nodes: report.listed_nodes.clone(),
                copies: report.copies.iter().map(json::path).collect(),
                not_examined: report.unexamined.iter().map(ToString::to_string).collect(),
            },
            consequences: report.consequences.iter().map(consequence).collect(),
            steps: report.steps.iter().zip(1..).map(step).collect(),
        }
    }

    /// Whether there is more to do than to start the nodes.
    pub fn has_a_plan(&self) -> bool {
        self.steps.iter().any(|step| step.action != "start" || step.stage == "start-late")
    }
}

fn consequence(it: &Consequence) -> ConsequenceLine {
    ConsequenceLine {
        kind: it.kind.to_string(),
        group: it.group.clone(),
        topic: it.topic.clone(),
        partition: it.partition,
        first_offset: it.offsets.as_ref().map(|offsets| *offsets.start()),
        last_offset: it.offsets.as_ref().map(|offsets| *offsets.end()),
        message: flag_names::of(&it.message).into(),
    }
}

fn step((step, number): (&PlanStep, usize)) -> StepLine {
    let options = step.options.iter().map(|it| OptionFields {
        effect: flag_names::of(&it.effect).into(),
        command: it.command.clone(),
    });
    let transfers = step.transfers.iter().map(|it| TransferFields {
        from_node: it.from,
        directory: it.directory.clone(),
        files: it.files.clone(),
        into: json::path(&it.into),
    });
    StepLine {
        number,
        action: step.action.to_string(),
        nodes: step.nodes.clone(),
        command: step.command.clone(),
        reason: step.reason.clone(),
        options: options.collect(),
        transfers: transfers.collect(),
        stage: step.stage.to_string(),
    }
}
