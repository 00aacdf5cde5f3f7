//! A full disk and damaged files, one story at a time.

use std::path::{Path, PathBuf};

use super::admin::Task;
use super::*;
use crate::broker::{self, TopicRef};
use crate::log::Finding;
use crate::model::TopicId;
use crate::partition::topic_folder;

/// A broker with some of everything, and no request in doubt.
fn busy(seed: u64) -> (Lossy, World, Node) {
    let (disk, mut world) = (Lossy::new(seed), World::new(seed));
    let node = Node::start(&disk).unwrap();
    (0..150).for_each(|_| world.step(&node));
    world.audit(&node);
    (disk, world, node)
}

fn segments(disk: &Lossy, folder: &Path) -> Vec<PathBuf> {
    let paths = disk.mount().list(folder).unwrap().into_iter().map(|name| folder.join(name));
    let holds_batches = |path: &PathBuf| disk.mount().file(path).size().unwrap() > 0;
    paths.filter(|path| path.extension().is_some_and(|it| it == "log")).filter(holds_batches).collect()
}

fn flip_bit(disk: &Lossy, path: &Path, position: u64) {
    let file = disk.mount().file(path);
    file.write(position, &[], &[file.read(position, 1).unwrap()[0] ^ 1]).unwrap();
}

/// The damage that a check reports.
fn check(disk: &Lossy, repair: bool) -> Result<Vec<(String, std::ops::Range<i64>)>, crate::model::StorageError> {
    let mut damage = Vec::new();
    broker::check(&disk.mount(), repair, |checked| {
        for finding in &checked.findings {
            if let Finding::Damage { cause, lost } = finding {
                damage.push((cause.clone(), lost.clone()));
            }
        }
    })?;
    Ok(damage)
}

#[test]
fn a_full_disk_still_serves_reads_and_deletes_and_takes_writes_once_there_is_room() {
    let (disk, mut world, node) = busy(1);
    let stream = world.model.first_place(STREAM).unwrap();
    let table = world.model.first_place(TABLE).unwrap();
    let before = audit::consume(&node, stream).committed;
    // This leaves the journal's last entry in a write-ahead file, which cannot be rewritten on a full disk.
    assert!(Task::Commit(0).attempt(&node, &mut world.model));
    disk.fill_up(0);

    let mut producer = producer::IdempotentProducer::default();
    producer.plan(&mut world.model, &mut world.random);
    assert!(!producer.carry_out(&node, &mut world.model));
    assert!(!Task::Commit(1).attempt(&node, &mut world.model));
    assert_eq!(audit::consume(&node, stream).committed, before);

    // The reply can take longer than a client of a failed disk waits.
    wait_until(|| Task::Delete(table).attempt(&node, &mut world.model));
    wait_until(|| disk.mount().list(&topic_folder(TopicId(table.id))).unwrap().is_empty());
    wait_until(|| producer.carry_out(&node, &mut world.model));
    disk.heal();
    world.audit(&node);
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting");
        std::thread::yield_now();
    }
}

#[test]
fn a_repair_loses_only_what_it_names_even_if_the_power_fails_during_it() {
    for seed in 0..25 {
        let (disk, mut world, node) = busy(seed);
        let place = world.model.any_place(&mut world.random).unwrap();
        let mut expected = audit::consume(&node, place);
        node.run(node.broker.close()).unwrap().unwrap();
        drop(node);
        let files = segments(&disk, &topic_folder(TopicId(place.id)).join(place.partition.to_string()));
        let Some(path) = world.random.choice(files) else { continue };
        let file = disk.mount().file(&path);
        match (seed % 3, file.size().unwrap()) {
            (0, _) => disk.mount().remove(&path).unwrap(),
            (1, size) => file.truncate(world.random.u64(..size)).unwrap(),
            (_, size) => flip_bit(&disk, &path, size - 1),
        }
        disk.sync_everything();

        let [(cause, lost)] = &check(&disk, false).unwrap()[..] else { panic!("seed {seed}: not one finding") };
        assert!(cause.contains(path.to_str().unwrap()), "{cause}");
        disk.stop_after(world.random.usize(..150));
        _ = check(&disk, true);
        disk.cut_power();
        check(&disk, true).unwrap();
        assert_eq!(check(&disk, false).unwrap(), []);

        let node = Node::start(&disk).unwrap();
        let served = audit::consume(&node, place);
        expected.committed.retain(|offset, _| !lost.contains(offset));
        assert_eq!(
            (served.committed, served.high_watermark),
            (expected.committed, expected.high_watermark),
            "seed {seed}"
        );
    }
}

#[test]
fn damage_to_synced_journal_entries_stops_the_start_and_a_repair_keeps_the_topics() {
    for closes in [false, true] {
        let (disk, mut model) = (Lossy::new(0), Model::default());
        let node = Node::start(&disk).unwrap();
        assert!(Task::Create(STREAM).attempt(&node, &mut model));
        let (stream, mut producer) = (model.first_place(STREAM).unwrap(), producer::IdempotentProducer::default());
        producer.plan(&mut model, &mut Rng::with_seed(0));
        assert!(producer.carry_out(&node, &mut model) && Task::Create(TABLE).attempt(&node, &mut model));
        let records = audit::consume(&node, stream).committed;
        if closes {
            node.run(node.broker.close()).unwrap().unwrap();
        }
        drop(node);

        flip_bit(&disk, &segments(&disk, Path::new("journal"))[0], 70);
        let error = Node::start(&disk).err().unwrap().to_string();
        assert!(
            error.contains("journal/00000000000000000000.log") && error.contains("ottla check --repair"),
            "{error}"
        );
        assert_eq!(check(&disk, true).unwrap()[0].1, 0..1);

        let node = Node::start(&disk).unwrap();
        assert!(node.broker.topic(&TopicRef::Name(TABLE.into())).is_ok());
        let name = format!("recovered-{}", stream.id.simple()).leak();
        assert_eq!(audit::consume(&node, Place { name, ..stream }).committed, records);
    }
}

#[test]
fn a_broker_starts_after_a_repair_whichever_journal_entry_was_lost() {
    for seed in 0..25 {
        let (disk, mut world, node) = busy(seed);
        node.run(node.broker.close()).unwrap().unwrap();
        drop(node);
        let path = &segments(&disk, Path::new("journal"))[0];
        let file = disk.mount().file(path);
        let size = file.size().unwrap();
        let position = world.random.u64(..size - 30);
        file.write(position, &[], &[0xaa; 30]).unwrap();

        assert_ne!(check(&disk, true).unwrap(), []);
        assert_eq!(check(&disk, false).unwrap(), []);
        let node = Node::start(&disk).unwrap();
        assert!(world.model.logs.keys().all(|place| {
            world.model.logs[place].records.is_empty() || node.broker.topic(&TopicRef::Id(TopicId(place.id))).is_ok()
        }));
    }
}
