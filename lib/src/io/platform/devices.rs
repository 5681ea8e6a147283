//! Which block devices lie under a directory.

use std::path::Path;

/// Whether a write into `directory` can change `image`, which is a device or a file that is mounted.
#[cfg(target_os = "linux")]
pub(crate) fn lies_on(directory: &Path, image: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let node = |device| {
        let (major, minor) = (rustix::fs::major(device), rustix::fs::minor(device));
        std::fs::canonicalize(format!("/sys/dev/block/{major}:{minor}")).ok()
    };
    let (Ok(directory), Ok(metadata)) = (directory.metadata(), image.metadata()) else {
        return false;
    };
    let device = metadata.file_type().is_block_device().then(|| metadata.rdev());
    let image_node = device.and_then(node);
    let mut layers = Vec::from_iter(node(directory.dev()));
    while let Some(layer) = layers.pop() {
        let backing_file =
            std::fs::read_to_string(layer.join("loop/backing_file")).unwrap_or_default();
        let backing_file = super::reading::identity(Path::new(backing_file.trim_end_matches('\n')));
        if Some(&layer) == image_node.as_ref() || backing_file == super::reading::identity(image) {
            return true;
        }
        // A partition lies on its disk, and a volume or an array on its members.
        if layer.join("partition").exists() {
            layers.extend(layer.parent().map(Path::to_owned));
        }
        let members = std::fs::read_dir(layer.join("slaves")).into_iter().flatten().flatten();
        layers.extend(members.filter_map(|member| member.path().canonicalize().ok()));
    }
    device == Some(directory.dev())
}

#[cfg(all(unix, not(target_os = "linux")))]
pub(crate) fn lies_on(directory: &Path, image: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let both = directory.metadata().ok().zip(image.metadata().ok());
    both.is_some_and(|(directory, image)| !image.is_file() && directory.dev() == image.rdev())
}

#[cfg(not(unix))]
pub(crate) fn lies_on(_directory: &Path, _image: &Path) -> bool {
    false
}

/// Whether `metadata` is that of a disk or a partition.
pub(crate) fn is_block_device(metadata: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::FileTypeExt::is_block_device(&metadata.file_type());
    #[cfg(not(unix))]
    return (metadata, false).1;
}
