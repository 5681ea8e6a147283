use std::path::Path;

use FaultKind::*;

use super::*;
use crate::{Decompressor, Entry, ErrorKind, Inventory, Scan};

const INT: &str = r#""int""#;
const STRING: &str = r#""string""#;

fn plain(subject: &str, id: i32, text: &str) -> Row {
    row(subject, id, text, json!({}))
}

fn event(key_type: &str, value: Value) -> Row {
    (json!({ "keytype": key_type, "magic": 0 }).to_string(), Some(value.to_string()))
}

/// The verdict on the int 1 under this id.
fn verdict(registry: &SchemaRegistry, id: i32) -> Option<FaultKind> {
    kind(judge(registry, &framed(id, &[2])))
}

fn replayed(rows: &[Row], id: i32) -> Option<FaultKind> {
    verdict(&SchemaRegistry::from_records(rows), id)
}

#[test]
fn a_schema_is_deleted_when_no_subject_has_it() {
    let (a, b) = (plain("a", 1, INT), plain("b", 1, INT));
    let soft = row("a", 1, INT, json!({ "deleted": true }));
    let hard = (schema_key("a", 1), None);
    let subject = event("DELETE_SUBJECT", json!({ "subject": "a", "version": 1 }));
    let noise = event("CONFIG", json!({ "compatibilityLevel": "NONE" }));
    assert_eq!(replayed(&[a.clone(), noise, ("junk".to_owned(), None)], 1), None);
    for deletion in [soft, hard.clone(), subject] {
        assert_eq!(replayed(&[a.clone(), deletion.clone()], 1), Some(DeletedSchema));
        assert_eq!(replayed(&[a.clone(), b.clone(), deletion.clone()], 1), None);
        assert_eq!(replayed(&[a.clone(), deletion, a.clone()], 1), None);
    }

    let reused = SchemaRegistry::from_records(&[a, hard, plain("a", 2, STRING)]);
    assert_eq!(
        (verdict(&reused, 1), verdict(&reused, 3)),
        (Some(DeletedSchema), Some(UnknownSchemaId))
    );
    assert_eq!(decode(&reused, &framed(1, &[2])), "1");
}

#[test]
fn clearing_a_subject_makes_soft_deletes_final() {
    let soft = row("a", 1, INT, json!({ "deleted": true }));
    let reason = |rows: &[Row]| {
        judge(&SchemaRegistry::from_records(rows), &framed(1, &[2])).unwrap_err().to_string()
    };
    assert_eq!(reason(std::slice::from_ref(&soft)), "schema 1 was soft-deleted");
    assert!(
        reason(&[soft, event("CLEAR_SUBJECT", json!({ "subject": "a" }))]).contains("for good")
    );
}

