use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kfsck_testdata::Rng;
use tar::{EntryType, Header};

use super::mounts::Mounts;
use super::opened::Archive;
use super::spool::Spool;
use super::stream::{Codec, Stored};
use crate::io::store::disk::DiskStore;
use crate::io::store::temp::TempSpace;
use crate::io::store::{FileNode, Store};

/// Above the size up to which the first pass prefers a file.
const SEGMENT_BYTES: usize = 70 << 10;
const DIRECTORIES: usize = 12;
const SEGMENTS: usize = 4;

#[derive(Default)]
struct Tar(Vec<u8>);

impl Tar {
    fn add(mut self, kind: EntryType, name: &str, link: &str, content: &[u8]) -> Self {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        self.0.extend(header.as_bytes().iter().chain(content));
        self.0.resize(self.0.len().next_multiple_of(512), 0);
        self
    }

    fn file(self, name: &str, content: &[u8]) -> Self {
        self.add(EntryType::Regular, name, "", content)
    }

    fn pax(self, records: &[(&str, &str)]) -> Self {
        let record = |(key, value): &(&str, &str)| {
            format!("{:03} {key}={value}\n", key.len() + value.len() + 6)
        };
        self.add(
            EntryType::XHeader,
            "x",
            "",
            records.iter().map(record).collect::<String>().as_bytes(),
        )
    }

