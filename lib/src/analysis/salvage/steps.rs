//! How to put a copy in place. No step deletes anything, and a start is advised only if it is safe.

use std::path::Path;

use super::SalvagePlan;
use super::item::{SalvageItem, SalvageKind, StepAction};
use super::outlook::Outlook;
use super::subject::SourceShape;
use crate::engine::finding::{Move, quoted_path, words};
use crate::io::{is_url, named, or_current, unlinked, unused_beside};

const FROM_A_BUCKET: &str = "The copy holds plain partitions, under their old topic ids and leader epochs. \
    Do not put it in the place of a replica of the tiered topic, which may have later records. \
    `Salvage::for_cluster` fits them to another topic.";
const FROM_A_URL: &str = "The copy stands for what is under the URL. With the broker stopped, put it \
    where that would have been restored, and start only if `kfsck forecast` finds no error.";

pub(super) struct Steps<'a> {
    pub(super) plan: &'a SalvagePlan,
    list: Vec<SalvageItem>,
}

pub(super) fn to_put_in_place(
    plan: &SalvagePlan,
    outlook: &Outlook,
    unkept_owner: Option<(u32, u32)>,
) -> Vec<SalvageItem> {
    let mut steps = Steps { plan, list: Vec::new() };
    if let Some(is_running) = plan.target_is_running {
        super::target_steps::add(&mut steps, is_running);
        return steps.list;
    }
    if plan.is_from_a_bucket {
        steps.say(StepAction::Decide, FROM_A_BUCKET.into());
        return steps.list;
    }
    if is_url(&plan.root.source) {
        steps.say(StepAction::Decide, FROM_A_URL.into());
        return steps.list;
    }
    steps.say(StepAction::Stop, "Keep the broker stopped.".into());
    if let Some((user, group)) = unkept_owner {
        let command = format!("sudo chown -R {user}:{group} {}", quoted_path(&plan.output));
        steps.run("Give the copy its owner", command, "");
    }
    let replaced = unused_beside(&plan.output, "replaced");
    steps.exchange(&replaced);
    for (path, why) in &outlook.to_move_aside {
        let name = words::file_name(path);
        let command = Move { path: path.clone(), into: replaced.clone() }.command();
        if outlook.is_safe {
            steps.run(&format!("Move {name} aside, since {why}"), command, "");
        } else {
            let message = format!(
                "{name} has to go, since {why}. The findings above are those of a start without it, \
                 so mend them first, and only then run `{command}`"
            );
            steps.say(StepAction::Decide, message);
        }
    }
    steps.start(outlook);
    steps.list
}

/// Moves each entry of `patch` into `log_dir`, and what it replaces into `replaced`.
pub(crate) fn apply_patch(patch: &Path, log_dir: &Path, replaced: &Path) -> String {
    let [patch, log_dir, replaced] = [patch, or_current(log_dir), replaced].map(quoted_path);
    format!(
        "test -d {patch} && mkdir -p {replaced} && ls {patch} | (while read -r name; do \
         test ! -e {log_dir}/\"$name\" || mv {log_dir}/\"$name\" {replaced}/ && \
         mv {patch}/\"$name\" {log_dir}/ || exit; done)"
    )
}

impl Steps<'_> {
    fn exchange(&mut self, replaced: &Path) {
        const EXCHANGE: &str = "Exchange the directories";
        let plan = self.plan;
        let copy = quoted_path(&plan.output);
        match (plan.shape, &plan.partitions[..]) {
            (SourceShape::LogDir, _) => {
                let root = unlinked(&plan.root.source);
                let (old, aside) =
                    (quoted_path(&root), quoted_path(&unused_beside(&root, "replaced")));
                let note = ". If the old one is a mount point, name the copy in log.dirs instead.";
                self.run(EXCHANGE, format!("mv {old} {aside} && mv {copy} {old}"), note);
            }
            (SourceShape::Patch, _) => {
                self.run(EXCHANGE, apply_patch(&plan.output, &plan.root.source, replaced), "");
            }
            (SourceShape::Segment, [only]) => {
                let message = format!(
                    "Move the old segment and its indexes out of {}, and the files of {copy} into it. \
                     Only a salvage of the whole partition also renews its epochs and producer state.",
                    quoted_path(or_current(&only.folder.source)),
                );
                self.say(StepAction::Decide, message);
            }
            (shape, partitions) => {
                let replaced = quoted_path(replaced);
                let purpose = "Make room for the old files outside the log dir";
                self.run(purpose, format!("mkdir {replaced}"), "");
                for partition in partitions {
                    let old = quoted_path(&named(&partition.folder.source));
                    let new = match shape {
                        SourceShape::Partition => copy.clone(),
                        _ => quoted_path(&plan.output.join(&partition.folder.name)),
                    };
                    self.run(EXCHANGE, format!("mv {old} {replaced}/ && mv {new} {old}"), "");
                }
            }
        }
    }

    fn start(&mut self, outlook: &Outlook) {
        let (action, message) = if !outlook.is_safe {
            let message = "Do not start the broker yet. Mend what is reported above, until `kfsck \
                forecast` on its log dirs finds no error.";
            (StepAction::Decide, message)
        } else if !outlook.is_known {
            let message = "Run `kfsck forecast` on the broker's log dirs, and start it only if that \
                finds no error.";
            (StepAction::Decide, message)
        } else if outlook.lacks_metadata {
            let message = "No metadata log was at hand to say that the node keeps these partitions. Run \
                `kfsck forecast` on all its log dirs, and start it only if that finds no error.";
            (StepAction::Decide, message)
        } else {
            let message = "Start the broker, once every other damaged node is repaired too. Keep the \
                old files until it has served this data for a while.";
            (StepAction::Start, message)
        };
        self.say(action, message.into());
    }

    pub(super) fn run(&mut self, purpose: &str, command: String, note: &str) {
        let message = format!("{purpose}: `{command}`{note}");
        self.say(StepAction::Run, message).command = Some(command);
    }

    pub(super) fn say(&mut self, action: StepAction, message: String) -> &mut SalvageItem {
        let mut step = SalvageItem::new(SalvageKind::Step, &self.plan.output, message);
        step.place(&self.plan.root.source, None);
        step.action = Some(action);
        self.list.push(step);
        self.list.last_mut().expect("a step was just added")
    }
}
