use std::path::Path;
use std::time::Instant;

use super::names::Name;
use super::*;
use crate::batch::{Builder, Codec, Record};
use crate::disk::{File, Lossy};

const FOLDER: &str = "log";

fn now() -> Now {
    Now { instant: Instant::now(), wall_ms: 0 }
}

fn open(disk: &Lossy) -> Result<Log, StorageError> {
    Log::open(disk.mount(), FOLDER.into(), now()).map(|(log, ())| log)
}

fn batch(timestamp: i64, value_bytes: usize) -> Batch {
    let mut builder = Builder::default();
    builder.append(Record { timestamp, value: Some(&vec![b'x'; value_bytes]), ..Record::default() });
    builder.finish(Codec::None)
}

/// Appends and syncs batches of one record, whose timestamp is its offset.
fn fill(log: &mut Log, count: usize, value_bytes: usize) {
    for _ in 0..count {
        log.append(&mut batch(log.end_offset(), value_bytes), now()).unwrap();
    }
    let job = log.begin_sync().unwrap();
    log.finish_sync(job.run());
}

fn file(disk: &Lossy, name: Name) -> File {
    disk.mount().file(&name.within(Path::new(FOLDER)))
}

fn first_offset_read(log: &mut Log, offset: i64) -> Result<i64, StorageError> {
    let (slice, _) = log.read(offset..log.end_offset(), 1, true)?;
    Ok(Batch::take(&mut slice.unwrap().read()?).unwrap().header.base_offset)
}

#[test]
fn batches_are_found_by_offset_and_time_without_reading_the_log() {
    let disk = Lossy::new(0);
    let mut log = open(&disk).unwrap();
    fill(&mut log, 1000, 1000);
    log.roll().unwrap();
    fill(&mut log, 1000, 1000);
    log.close(&()).unwrap();

    let mut log = open(&disk).unwrap();
    for offset in [0, 999, 1000, 1500] {
        assert_eq!(first_offset_read(&mut log, offset), Ok(offset));
        assert_eq!(log.find_by_time(0..2000, offset), Ok(Some(TimedOffset { offset, timestamp: offset })));
    }
    assert_eq!(log.find_max_timestamp(0..1234).unwrap().unwrap().offset, 1233);
    assert!(disk.bytes_read() < 300_000, "{} bytes were read", disk.bytes_read());
}

#[test]
fn a_read_takes_the_whole_batches_that_fit() {
    let mut log = open(&Lossy::new(0)).unwrap();
    fill(&mut log, 5, 10);
    let size = batch(0, 10).size();
    let mut read = |offsets, max_bytes, whole_first_batch| {
        let (slice, next_offset) = log.read(offsets, max_bytes, whole_first_batch).unwrap();
        (slice.map_or(0, |slice| slice.len() / size), next_offset)
    };
    assert_eq!(read(1..5, size * 3 - 1, false), (2, 3));
    assert_eq!(read(1..2, size * 3, false), (1, 2));
    assert_eq!(read(1..5, size - 1, false), (0, 1));
    assert_eq!(read(1..5, 0, true), (1, 2));
}

#[test]
fn a_torn_tail_is_set_aside_and_writing_goes_on() {
    let whole = batch(0, 100).to_vec();
    let garbage: Vec<u8> = (0..500).map(|number| (number * 37) as u8).collect();
    for tail in [&whole[..1], &whole[..70], &[0; 4096], &garbage] {
        let disk = Lossy::new(0);
        fill(&mut open(&disk).unwrap(), 3, 10);
        let segment = file(&disk, Name::Segment(0));
        segment.write(segment.size().unwrap(), &[], tail).unwrap();

        let mut log = open(&disk).unwrap();
        assert_eq!((log.end_offset(), log.has_lost_batches()), (3, false));
        assert_eq!(file(&disk, Name::Torn(3)).read(0, tail.len()).unwrap(), tail);
        fill(&mut log, 1, 10);
        assert_eq!(open(&disk).unwrap().batches().count(), 4);
    }
}

