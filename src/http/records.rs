//! Reading and writing records, in the form that `ottla dump` gives them.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::browse::{Browse, Cursor};
use super::{Caller, HttpError, Params, Path, Reply};
use crate::batch::{Builder, Codec, Record, RecordHeaders};
use crate::broker::{LiveTopic, OffsetQuery};
use crate::client::dump::record_for;
use crate::client::now_ms;
use crate::model::Isolation;
use crate::security::{Operation, Resource};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Oldest,
    Newest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    partition: Option<i32>,
    #[serde(default)]
    order: Order,
    offset: Option<i64>,
    timestamp: Option<i64>,
    cursor: Option<String>,
    limit: Option<usize>,
    search: Option<String>,
}

#[derive(Serialize)]
pub struct Records {
    records: Vec<Box<RawValue>>,
    cursor: String,
    remaining: i64,
    /// Where the page began. From there, the other order gives what it left out.
    start_cursor: String,
}

pub async fn read(caller: Caller, Path(name): Path<String>, Params(reading): Params<Reading>) -> Reply<Records> {
    let topic = caller.topic(Operation::Read, &name)?;
    let limit = reading.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(HttpError::invalid(format_args!("limit must be from 1 to {MAX_LIMIT}; go on with the cursor")));
    }
    let search = reading.search.as_deref().filter(|text| !text.is_empty()).map(|text| {
        let pattern = regex::bytes::RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
        pattern.map_err(|_| HttpError::invalid("the text to search for is too long"))
    });
    let browse =
        Browse { topic: &topic, newest_first: reading.order == Order::Newest, limit, search: search.transpose()? };
    tokio::task::block_in_place(|| {
        let start = reading.start(&topic)?;
        let (start_cursor, page) = (write_cursor(&start), browse.page(start)?);
        let records = page.records.into_iter().map(|found| found.json).collect();
        Ok(Json(Records { records, cursor: write_cursor(&page.cursor), remaining: page.remaining, start_cursor }))
    })
}

impl Reading {
    fn start(&self, topic: &LiveTopic) -> Result<Cursor, HttpError> {
        let partitions = self.partition.map_or(0..=topic.spec.partition_count - 1, |only| only..=only);
        let is_newest = self.order == Order::Newest;
        if let Some(text) = &self.cursor {
            let given = read_cursor(text).ok_or(HttpError::invalid("the cursor is not one that a page gave"))?;
            // A partition that has been added since is read from its start.
            return Ok(partitions.map(|partition| (partition, given.get(&partition).copied().unwrap_or(0))).collect());
        }
        let position = |partition| {
            let offsets = topic.offsets(partition)?;
            let position = match (self.offset, self.timestamp) {
                (Some(offset), _) => offset.saturating_add(is_newest.into()),
                (None, Some(timestamp)) => offset_at(topic, partition, timestamp.saturating_add(is_newest.into()))?,
                (None, None) if is_newest => offsets.high_watermark,
                (None, None) => offsets.log_start,
            };
            Ok((partition, position))
        };
        partitions.map(position).collect()
    }
}

/// That of the first record at the time or after it, or else the partition's end.
pub(super) fn offset_at(topic: &LiveTopic, partition: i32, timestamp: i64) -> Result<i64, HttpError> {
    let end = topic.offsets(partition)?.high_watermark;
    let found = topic.find_offset(partition, OffsetQuery::AtOrAfter(timestamp), Isolation::ReadUncommitted)?;
    Ok(found.map_or(end, |(found, _)| found.offset))
}

fn write_cursor(cursor: &Cursor) -> String {
    let moved = cursor.iter().filter(|(_, offset)| **offset > 0);
    moved.map(|(partition, offset)| format!("{partition}_{offset}")).collect::<Vec<_>>().join(".")
}

fn read_cursor(text: &str) -> Option<Cursor> {
    let entry =
        |entry: &str| entry.split_once('_').and_then(|(index, offset)| index.parse().ok().zip(offset.parse().ok()));
    text.split_terminator('.').map(entry).collect()
}

/// Takes one record, an array of them, or one on each line. Nothing is written if one of them is not valid.
pub async fn produce(caller: Caller, Path(name): Path<String>, body: Result<Bytes, BytesRejection>) -> Reply {
    caller.authorize(Operation::Write, Resource::topic(&name))?;
    let body = body.map_err(|refusal| HttpError::new(refusal.status(), refusal.body_text()))?;
    let json = super::extract::without_mark(&body);
    let objects: Result<Vec<&RawValue>, _> = match json.first() {
        Some(b'[') => serde_json::from_slice(json),
        _ => serde_json::Deserializer::from_slice(json).into_iter().collect(),
    };
    const EXAMPLE: &str = r#"send records as JSON, such as {"key":"a","value":"hello"}"#;
    let objects = objects.map_err(|cause| HttpError::invalid(format_args!("{EXAMPLE}: {cause}")))?;
    let lines = (1..).zip(&objects).map(|(number, object)| {
        record_for(&name, object).map_err(|cause| HttpError::invalid(format_args!("record {number}: {cause}")))
    });
    let lines = lines.collect::<Result<Vec<_>, _>>()?;
    if lines.is_empty() {
        return Err(HttpError::invalid(EXAMPLE));
    }

    let broker = &caller.broker;
    if broker.topic_named(&name).is_err() && broker.settings().auto_create_topics_enable {
        caller.authorize_creation(&name)?;
        broker.ensure_topic(&name, None).await?;
    }
    let topic = broker.topic_named(&name)?;
    let (mut builders, mut places, mut buffer) = (IndexMap::<i32, (Builder, i64)>::new(), Vec::new(), Vec::new());
    for line in &lines {
        let (key, value) = (line.key.as_deref(), line.value.as_deref());
        let partition = line.partition.unwrap_or_else(|| topic.choose_partition(key));
        topic.offsets(partition)?;
        let headers =
            RecordHeaders::new(&mut buffer, line.headers.iter().map(|(name, value)| (name, value.as_deref())));
        let (builder, count) = builders.entry(partition).or_default();
        builder.append(Record { offset: 0, timestamp: line.timestamp.unwrap_or_else(now_ms), key, value, headers });
        places.push((partition, *count));
        *count += 1;
    }
    let batches = builders.into_iter().map(|(partition, (builder, _))| (partition, builder.finish(Codec::None)));
    let bases = broker.produce_all(&topic, batches.collect()).await?;
    let place = |(partition, delta): &(i32, i64)| json!({ "partition": partition, "offset": bases[partition] + delta });
    Ok(Json(json!({ "records": Vec::from_iter(places.iter().map(place)) })))
}
