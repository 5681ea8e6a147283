//! The manifest, the chunks and the indexes of an upload, with edits. The list of chunk sizes is
//! also taken as any bytes under sound compression.

#![no_main]

use std::ops::ControlFlow::Continue;
use std::path::PathBuf;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use kfsck::{Check, Query};
use kfsck_fuzz::{Edit, one_thread, options};
use kfsck_testdata::{Log, LogDir, Plugin};

struct Scene {
    dir: LogDir,
    objects: Vec<PathBuf>,
    /// That of a compressed upload, and what it holds.
    manifest: (PathBuf, serde_json::Value),
}

static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let dir =
        LogDir::stopped(&Log::default().fill(6).roll().elect(1).fill(6).roll().fill(6).roll());
    let upload =
        |plugin: Plugin, offsets| plugin.upload(&dir.path("t-0"), offsets, &dir.path("bucket"));
    let compressed = Plugin::AivenZstd(2048);
    let uploads = [
        upload(compressed, 0..=59),
        upload(Plugin::Aiven, 60..=119),
        upload(compressed, 120..=179),
    ];
    let path = uploads[0].object("rsm-manifest");
    let manifest = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    Scene {
        objects: uploads.iter().flat_map(|it| it.objects()).collect(),
        manifest: (path, manifest),
        dir,
    }
});

libfuzzer_sys::fuzz_target!(|input: (Vec<Edit<'_>>, Option<&[u8]>)| {
    let ((edits, list), (path, sound)) = (input, &SCENE.manifest);
    let mut manifest = sound.clone();
    if let Some(list) = list {
        let list = zstd::bulk::compress(list, 1).unwrap();
        manifest["chunkIndex"]["transformedChunks"] = BASE64_STANDARD.encode(list).into();
    }
    std::fs::write(path, manifest.to_string()).unwrap();
    let _undo = kfsck_fuzz::apply(&edits, &SCENE.objects);

    let inventory = options().open([SCENE.dir.path("bucket")]).unwrap();
    let checked = Check::new().resources(one_thread()).run(&inventory, |_| Continue(()));
    let read =
        Query::new().resources(one_thread()).run(&inventory, |(): &mut (), _| {}, |_| Continue(()));
    // What stops a reader is never passed over by a check.
    assert!(read.errors() == 0 || checked.errors() + checked.warnings() > 0);
});