#[test]
fn offsets_of_whole_batches_after_a_bad_one_are_never_given_out_again() {
    let disk = Lossy::new(0);
    fill(&mut open(&disk).unwrap(), 5, 10);
    file(&disk, Name::Segment(0)).write(batch(0, 10).size() as u64 + 70, &[], b"!").unwrap();
    for _restart in 0..2 {
        let log = open(&disk).unwrap();
        assert_eq!((log.batches().count(), log.end_offset(), log.has_lost_batches()), (1, 5, true));
    }
}

#[test]
fn lost_or_damaged_indexes_and_checkpoints_are_rebuilt() {
    for name in [Name::Index(0), Name::Index(400), Name::Checkpoint] {
        for harm in 0..3 {
            let disk = Lossy::new(0);
            let mut log = open(&disk).unwrap();
            fill(&mut log, 400, 1000);
            log.roll().unwrap();
            fill(&mut log, 400, 1000);
            log.close(&()).unwrap();

            let file = file(&disk, name);
            match harm {
                0 => disk.mount().remove(file.path()),
                1 => file.truncate(file.size().unwrap() / 2),
                _ => file.write(9, &[], b"harm"),
            }
            .unwrap();
            let mut log = open(&disk).unwrap();
            assert_eq!([399, 799].map(|offset| first_offset_read(&mut log, offset)), [Ok(399), Ok(799)]);
        }
    }
}

#[test]
fn damage_below_the_checkpoint_is_named_and_never_served() {
    // A value, then the base offset and the length, which the CRC does not cover.
    for position_in_batch in [500, 7, 11] {
        let disk = Lossy::new(0);
        let mut log = open(&disk).unwrap();
        fill(&mut log, 400, 1000);
        log.close(&()).unwrap();
        let position = batch(0, 1000).size() as u64 * 200;
        file(&disk, Name::Segment(0)).write(position + position_in_batch, &[], &[1]).unwrap();

        let mut log = open(&disk).unwrap();
        let error = first_offset_read(&mut log, 200).unwrap_err().to_string();
        assert!(error.contains(&format!("00000000000000000000.log: it is damaged at byte {position}")), "{error}");
        assert_eq!(first_offset_read(&mut log, 300), Ok(300));
        assert!(log.append(&mut batch(0, 1), now()).is_err());
    }
}

#[test]
fn a_missing_or_shortened_segment_is_named() {
    for (checkpointed, removed) in [(true, true), (true, false), (false, true)] {
        let disk = Lossy::new(0);
        let mut log = open(&disk).unwrap();
        for segment in 0..3 {
            fill(&mut log, 2, 10);
            log.roll().unwrap();
            if checkpointed || segment == 0 {
                log.checkpoint(&()).unwrap();
            }
        }
        let segment = file(&disk, Name::Segment(2));
        if removed { disk.mount().remove(segment.path()) } else { segment.truncate(5) }.unwrap();
        let error = open(&disk).err().unwrap().to_string();
        assert!(error.contains(if checkpointed { "02.log" } else { "04.log" }), "{error}");
    }
}

#[test]
fn a_failed_write_is_undone_and_a_failed_sync_is_final() {
    let disk = Lossy::new(0);
    let mut log = open(&disk).unwrap();
    fill(&mut log, 1, 10);
    disk.fail_once_after(0);
    assert!(log.append(&mut batch(1, 1000), now()).is_err());
    fill(&mut log, 1, 10);
    assert_eq!(file(&disk, Name::Segment(0)).size(), Ok(log.size_bytes()));

    log.append(&mut batch(2, 10), now()).unwrap();
    disk.fail_once_after(0);
    let job = log.begin_sync().unwrap();
    log.finish_sync(job.run());
    assert!(log.begin_sync().is_none() && log.append(&mut batch(3, 10), now()).is_err());
    assert_eq!((log.synced_offset(), first_offset_read(&mut log, 1)), (2, Ok(1)));
}
