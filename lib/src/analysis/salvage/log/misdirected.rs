//! Leaves out the batches beside damage that another copy shows to be from elsewhere.

use super::donors::Donor;
use super::local::LocalLog;
use super::{fringes, islands};
use crate::analysis::salvage::folder::Folder;
use crate::base::{Error, OffsetSet};

const WHY: &str = "batches that another copy shows to be from elsewhere";

pub(super) fn leave_out(own: &mut LocalLog<'_>, folder: &mut Folder) -> Result<(), Error> {
    own.leave_out(&in_islands(own, folder)?, WHY)?;
    own.leave_out(&in_fringes(own)?, WHY)
}

fn in_islands(own: &LocalLog<'_>, folder: &mut Folder) -> Result<OffsetSet, Error> {
    let islands = islands::all_in(&own.pieces, &own.discards);
    let mut donors = if islands.is_empty() { Vec::new() } else { Donor::all_for(own) };
    let mut misdirected = Vec::new();
    for island in islands {
        let mut answers = donors.iter_mut().map(|it| it.confirms(&island));
        match answers.find_map(Result::transpose).transpose()? {
            Some(false) => misdirected.push(island.offsets(&own.pieces)),
            None if island.is_doubtful(&own.pieces) => {
                folder.items.push(island.caution(&own.pieces))
            }
            _ => {}
        }
    }
    Ok(misdirected.into_iter().collect())
}

fn in_fringes(own: &LocalLog<'_>) -> Result<OffsetSet, Error> {
    let has_seams = own.discards.iter().any(|discard| discard.may_be_a_seam());
    let mut donors = if has_seams { Donor::all_for(own) } else { Vec::new() };
    let fringes = if donors.is_empty() { Vec::new() } else { fringes::all_in(own)? };
    let mut misdirected = Vec::new();
    for fringe in fringes {
        let mut answers = donors.iter_mut().map(|it| it.contradicts(&fringe));
        misdirected.extend(answers.find_map(Result::transpose).transpose()?);
    }
    Ok(misdirected.into_iter().collect())
}
