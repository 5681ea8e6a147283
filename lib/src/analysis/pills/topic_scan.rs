//! One topic, with all that is needed to judge its records.

use super::examine::Examiner;
use super::output::TopicShape;
use super::profile::Profile;
use super::rule::Rule;
use super::settings::Pills;
use super::topics::ListedTopic;
use crate::base::Offset;
use crate::io::KafkaFile;

pub(super) struct TopicScan<'a> {
    pub(super) topic: ListedTopic<'a>,
    pub(super) profile: Profile,
    pub(super) settings: &'a Pills,
}

impl TopicScan<'_> {
    pub(super) fn examiner<'s>(&'s self, file: &'s KafkaFile, floor: Offset) -> Examiner<'s> {
        Examiner { profile: &self.profile, topic: self.topic.name, file, floor }
    }

    /// What was assumed, unless there are no records to assume anything of.
    pub(super) fn shape(&self) -> Option<TopicShape> {
        let profile = &self.profile;
        let describe = |rule: &Rule| match rule.successor {
            _ if rule.is_given => format!("{}, as given", rule.name()),
            Some((_, later)) => format!("{}, then {later}", rule.name()),
            None => rule.name(),
        };
        let replica = self.topic.first_copy()?;
        (profile.sampled > 0).then(|| TopicShape {
            topic: self.topic.name.map(str::to_owned),
            path: replica.path.clone(),
            key: if profile.has_keys { describe(&profile.key) } else { "null".to_owned() },
            value: describe(&profile.value),
            key_format: profile.key.format(),
            value_format: profile.value.format(),
            sampled: profile.sampled as u64,
        })
    }
}
