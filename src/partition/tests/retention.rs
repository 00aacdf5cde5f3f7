use super::*;

#[test]
fn segments_go_oldest_first_once_their_newest_record_has_expired() {
    let mut rig = Rig::new(&[]);
    rig.write("a=1");
    rig.pass(DAY);
    rig.seal("b=1");
    let expiry_ms = rig.now.wall_ms + rig.config.retention_ms + 1;
    rig.pass(DAY);
    rig.write("c=1");

    rig.pass(DAY * 6);
    assert_eq!(rig.partition.retention(&rig.config, rig.now), Due::At(expiry_ms));
    rig.pass(Duration::from_millis(1));
    rig.retain();
    assert_eq!(rig.committed(), "2:c=1");
}

#[test]
fn offsets_go_on_after_the_last_segment_has_expired() {
    let mut rig = Rig::new(&[]);
    rig.write("a=1 b=1");
    rig.pass(DAY * 8);
    rig.retain();
    assert_eq!(rig.files(), ["checkpoint"]);
    assert_eq!(rig.partition.retention(&rig.config, rig.now), Due::Never);

    rig.cut_power();
    rig.write("c=1");
    assert_eq!(rig.committed(), "2:c=1");
}

#[test]
fn retention_by_size_keeps_at_least_the_size() {
    let mut rig = Rig::new(&[("retention.ms", "-1")]);
    ["a=1", "b=1", "c=1"].into_iter().for_each(|text| rig.seal(text));
    let segment_bytes = rig.partition.size_bytes() as i64 / 3;

    rig.config.retention_bytes = segment_bytes + 1;
    rig.retain();
    assert_eq!(rig.committed(), "1:b=1 2:c=1");
    rig.config.retention_bytes = segment_bytes;
    rig.retain();
    assert_eq!(rig.committed(), "2:c=1");
}

#[test]
fn retention_spares_what_is_not_synced_and_what_is_only_compacted() {
    let mut rig = Rig::new(&[("retention.bytes", "0")]);
    rig.append(Header::default(), "a=1").unwrap();
    assert!(!matches!(rig.partition.retention(&rig.config, rig.now), Due::Now(_)));

    let mut rig = Rig::new(&[("cleanup.policy", "compact"), ("retention.bytes", "0")]);
    rig.seal("a=1");
    assert_eq!(rig.partition.retention(&rig.config, rig.now), Due::Never);
}

#[test]
fn segments_roll_by_size_and_by_age() {
    let mut rig = Rig::new(&[("internal.segment.bytes", "150"), ("segment.ms", "3600000")]);
    ["a=1", "b=1", "c=1"].into_iter().for_each(|text| rig.write(text));
    rig.pass(HOUR * 2);
    rig.write("d=1");
    assert_eq!(rig.partition.log.summaries().map(|it| it.base_offset).collect::<Vec<_>>(), [0, 2, 3]);
}

#[test]
fn ageing_adds_up_and_leaves_later_records_alone() {
    let mut rig = Rig::new(&[]);
    rig.write("a=1");
    rig.partition.age(DAY * 4).unwrap();
    rig.write("b=1");
    rig.retain();
    assert_eq!(rig.committed(), "0:a=1 1:b=1");

    rig.partition.age(DAY * 4).unwrap();
    rig.write("c=1");
    rig.retain();
    assert_eq!(rig.committed(), "1:b=1 2:c=1");
}

#[test]
fn records_age_by_the_steady_clock_whichever_way_the_wall_clock_jumps() {
    for jump_days in [365, -365] {
        let mut rig = Rig::new(&[]);
        rig.seal("a=1");
        rig.now.wall_ms += jump_days * DAY.as_millis() as i64;
        rig.pass(DAY * 2);
        rig.seal("b=1");
        rig.pass(DAY * 4);
        rig.retain();
        assert_eq!(rig.committed(), "0:a=1 1:b=1");

        rig.now.wall_ms -= jump_days * DAY.as_millis() as i64;
        rig.pass(DAY * 2);
        rig.retain();
        assert_eq!(rig.committed(), "1:b=1");
        rig.pass(DAY * 2);
        rig.retain();
        assert_eq!(rig.committed(), "");
    }
}

#[test]
fn a_read_under_way_outlives_its_segment() {
    let mut rig = Rig::new(&[]);
    rig.write("a=1");
    let read = rig.partition.read(0, 1000, true, Isolation::ReadUncommitted).unwrap();
    rig.pass(DAY * 8);
    rig.retain();
    assert_eq!(Batch::take(&mut read.records.unwrap().read().unwrap()).unwrap().header.record_count, 1);
}
