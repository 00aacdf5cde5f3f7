use std::collections::BTreeMap;

use super::*;

fn compacted(configs: &[(&str, &str)]) -> Rig {
    Rig::new(&[&[("cleanup.policy", "compact")], configs].concat())
}

#[test]
fn the_latest_record_of_each_key_keeps_its_offset_and_its_batch_its_bounds() {
    for codec in Codec::ALL {
        let mut rig = compacted(&[]);
        rig.seal("a=1");
        let batch = batch_of("a=2 b=1 c=1", Header::default(), rig.now.wall_ms, codec);
        rig.partition.append(batch, &rig.config, AppendOptions::default(), rig.now).unwrap();
        rig.write("a=3 c=2");
        rig.compact();
        rig.cut_power();

        assert_eq!(rig.committed(), "2:b=1 4:a=3 5:c=2");
        let first = rig.partition.log.batches().next().unwrap().unwrap().header;
        assert_eq!((first.base_offset, first.last_offset(), first.attributes.codec()), (1, 3, Ok(codec)));
        assert_eq!(rig.partition.offsets().log_start, 0);
    }
}

#[test]
fn a_tombstone_stays_for_its_retention_after_it_is_first_cleaned() {
    let mut rig = compacted(&[]);
    rig.write("a=1 b=1");
    rig.write("a");
    rig.write("c=1");
    rig.pass(DAY * 2);
    rig.compact();
    let horizon_ms = rig.now.wall_ms + rig.config.delete_retention_ms;
    rig.cut_power();
    assert_eq!(rig.partition.compaction(&rig.config, false, rig.now), Due::At(horizon_ms));

    rig.now.wall_ms += DAY.as_millis() as i64 * 2;
    rig.compact();
    assert_eq!(rig.committed(), "1:b=1 2:a 3:c=1", "a jump of the wall clock does not count");

    rig.pass(DAY);
    assert_eq!(rig.compact_if_due(false), Ok(1));
    assert_eq!(rig.committed(), "1:b=1 3:c=1");
    assert_eq!(rig.partition.compaction(&rig.config, false, rig.now), Due::Never);
}

#[test]
fn aborted_records_go_without_displacing_any_and_markers_follow_their_records() {
    let mut rig = compacted(&[]);
    rig.transact(1, "a=1");
    rig.end(1, Outcome::Commit);
    rig.transact(1, "a=2");
    rig.end(1, Outcome::Abort);
    rig.transact(1, "b=1");
    rig.end(1, Outcome::Commit);
    rig.transact(1, "b=2");
    rig.end(1, Outcome::Commit);
    rig.write("\0\0\0\u{1}=marker-like");
    rig.compact();
    assert_eq!(rig.records(Isolation::ReadUncommitted).len(), 3);
    assert_eq!(rig.marker_offsets(), [1, 3, 5, 7]);

    rig.pass(DAY);
    rig.compact();
    assert_eq!(rig.marker_offsets(), [1, 7]);
    rig.cut_power();
    assert_eq!(rig.committed(), "0:a=1 6:b=2 8:\0\0\0\u{1}=marker-like");
    assert_eq!(rig.partition.read(0, 1 << 20, true, Isolation::ReadCommitted).unwrap().aborted, []);
}

#[test]
fn compaction_stops_at_an_open_transaction_and_a_consumer_still_reaches_it() {
    let mut rig = compacted(&[("delete.retention.ms", "0")]);
    rig.write("a=1");
    rig.seal("b");
    rig.transact(1, "a=2");
    rig.compact();
    rig.compact();
    assert_eq!(rig.committed(), "0:a=1 1:b");
    assert_eq!(rig.partition.compaction(&rig.config, true, rig.now), Due::Never);

    rig.end(1, Outcome::Commit);
    rig.compact();
    assert_eq!(rig.committed(), "2:a=2");
}

