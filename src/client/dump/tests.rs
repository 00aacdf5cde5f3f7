use std::borrow::Cow;

use proptest::collection::{btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::parse::{Line, RecordLine, each_line};
use super::positions::Positions;
use super::write_record;
use crate::batch::{Record, RecordHeaders};
use crate::client::Partition;

/// Runs `inspect` on the one record in `text`.
fn with_record(text: &[u8], inspect: impl Fn(RecordLine<'_>)) {
    let mut count = 0;
    let visit = |_, line: Line<'_>| {
        let Line::Record(record) = line else { panic!("{line:?} is not a record") };
        inspect(record);
        count += 1;
        Ok(())
    };
    each_line(text, visit).unwrap();
    assert_eq!(count, 1);
}

fn refusal(text: &str) -> String {
    each_line(text.as_bytes(), |_, _| Ok(())).unwrap_err().to_string()
}

fn some(text: &str) -> Option<Cow<'_, [u8]>> {
    Some(text.as_bytes().into())
}

#[test]
fn a_record_typed_by_hand_keeps_its_json_and_its_repeated_headers() {
    let text = br#"# a comment

  {"topic":"a", "partition":"2", "offset":3.0, "key":7, "value":{"z": 1.50, "a":[]}, "timestamp":"1970-01-01T01:00:01+01:00", "headers":{"h":"1","h":null}}  "#;
    with_record(text, |record| {
        assert_eq!((record.key, record.value), (some("7"), some(r#"{"z": 1.50, "a":[]}"#)));
        assert_eq!((record.partition, record.offset, record.timestamp), (Some(2), Some(3), Some(1000)));
        assert_eq!(record.headers, [(some("h").unwrap(), some("1")), (some("h").unwrap(), None)]);
    });
}

#[test]
fn a_bad_line_is_named_by_number_with_its_cause() {
    for (line, cause) in [
        (r#"{"topic":"a","vaule":1}"#, "column 20: unknown field `vaule`"),
        (r#"{"topic":"a","value":1"#, "the object does not end on this line"),
        (r#"{"topic":"a","value":1,"value":2}"#, "column 30: duplicate field `value`"),
        (r#"["a"]"#, "each line must be one JSON object"),
        (r#"{"value":1}"#, r#"it needs a "topic""#),
        (r#"{"topic":"a","key":"k"}"#, r#""key" does not belong in a topic line; a record needs a "value""#),
        (r#"{"topic":"a","value":1,"partitions":2}"#, r#""partitions" does not belong in a record"#),
        (r#"{"topic":"a","value":1,"partition":-1}"#, r#"a "partition" or an "offset" cannot be negative"#),
        (r#"{"topic":"a","value":1,"value_base64":""}"#, r#"give "value" or "value_base64", not both"#),
        (r#"{"topic":"a","value_base64":"*"}"#, r#""value_base64" is not base64"#),
        (r#"{"topic":"a","value":1,"timestamp":"2026-01-02 03:04"}"#, "timestamp '2026-01-02 03:04' is neither"),
        (r#"{"topic":"a","group":"g"}"#, r#"a group line needs an "offset""#),
        (r#"{"topic":"a","group":"","share":true,"offset":0}"#, r#"a share "group" cannot be empty"#),
        (r#"{"topic":"a","partitions":1.5}"#, "column 30: 1.5 is not a whole number"),
        (r#"{"ottla_dump":2}"#, "this is format 2"),
    ] {
        let message = refusal(&format!("\n{line}\n"));
        assert!(message.starts_with(&format!("line 2: {cause}")), "{line} gave {message}");
    }
}

#[test]
fn a_dump_without_its_last_line_is_cut_short() {
    assert!(refusal("").starts_with("the input is empty"));
    let (first, last) = ("{\"ottla_dump\":1}\n", "{\"end\":true}\n");
    assert!(refusal(&[first, last, first].concat()).starts_with("the dump that starts on line 3 is cut short"));
    assert!(refusal(&[first, first, last].concat()).starts_with("the dump that starts on line 1 is cut short"));
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![vec(any::<u8>(), 0..9), "(?s).{0,9}".prop_map(String::into_bytes), Just(b"null".to_vec())]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_written_record_reads_back_exactly(
        (key, value) in (option::of(any_bytes()), option::of(any_bytes())),
        headers in vec((any_bytes(), option::of(any_bytes())), 0..3),
        timestamp: i64,
    ) {
        let (key, value, mut buffer, mut line) = (key.as_deref(), value.as_deref(), Vec::new(), Vec::new());
        let pairs = || headers.iter().map(|(name, value)| (&name[..], value.as_deref()));
        let record = Record { offset: 9, timestamp, key, value, headers: RecordHeaders::new(&mut buffer, pairs()) };
        write_record(&mut line, &Partition::new("orders", 3), record).unwrap();
        with_record(&line, |read| {
            assert_eq!((&*read.topic, read.partition, read.offset), ("orders", Some(3), Some(9)));
            assert_eq!((read.timestamp, read.key.as_deref(), read.value.as_deref()), (Some(timestamp), key, value));
            let owned = read.headers.into_iter().map(|(name, value)| (name.into_owned(), value.map(Cow::into_owned)));
            assert_eq!(Vec::from_iter(owned), headers);
        });
    }

    #[test]
    fn a_group_resumes_at_the_first_record_not_below_its_offset(
        offsets in btree_set(0..20i64, 0..15),
        committed in 0..22i64,
        records_before_the_group_line in 0..16usize,
    ) {
        let offsets = Vec::from_iter(offsets);
        let (before, after) = offsets.split_at(records_before_the_group_line.min(offsets.len()));
        let mut positions = Positions::default();
        before.iter().for_each(|offset| positions.record(Some(*offset)));
        if positions.watch(committed, 0).is_ok() {
            after.iter().for_each(|offset| positions.record(Some(*offset)));
            let expected = offsets.partition_point(|offset| *offset < committed) as i64;
            prop_assert_eq!(Vec::from_iter(positions.marks()), [(0, expected)]);
        } else {
            prop_assert!(before.windows(2).any(|pair| pair[1] > pair[0] + 1), "only a gap may cause a refusal");
        }
    }
}
