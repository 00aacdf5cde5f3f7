//! Ottla's data folder, through the real program: who may open it, and what becomes of damage.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const SERVE: [&str; 3] = ["serve", "--listen", "localhost:0"];

/// Runs the program on a folder, and gives whether it succeeded and all that it printed.
fn ottla(arguments: &[&str], folder: &Path) -> (bool, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_ottla")).args(arguments).arg("--data-dir").arg(folder).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn expect((succeeded, printed): (bool, String), success: bool, part: &str) {
    assert!(succeeded == success && printed.contains(part), "success: {succeeded}\n{printed}");
}

fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => [(path.to_owned(), fs::read(path).unwrap())].into(),
    }
}

/// A stopped broker whose one topic holds a batch for each of `a`, `b` and `c`, and the path of their segment.
fn stopped(stop: impl FnOnce(&mut process::Process)) -> (Broker, Topic, PathBuf) {
    let mut broker = Broker::ottla(&[]);
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for value in ["a", "b", "c"] {
        client.produce(&topic, 0, &Batch::of([value])).unwrap();
    }
    stop(broker.process());
    let segment = format!("topics/{}/0/00000000000000000000.log", topic.id.simple());
    let segment = broker.process().data_dir().join(segment);
    (broker, topic, segment)
}

#[test]
fn a_folder_in_use_is_refused_to_a_second_broker_and_to_a_check() {
    let mut broker = Broker::ottla(&[]);
    expect(ottla(&SERVE, broker.process().data_dir()), false, "is in use");
    expect(ottla(&["check", "--repair"], broker.process().data_dir()), false, "is in use");
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (mut broker, ..) = stopped(process::Process::kill);
    let folder = broker.process().data_dir();
    fs::write(folder.join("format"), "ottla.format=2\n").unwrap();
    let before = contents(folder);
    expect(ottla(&SERVE, folder), false, "A newer Ottla wrote it");
    expect(ottla(&["check", "--repair"], folder), false, "A newer Ottla wrote it");
    assert_eq!(contents(folder), before);
}

#[test]
fn a_check_makes_no_folder() {
    let parent = tempfile::tempdir().unwrap();
    expect(ottla(&["check"], &parent.path().join("typo")), false, "there is no Ottla data folder");
    assert!(!parent.path().join("typo").exists());
}

#[test]
fn a_torn_tail_is_no_damage_and_the_next_start_cuts_it() {
    let (mut broker, topic, segment) = stopped(process::Process::kill);
    fs::write(&segment, [fs::read(&segment).unwrap(), vec![0; 1000]].concat()).unwrap();
    expect(ottla(&["check"], broker.process().data_dir()), true, "ends in an unfinished write");

    broker.process().start_again();
    assert_eq!(broker.client().produce(&topic, 0, &Batch::of(["d"])), Ok(3));
    assert_eq!(broker.client().read_values(&topic, 0), ["a", "b", "c", "d"]);
    broker.expect_log(&["cut an unfinished write", segment.to_str().unwrap()]);
}

#[test]
fn damage_is_named_and_never_served_and_a_repair_keeps_the_rest() {
    let (mut broker, topic, segment) = stopped(|process| assert!(process.terminate().success()));
    let folder = broker.process().data_dir().to_owned();
    expect(ottla(&["check"], &folder), true, "Nothing is damaged");
    let mut bytes = fs::read(&segment).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&segment, bytes).unwrap();

    broker.process().start_again();
    assert_eq!(status(broker.client().fetch(&topic, 0, 0).error_code), Err(KafkaStorageError));
    assert_eq!(broker.client().produce(&topic, 0, &Batch::of(["d"])), Err(KafkaStorageError));
    broker.expect_log(&[segment.to_str().unwrap(), "ottla check --repair"]);
    broker.process().kill();

    let before = contents(&folder);
    expect(ottla(&["check"], &folder), false, "lost: offsets 1 to 1");
    let (_, unread) = std::io::pipe().unwrap();
    let mut check = Command::new(env!("CARGO_BIN_EXE_ottla"));
    let unheard = check.args(["check", "--data-dir"]).arg(&folder).stdout(unread).output().unwrap();
    assert_eq!(unheard.status.code(), Some(1), "a closed pipe does not hide the verdict");
    assert_eq!(contents(&folder), before);
    expect(ottla(&["check", "--repair"], &folder), true, "Repaired 1 damaged log");
    expect(ottla(&["check"], &folder), true, "Nothing is damaged");

    broker.process().start_again();
    assert_eq!(broker.client().produce(&topic, 0, &Batch::of(["d"])), Ok(3));
    assert_eq!(broker.client().read_values(&topic, 0), ["a", "c", "d"]);
}

#[test]
fn a_reply_whose_file_fails_halfway_ends_its_connection() {
    let (mut broker, topic, segment) = stopped(|_| {});
    let mut client = broker.client();
    client.produce(&topic, 0, &Batch::of([vec![0; 100_000]])).unwrap();
    fs::File::options().write(true).open(segment).unwrap().set_len(50_000).unwrap();
    client.send(12, &fetch_request(&topic, &[(0, 0)]));
    assert!(std::io::copy(&mut client.socket(), &mut std::io::sink()).unwrap() < 100_000);
    broker.expect_log(&["a reply could not be sent"]);
    broker.process().kill();
}