#[test]
fn the_dirty_ratio_and_the_lags_decide_when() {
    let mut rig = compacted(&[("min.compaction.lag.ms", "3600000"), ("max.compaction.lag.ms", "86400000")]);
    rig.seal("a=1 b=1 c=1 d=1");
    assert_eq!(rig.partition.compaction(&rig.config, true, rig.now), Due::At((rig.now + HOUR).wall_ms));
    rig.pass(HOUR);
    assert_eq!(rig.compact_if_due(false), Ok(1));

    rig.seal("a=2");
    let overdue_ms = (rig.now + DAY).wall_ms;
    rig.pass(HOUR);
    assert_eq!(rig.partition.compaction(&rig.config, false, rig.now), Due::At(overdue_ms), "under half is dirty");
    rig.partition.age(DAY).unwrap();
    assert_eq!(rig.compact_if_due(false), Ok(1));
    assert_eq!(rig.committed(), "1:b=1 2:c=1 3:d=1 4:a=2");
}

#[test]
fn more_keys_than_fit_in_memory_take_more_rounds() {
    let mut rig = compacted(&[]);
    rig.key_memory_bytes = 0;
    for value in 0..2 {
        rig.write(&(0..20).map(|key| format!("{key}={value}")).collect::<Vec<_>>().join(" "));
    }
    assert!(rig.compact() > 2);
    let expected: Vec<_> = (0..20).map(|key| (20 + key, format!("{key}=1"))).collect();
    assert_eq!(rig.records(Isolation::ReadCommitted), expected);
}

#[test]
fn a_compacted_log_is_rebuilt_without_its_checkpoint() {
    let mut rig = compacted(&[]);
    ["a=1", "b=1", "b=2"].into_iter().for_each(|text| rig.write(text));
    rig.compact();
    let (disk, folder) = (rig.disk.mount(), topic_folder(ID.topic).join("0"));
    disk.remove(&folder.join("checkpoint")).and_then(|()| disk.sync_folder(&folder)).unwrap();
    rig.cut_power();
    rig.write("c=1");
    assert_eq!(rig.committed(), "0:a=1 2:b=2 3:c=1");
}

#[test]
fn a_power_cut_at_any_moment_of_compaction_changes_no_keys_value() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rig = compacted(&[("internal.segment.bytes", "300"), ("delete.retention.ms", "0")]);
        (rig.disk, rig.key_memory_bytes) = (Lossy::new(seed), 0);
        rig.cut_power();
        let table = |rig: &mut Rig| {
            let mut table = BTreeMap::new();
            for (_, text) in rig.records(Isolation::ReadCommitted) {
                match text.split_once('=') {
                    Some((key, value)) => table.insert(key.to_owned(), value.to_owned()),
                    None => table.remove(&text),
                };
            }
            table
        };
        for step in 0..30 {
            let mut word = || {
                format!("{}{}", random.u8(..12), if random.u8(..4) > 0 { format!("={step}") } else { String::new() })
            };
            let (text, producer_id) = (format!("{} {}", word(), word()), random.i64(0..2));
            match random.u8(..8) {
                0..3 => rig.write(&text),
                3..5 => rig.transact(producer_id, &text),
                5..7 => rig.end(producer_id, if random.bool() { Outcome::Commit } else { Outcome::Abort }),
                _ => {
                    let before = (table(&mut rig), rig.partition.offsets());
                    rig.disk.stop_after(random.usize(..120));
                    _ = rig.compact_if_due(true);
                    rig.cut_power();
                    assert_eq!((table(&mut rig), rig.partition.offsets()), before, "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn compacting_again_after_any_failure_loses_nothing() {
    for operations in 0..40 {
        let mut rig = compacted(&[]);
        ["a=1", "b=1 c=1", "a=2"].into_iter().for_each(|text| rig.seal(text));
        rig.disk.fail_once_after(operations);
        _ = rig.compact_if_due(true);
        _ = rig.compact_if_due(true);
        rig.cut_power();
        rig.compact();
        assert_eq!(rig.committed(), "1:b=1 2:c=1 3:a=2", "after {operations} operations");
    }
}