#[test]
fn contexts_number_their_own_schemas_and_references() {
    let named = |field_type| {
        json!({ "type": "record", "name": "N", "fields": [{ "name": "n", "type": field_type }] })
            .to_string()
    };
    let refers = json!({ "references": [{ "name": "N", "subject": "n", "version": 1 }] });
    let registry = SchemaRegistry::from_records(&[
        plain("n", 1, &named("string")),
        plain(":.eu:n", 1, &named("int")),
        row(":.eu:user", 2, r#""N""#, refers),
    ]);
    assert_eq!(decode(&registry, &framed(1, &[2, b'x'])), r#"{"n":"x"}"#);
    assert_eq!(decode(&registry, &framed(2, &[2])), r#"{"n":1}"#);
    assert!(registry.reused_ids().is_empty());
}

#[test]
fn an_id_is_that_of_the_subject_then_of_the_default_context_and_never_a_guess() {
    let symbol = |name: &str| json!({ "type": "enum", "name": "E", "symbols": [name] }).to_string();
    let chosen = |subjects: &[&str], is_key| {
        let rows = Vec::from_iter(subjects.iter().map(|it| plain(it, 1, &symbol(it))));
        let (bytes, mut out) = (framed(1, &[0]), Vec::new());
        let payload = Payload::new(&bytes).in_topic("t");
        let payload = if is_key { payload.into_key() } else { payload };
        let verdict = SchemaRegistry::from_records(&rows).decode(payload, &mut out);
        verdict.map(|()| String::from_utf8(out).unwrap().replace('"', "")).map_err(|it| it.kind())
    };
    let all = [":.a:other", "other", ":.b:t-value", "t-value"];
    assert_eq!(chosen(&all, false).unwrap(), "t-value");
    assert_eq!(chosen(&all[..3], false).unwrap(), ":.b:t-value");
    assert_eq!(chosen(&all[..3], true).unwrap(), "other");
    assert_eq!(chosen(&all[..1], false).unwrap(), ":.a:other");
    assert_eq!(chosen(&[":.a:t-value", ":.b:t-value"], false), Err(NotChecked));
    assert_eq!(chosen(&["one", "other"], false), Err(NotChecked));
}

#[test]
fn unusable_schemas_are_not_checked() {
    let needs =
        |subject| json!({ "references": [{ "name": "x", "subject": subject, "version": 1 }] });
    for unusable in [
        plain("a", 1, "{"),
        row("a", 1, INT, needs("absent")),
        row("a", 1, INT, json!({ "schemaType": "XML" })),
        row(
            "a",
            1,
            INT,
            json!({ "ruleSet": { "encodingRules": [{ "type": "ENCRYPT_PAYLOAD" }] } }),
        ),
        row("a", 1, r#""x""#, needs("a")),
        (schema_key("a", 1), Some("no JSON".to_owned())),
    ] {
        assert_eq!(replayed(std::slice::from_ref(&unusable), 1), Some(NotChecked), "{unusable:?}");
    }
}

#[test]
fn a_header_names_the_schema_by_id_or_guid() {
    let proto = "message A {} message B { required int32 n = 1; }";
    let stored = json!({ "schemaType": "PROTOBUF", "md5": "BwcHBwcHBwcHBwcHBwcHBw==" });
    let registry = SchemaRegistry::from_records(&[plain("a", 1, INT), row("b", 2, proto, stored)]);
    let check = |header: &[u8], body| {
        let payload = Payload::new(body).with_header(Some(header));
        kind(Shape::new(Format::Registered(None)).judge(&payload, &registry))
    };
    let guid = |guid: u128, indexes: &[u8]| [&[1], &guid.to_be_bytes()[..], indexes].concat();
    let (md5_of_int, sevens) =
        (0xef524ea1_b91e7317_3d938ade_36c1db32, u128::from_be_bytes([7; 16]));
    assert_eq!(check(&framed(1, &[]), &[2]), None);
    assert_eq!(check(&guid(md5_of_int, &[]), &[2]), None);
    assert_eq!(check(&guid(sevens, &[]), &[]), None);
    assert_eq!(check(&guid(sevens, &[2, 2]), &[0x08, 1]), None);
    assert_eq!(check(&guid(sevens, &[2, 2]), &[]), Some(Undecodable));
    assert_eq!(check(&guid(5, &[]), &[2]), Some(UnknownSchemaId));
    assert_eq!(check(&[1, 2, 3], &[2]), Some(WrongMagic));
    assert_eq!(kind(judge(&registry, &guid(md5_of_int, &[2]))), None);
    assert_eq!(kind(judge(&registry, &guid(5, &[2]))), Some(WrongMagic));

    let underived = SchemaRegistry::from_records(&[row("a", 1, INT, json!({ "metadata": {} }))]);
    let header = guid(md5_of_int, &[]);
    let payload = Payload::new(&[2]).with_header(Some(&header));
    assert_eq!(kind(underived.decode(payload, &mut Vec::new())), Some(NotChecked));
}

fn push_varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = (value << 1 ^ value >> 63) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

/// A v2 batch of one record.
fn batch(offset: usize, (key, value): &Row, headers: &[(&str, &[u8])]) -> Vec<u8> {
    let push_sized = |out: &mut Vec<u8>, bytes: Option<&[u8]>| {
        push_varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
        out.extend(bytes.unwrap_or_default());
    };
    let mut record = vec![0; 3];
    push_sized(&mut record, Some(key.as_bytes()));
    push_sized(&mut record, value.as_deref().map(str::as_bytes));
    push_varint(&mut record, headers.len() as i64);
    for (key, value) in headers {
        push_sized(&mut record, Some(key.as_bytes()));
        push_sized(&mut record, Some(value));
    }
    // Attributes, last offset delta and times; no producer; the count.
    let mut checked = [&[0; 22][..], &[0xff; 14], &1i32.to_be_bytes()].concat();
    push_sized(&mut checked, Some(&record));
    let (len, checksum) = (checked.len() as i32 + 9, crate::base::Crc::Castagnoli.of(&checked));
    let head = [&(offset as i64).to_be_bytes()[..], &len.to_be_bytes(), &[0, 0, 0, 0, 2]];
    [&head.concat()[..], &checksum.to_be_bytes(), &checked].concat()
}

/// Writes a partition directory, with the batch at the offset `damaged` spoiled.
fn write(directory: &Path, rows: &[Row], damaged: Option<usize>) {
    let batches = rows.iter().enumerate().flat_map(|(offset, row)| {
        let mut bytes = batch(offset, row, &[]);
        if damaged == Some(offset) {
            bytes[70..80].fill(b'?');
        }
        bytes
    });
    std::fs::create_dir_all(directory).unwrap();
    std::fs::write(directory.join("00000000000000000000.log"), batches.collect::<Vec<_>>())
        .unwrap();
}

#[test]
fn the_last_header_for_the_part_counts() {
    let headers =
        [("__value_schema_id", &b"old"[..]), ("__value_schema_id", b"new"), ("trace", b"x")];
    let bytes = batch(0, &("k".to_owned(), Some("v".to_owned())), &headers);
    let Some(Entry::Batch(batch)) = Scan::new(&bytes).next() else { panic!("the batch is sound") };
    let mut decompressor = Decompressor::new();
    let record = batch.records(&mut decompressor).unwrap().next().unwrap().unwrap();
    assert_eq!(Payload::value_of(&record).unwrap().schema_id_header(), Some(&b"new"[..]));
    assert_eq!(Payload::key_of(&record).unwrap().schema_id_header(), None);
}

#[test]
fn replicas_make_up_for_each_other() {
    let root = tempfile::tempdir().unwrap();
    let deleted = row("a", 1, INT, json!({ "deleted": true }));
    let rows = [plain("a", 1, INT), plain("b", 2, INT), plain("c", 3, INT), deleted];
    let verdicts = || {
        let registry = SchemaRegistry::find(&Inventory::open([root.path()]).unwrap());
        (registry.is_complete(), [1, 2, 3, 4].map(|id| verdict(&registry, id)))
    };
    write(&root.path().join("b2/_schemas-0"), &rows, Some(1));
    assert_eq!(
        verdicts(),
        (false, [Some(DeletedSchema), Some(NotChecked), None, Some(NotChecked)])
    );
    write(&root.path().join("b1/_schemas-0"), &rows[..2], None);
    assert_eq!(verdicts(), (false, [Some(DeletedSchema), None, None, Some(NotChecked)]));
    write(&root.path().join("b3/_schemas-0"), &rows, None);
    assert_eq!(verdicts(), (true, [Some(DeletedSchema), None, None, Some(UnknownSchemaId)]));
}

#[test]
fn the_topic_is_read_as_a_check_sees_it() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join("_schemas-0").join(name);
    let verdicts = || {
        let registry = SchemaRegistry::find(&Inventory::open([root.path()]).unwrap());
        [2, 3, 4].map(|id| verdict(&registry, id))
    };
    write(&path(""), &[plain("a", 1, INT)], None);
    std::fs::write(root.path().join("replication-offset-checkpoint"), "0\n0\n").unwrap();
    let (swap, last) = (path("00000000000000000001.log.swap"), path("00000000000000000002.log"));
    std::fs::write(&swap, batch(1, &plain("b", 2, INT), &[])).unwrap();
    // A crash has cut a write short that nobody was told of.
    let torn = batch(3, &plain("d", 4, INT), &[]);
    std::fs::write(last, [&batch(2, &plain("c", 3, INT), &[]), &torn[..70]].concat()).unwrap();
    assert_eq!(verdicts(), [None, None, Some(UnknownSchemaId)]);

    std::fs::remove_file(swap).unwrap();
    std::fs::write(path("00000000000000000001.index"), []).unwrap();
    assert_eq!(verdicts(), [Some(NotChecked), None, Some(NotChecked)]);
}

#[test]
fn the_topic_is_found_as_context_or_named_under_any_name() {
    let root = tempfile::tempdir().unwrap();
    let open = |name| Inventory::open([root.path().join(name)]).unwrap();
    write(&root.path().join("orders-0"), &[("k".to_owned(), Some("v".to_owned()))], None);
    write(&root.path().join("mirror.registry-0"), &[plain("a", 1, INT), plain("b", 2, INT)], None);
    assert!(SchemaRegistry::find(&open("")).is_empty());
    assert_eq!(SchemaRegistry::from_inventory(&open("mirror.registry-0")).unwrap().len(), 2);
    let error = SchemaRegistry::from_inventory(&open("orders-0")).unwrap_err();
    assert_eq!(
        (error.kind(), error.path()),
        (ErrorKind::BadSchema, &*root.path().join("orders-0"))
    );

    write(&root.path().join("_schemas-0"), &[plain("a", 1, INT)], None);
    std::fs::write(root.path().join("replication-offset-checkpoint"), "0\n0\n").unwrap();
    let mut inventory = open("");
    inventory.select(|partition| partition.topic() == Some("orders"));
    assert_eq!(SchemaRegistry::find(&inventory).len(), 1);
    assert_eq!(SchemaRegistry::find(&open("orders-0")).len(), 1);
}

#[test]
fn threads_share_a_registry_and_a_schema() {
    let registry = SchemaRegistry::from_records(&[plain("a", 1, INT)]);
    let consumer = schema_file(&[("long.avsc", r#""long""#)]).unwrap();
    let check = || registry.check_for(&consumer, Payload::new(&framed(1, &[2])));
    let verdicts = std::thread::scope(|scope| {
        [scope.spawn(check), scope.spawn(check)].map(|thread| thread.join().unwrap())
    });
    assert_eq!(verdicts, [Ok(()), Ok(())]);
}
