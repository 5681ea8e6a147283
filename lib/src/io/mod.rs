//! From paths to the entries of a segment. Everything that is read comes through here.

// Lowest first. A module imports only from those before it.
pub(crate) mod platform;
pub(crate) mod store;
#[cfg(feature = "analysis")]
pub(crate) mod lone_file;
pub(crate) mod scan;
#[cfg(feature = "analysis")]
pub(crate) mod tier;
pub(crate) mod inventory;

#[cfg(feature = "analysis")]
pub(crate) use self::inventory::configure::NodeConfig;
pub(crate) use self::inventory::file::{Absence, KafkaFile};
#[cfg(feature = "analysis")]
pub(crate) use self::inventory::image::DiskImage;
pub(crate) use self::inventory::listing::{Listing, Scope};
pub(crate) use self::inventory::log_dir::LogDir;
pub(crate) use self::inventory::opened::Inventory;
pub(crate) use self::inventory::options::InventoryOptions;
pub(crate) use self::inventory::partition::Partition;
pub(crate) use self::inventory::segment::Segment;
#[cfg(feature = "analysis")]
pub(crate) use self::inventory::server_config::{RETENTION_TIMES, ServerConfig};
pub(crate) use self::inventory::shard::Shard;
pub(crate) use self::inventory::side_files::SideFiles;
pub(crate) use self::platform::or_current;
#[cfg(feature = "analysis")]
pub(crate) use self::platform::places::{beside, named, parent_of, unlinked, unused_beside};
pub(crate) use self::scan::MAX_LOOKAHEAD_BYTES;
pub(crate) use self::scan::buffer::Buffer;
pub(crate) use self::scan::entry::{
    Damage, DamageCause, DamageFacts, Entry, EntrySpan, Unreadable, UnreadableCause,
};
pub(crate) use self::scan::evidence::{RunEvidence, RunJudge, batches_in};
pub(crate) use self::scan::reader::Scan;
pub(crate) use self::scan::scanner::{Place, Scanner};
pub(crate) use self::scan::sound::SoundBatches;
pub(crate) use self::scan::window::Window;
pub(crate) use self::store::{DiskStore, FileNode, ReadAt, SECTOR, Store, TempSpace, is_url};