    fn end(self) -> Vec<u8> {
        [self.0, vec![0; 1024]].concat()
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn open(bytes: &[u8], temp_bytes: usize) -> (Archive, Option<String>) {
    let space = TempSpace { bytes: temp_bytes as u64, ..TempSpace::default() };
    let source = Spool::of_stream(&space, bytes).unwrap().finish().unwrap();
    let stored = Stored {
        source,
        len: bytes.len() as u64,
        codec: Codec::of(bytes),
        limits: Default::default(),
    };
    let (archive, fault) = Archive::read(&stored, &space).unwrap();
    (archive, fault.map(|fault| fault.to_string()))
}

fn read(archive: &Archive, name: impl AsRef<Path>) -> Vec<u8> {
    let FileNode::File { len, .. } = archive.stat(name.as_ref()).unwrap() else {
        panic!("not a file")
    };
    let mut bytes = vec![1; len as usize + 1];
    let read = archive.open(name.as_ref()).unwrap().read_fully(&mut bytes, 0).unwrap();
    bytes.truncate(read);
    bytes
}

fn segment(number: usize) -> (String, Vec<u8>) {
    let name = format!("d/t-{}/{}.log", number / SEGMENTS, number % SEGMENTS);
    (name, Rng::new(number as u64).bytes(SEGMENT_BYTES))
}

/// Reads every segment as an analysis would, with room for three directories in a load.
fn later_passes(order: impl Iterator<Item = usize>) -> u32 {
    let tar = order.map(segment).fold(Tar::default(), |tar, (name, bytes)| tar.file(&name, &bytes));
    let (archive, fault) = open(&gzip(&tar.end()), 4 * 3 * SEGMENTS * SEGMENT_BYTES);
    assert_eq!(fault, None);
    let mut segments: Vec<_> = (0..DIRECTORIES * SEGMENTS).map(segment).collect();
    segments.sort_by_key(|(name, _)| archive.turn_of(Path::new(name).parent().unwrap()));
    for (name, bytes) in segments {
        assert!(read(&archive, &name) == bytes, "{name}");
    }
    archive.refetcher.passes()
}

#[test]
fn directories_that_are_stored_together_take_one_more_pass() {
    assert_eq!(later_passes((0..DIRECTORIES * SEGMENTS).rev()), 1);
}

#[test]
fn scattered_directories_take_a_pass_for_each_load() {
    let count = DIRECTORIES * SEGMENTS;
    assert_eq!(later_passes((0..count).map(|number| number * 13 % count)), 3);
}

#[test]
fn the_start_of_a_member_is_read_without_another_pass() {
    let (name, bytes) = segment(0);
    let (archive, _) = open(&gzip(&Tar::default().file(&name, &bytes).end()), 0);
    let mut start = [0; 61];
    archive.open(Path::new(&name)).unwrap().read_fully(&mut start, 0).unwrap();
    assert_eq!((&start[..], archive.refetcher.passes()), (&bytes[..61], 0));
}

#[test]
fn the_three_sparse_formats_of_pax_give_the_same_file() {
    let size = ("GNU.sparse.size", "9");
    let runs = [("offset", "2"), ("numbytes", "2"), ("offset", "6"), ("numbytes", "1")]
        .map(|(key, value)| (format!("GNU.sparse.{key}"), value));
    let mut first = vec![size];
    first.extend(runs.iter().map(|(key, value)| (key.as_str(), *value)));
    let mut mapped = b"2\n2\n2\n6\n1\n".to_vec();
    mapped.resize(512, 0);
    mapped.extend(b"abc");
    let tar = (Tar::default().pax(&first).file("0.0", b"abc"))
        .pax(&[size, ("GNU.sparse.map", "2,2,6,1"), ("GNU.sparse.name", "0.1")])
        .file("stand-in", b"abc")
        .pax(&[("GNU.sparse.major", "1"), ("GNU.sparse.realsize", "9"), ("path", "1.0")])
        .file("stand-in", &mapped)
        .end();
    for (bytes, temp_bytes) in [(gzip(&tar), 0), (gzip(&tar), 1 << 20), (tar, 0)] {
        let (archive, fault) = open(&bytes, temp_bytes);
        assert_eq!(fault, None);
        for name in ["0.0", "0.1", "1.0"] {
            assert_eq!(read(&archive, name), b"\0\0ab\0\0c\0\0");
            let source = archive.open(Path::new(name)).unwrap();
            assert_eq!([0, 3, 4, 7].map(|position| source.skip_hole(position)), [2, 3, 6, 9]);
        }
    }
}

#[test]
fn a_sparse_map_that_does_not_fit_is_corruption() {
    for map in ["0,2,1,1", "8,3", "0,2", "0,x", "18446744073709551615,3"] {
        let tar = Tar::default().pax(&[("GNU.sparse.size", "9"), ("GNU.sparse.map", map)]);
        let (archive, fault) = open(&tar.file("a", b"abc").file("b", b"next").end(), 0);
        assert!(fault.is_some(), "{map}");
        assert_eq!(read(&archive, "b"), b"next");
    }
}

#[test]
fn names_and_links_mean_what_they_would_after_unpacking() {
    let tar = (Tar::default().add(EntryType::Link, "d/early", "d/a", b""))
        .file("./d/a", b"old")
        .add(EntryType::Link, "d/hard", "./d/a", b"")
        .file("/d/a", b"new")
        .add(EntryType::Directory, "d/", "", b"")
        .add(EntryType::Symlink, "e/soft", "../d", b"")
        .add(EntryType::Symlink, "e/loop", "loop", b"")
        .add(EntryType::Symlink, "e/out", "../../d", b"")
        .pax(&[("SCHILY.xattr.user.note", "two\nlines")])
        .file("../../up", b"up");
    let (archive, fault) = open(&tar.end(), 0);
    assert_eq!(fault, None);
    for (name, content) in
        [("d/a", "new"), ("d/hard", "old"), ("d/early", "new"), ("e/soft/a", "new"), ("up", "up")]
    {
        assert_eq!(read(&archive, name), content.as_bytes(), "{name}");
    }
    assert_eq!(archive.resolve(Path::new("e/soft/a")).unwrap(), PathBuf::from("d/a"));
    assert!(["e/loop", "e/out"].iter().all(|name| archive.stat(Path::new(name)).is_err()));
}

#[test]
fn a_cut_member_ends_where_the_archive_does() {
    let (name, bytes) = segment(0);
    let tar = Tar::default().file(&name, &bytes).end();
    for (cut, temp_bytes) in
        [(tar[..1512].to_vec(), 0), (gzip(&tar[..1512]), 0), (gzip(&tar[..1512]), 1 << 20)]
    {
        let (archive, fault) = open(&cut, temp_bytes);
        assert_eq!(fault.unwrap(), format!("it ends inside {name}"));
        assert_eq!(read(&archive, &name), bytes[..1000]);
    }
}

#[test]
fn only_compression_takes_random_access_away() {
    let tar = Tar::default().file("a", b"a").end();
    let mut mounts = Mounts::new(Arc::new(DiskStore::default()), TempSpace::default());
    for (name, bytes) in [("compressed", gzip(&tar)), ("plain", tar)] {
        let spool = Spool::of_stream(&TempSpace::default(), &bytes[..]).unwrap();
        mounts.mount_stream(Path::new(name), spool).unwrap();
    }
    let paths = ["compressed/a", "plain/a", "on-disk/a"].map(Path::new);
    assert_eq!(paths.map(|path| mounts.has_random_access(path)), [false, true, true]);
}
