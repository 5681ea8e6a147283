//! Which log dirs a `server.properties` belongs to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::opened::Inventory;
use super::server_config::ServerConfig;
use crate::base::Error;
use crate::io::store::{DiskStore, Store};

/// A node's `server.properties`, and how the log dirs that it names match those at hand.
#[derive(Debug)]
pub(crate) struct NodeConfig {
    pub(crate) file: ServerConfig,
    /// The log dirs that it names and that are missing or empty, if its other ones are on this machine.
    pub(crate) absent: Vec<PathBuf>,
    /// How many of its log dirs are neither absent nor among the paths.
    pub(crate) not_given: usize,
    /// Which of the inventory's log dirs must hold the metadata log, if that is known.
    pub(crate) metadata_dir: Option<PathBuf>,
}

impl Inventory {
    /// Tells the analyses the settings of some nodes, one file for each.
    ///
    /// A file belongs to the log dirs that it names. Copies that lie elsewhere are matched by node id, or
    /// taken as they are if there is one file and one node. It fails for a file that matches no log dir.
    pub fn configure(
        &mut self,
        configs: impl IntoIterator<Item = ServerConfig>,
    ) -> Result<(), Error> {
        let configs = Vec::from_iter(configs);
        let ids = Vec::from_iter(self.log_dirs.iter().map(|dir| dir.meta_properties()?.node_id()));
        let is_one_node = ids.iter().flatten().all(|id| Some(id) == ids.iter().flatten().next());
        let is_the_only_one = configs.len() == 1 && is_one_node;
        let places = Vec::from_iter(self.log_dirs.iter().map(|dir| resolved(dir.path())));
        for file in configs {
            let named = Vec::from_iter(file.log_dirs().iter().map(|dir| resolved(dir)));
            let mut own =
                Vec::from_iter((0..places.len()).filter(|&at| named.contains(&places[at])));
            let is_in_place = !own.is_empty();
            if !is_in_place {
                let has_its_id = |at: usize| ids[at].is_some() && ids[at] == file.node_id();
                own.extend((0..places.len()).filter(|&at| is_the_only_one || has_its_id(at)));
            }
            if own.is_empty() {
                let reason = "none of its log dirs is among the paths, nor any with its node id";
                return Err(Error::bad_config(&file.path, reason));
            }
            if let Some(other) = own.iter().find_map(|&at| self.log_dirs[at].config.as_ref()) {
                let reason =
                    format!("it describes the same log dir as {}", other.file.path.display());
                return Err(Error::bad_config(&file.path, reason));
            }
            let (mut absent, present) = (file.log_dirs(), file.present_log_dirs());
            absent.retain(|dir| is_in_place && !present.contains(dir));
            let holder = match own[..] {
                [only] if named.len() == 1 => Some(only),
                _ => file
                    .metadata_dir()
                    .and_then(|dir| places.iter().position(|it| *it == resolved(&dir))),
            };
            let config = Arc::new(NodeConfig {
                not_given: named.len().saturating_sub(own.len() + absent.len()),
                metadata_dir: holder.map(|at| self.log_dirs[at].path.clone()),
                absent,
                file,
            });
            for at in own {
                self.log_dirs[at].config = Some(Arc::clone(&config));
            }
        }
        Ok(())
    }
}

fn resolved(path: &Path) -> PathBuf {
    DiskStore::default().resolve(path).unwrap_or_else(|_| path.to_owned())
}
