//! Every record type up to Kafka 4.4. Fields are in wire order, with tagged ones where Kafka's JSON
//! puts them.
//!
//! `testdata/kafka/generate_record_samples.py` has Kafka write each type and version for the tests.

pub(super) mod cluster_metadata;
pub(super) mod consumer_offsets;
pub(super) mod control;
pub(super) mod remote_log_metadata;
pub(super) mod share_group_state;
pub(super) mod transaction_state;
