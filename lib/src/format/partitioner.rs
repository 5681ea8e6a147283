//! How producers choose the partition of a key: its hash, modulo the number of partitions.

use crate::base::Crc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partitioner {
    /// The default of Kafka's own producer.
    Murmur2,
    /// The default of librdkafka.
    Crc32,
}

impl Partitioner {
    pub(crate) const ALL: [Partitioner; 2] = [Partitioner::Murmur2, Partitioner::Crc32];

    pub(crate) fn hash(self, key: &[u8]) -> u32 {
        match self {
            Partitioner::Murmur2 => murmur2::murmur2(key, murmur2::KAFKA_SEED) & i32::MAX as u32,
            Partitioner::Crc32 => Crc::Ieee.of(key),
        }
    }
}
