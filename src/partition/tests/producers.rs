use super::*;

const PRODUCER: Producer = Producer { id: 7, epoch: 0 };

#[test]
fn a_retry_gets_its_original_offset_even_after_a_power_cut_and_retention() {
    let mut rig = Rig::new(&[]);
    rig.write("a=1");
    rig.append(header_of(PRODUCER, 0, false), "b=1 c=1").unwrap();
    rig.sync();
    rig.cut_power();
    rig.partition.move_log_start(3);
    rig.retain();
    rig.cut_power();

    let retry = rig.append(header_of(PRODUCER, 0, false), "b=1 c=1").unwrap();
    assert_eq!((retry.base_offset, retry.is_duplicate), (1, true));
    let gap = rig.append(header_of(PRODUCER, 3, false), "d=1");
    assert_eq!(gap, Err(AppendError::OutOfOrderSequence { producer: PRODUCER, sequence: 3, expected: 2 }));
}

#[test]
fn readers_see_a_transaction_only_once_its_marker_is_synced() {
    let mut rig = Rig::new(&[]);
    rig.write("a=1");
    rig.transact(1, "b=1");
    rig.transact(2, "c=1");
    rig.end(2, Outcome::Abort);
    rig.partition.append_marker(Producer { id: 1, epoch: 0 }, Outcome::Commit, (0, 0), &rig.config, rig.now).unwrap();
    assert_eq!(rig.partition.offsets(), Offsets { log_start: 0, last_stable: 1, high_watermark: 4, end: 5 });

    rig.sync();
    assert_eq!(rig.committed(), "0:a=1 1:b=1");
    rig.cut_power();
    assert_eq!(rig.committed(), "0:a=1 1:b=1");
}

#[test]
fn idle_producers_expire_unless_their_transaction_is_open() {
    let mut rig = Rig::new(&[]);
    let idle_ms = DAY.as_millis() as i64;
    rig.append(header_of(PRODUCER, 0, false), "a=1").unwrap();
    rig.transact(1, "b=1");
    let expiry_ms = rig.now.wall_ms + idle_ms;

    rig.pass(DAY - HOUR);
    assert_eq!(rig.partition.expire_producers(idle_ms, rig.now), Some(expiry_ms));
    rig.now.wall_ms += idle_ms;
    rig.partition.expire_producers(idle_ms, rig.now);
    assert_eq!(rig.partition.producers().count(), 2, "a jump of the wall clock expires nobody");

    rig.pass(HOUR);
    assert_eq!(rig.partition.expire_producers(idle_ms, rig.now), None);
    assert_eq!(rig.partition.producers().map(|state| state.producer.id).collect::<Vec<_>>(), [1]);
}
