use std::fmt;

use crate::base::Crc;

/// One of several parts into which partitions are split, so that separate runs can share the work.
///
/// A partition's shard depends on its topic and number alone, and never changes between releases.
/// All its replicas therefore fall into the same one.
///
/// ```
/// use kfsck::Shard;
///
/// let shards = (1..=4).filter_map(|number| Shard::new(number, 4));
/// assert_eq!(shards.filter(|shard| shard.holds("orders", 7)).count(), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// Shard `number` of `count`, counted from 1. `None` if there is no such shard.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        (1..=count).contains(&number).then_some(Shard { number, count })
    }

    /// Whether this is the shard that also covers what belongs to no partition.
    pub fn is_first(self) -> bool {
        self.number == 1
    }

    /// Whether a partition falls into this shard.
    pub fn holds(self, topic: &str, partition: i32) -> bool {
        // Adding the number deals a topic's partitions out in turn, so one large topic splits evenly.
        let hash = i64::from(Crc::Castagnoli.of(topic.as_bytes())) + i64::from(partition);
        hash.rem_euclid(self.count.into()) + 1 == i64::from(self.number)
    }
}

/// As `2/8`.
impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_assignment_is_fixed() {
        // The CRC-32C of "123456789" is the standard's check value, 3808858755.
        assert!(Shard::new(756, 1000).unwrap().holds("123456789", 0));
        assert!(Shard::new(1, 1000).unwrap().holds("123456789", 245));
    }
}
