//! Reads a dump's lines, as `dump` writes them or as people do.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{LoadError, VERSION};
use crate::client::{Chunks, Commit, GroupKind, NewTopic, Partition, decoded, lines};
use crate::model::{Quoted, steers_terminal};
use crate::topic::check_name;

type Bytes<'a> = Option<Cow<'a, [u8]>>;

#[derive(Debug)]
pub enum Line<'a> {
    Topic(NewTopic),
    Group(GroupOffset),
    Record(RecordLine<'a>),
}

#[derive(Debug)]
pub struct GroupOffset {
    pub group: String,
    pub kind: GroupKind,
    pub partition: Partition,
    pub commit: Commit,
}

#[derive(Debug, PartialEq, Eq)]
pub struct RecordLine<'a> {
    pub topic: Cow<'a, str>,
    pub partition: Option<i32>,
    pub offset: Option<i64>,
    pub timestamp: Option<i64>,
    pub key: Bytes<'a>,
    pub value: Bytes<'a>,
    pub headers: Vec<(Cow<'a, [u8]>, Bytes<'a>)>,
}

impl RecordLine<'_> {
    /// Of its key, value and headers, each of which has two lengths.
    pub fn size_bytes(&self) -> u64 {
        let length = |bytes: &Bytes<'_>| bytes.as_deref().map_or(0, <[u8]>::len);
        let headers: usize = self.headers.iter().map(|(name, value)| name.len() + length(value) + 2).sum();
        (length(&self.key) + length(&self.value) + headers) as u64
    }
}

/// Every field that a line may have. Which of them it has tells its kind.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a JSON object")]
struct Fields<'a> {
    #[serde(borrow)]
    topic: Option<Text<'a>>,
    #[serde(deserialize_with = "whole")]
    partition: Option<i32>,
    #[serde(deserialize_with = "whole")]
    offset: Option<i64>,
    timestamp: Option<&'a RawValue>,
    key: Option<&'a RawValue>,
    key_base64: Option<Text<'a>>,
    #[serde(deserialize_with = "even_if_null")]
    value: Option<&'a RawValue>,
    value_base64: Option<Text<'a>>,
    headers: Option<Headers<'a>>,
    #[serde(deserialize_with = "whole")]
    partitions: Option<i32>,
    configs: Option<BTreeMap<String, &'a RawValue>>,
    group: Option<String>,
    metadata: Option<String>,
    share: Option<bool>,
    #[serde(deserialize_with = "whole")]
    ottla_dump: Option<u32>,
    end: Option<bool>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = r#"a header such as {"key":"name","value":"text"}"#)]
struct Header<'a> {
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    key_base64: Option<Text<'a>>,
    value: Option<&'a RawValue>,
    value_base64: Option<Text<'a>>,
}

/// A list of headers, or an object whose names may repeat.
struct Headers<'a>(Vec<Header<'a>>);

impl<'de: 'a, 'a> Deserialize<'de> for Headers<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Vec<Header<'de>>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a list of headers, or an object")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
            }

            fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
                let header = |(key, value)| Header { key: Some(key), value, ..Header::default() };
                std::iter::from_fn(|| object.next_entry().transpose()).map(|entry| entry.map(header)).collect()
            }
        }
        deserializer.deserialize_any(Either).map(Headers)
    }
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// Exports also write a whole number as `"7"` or `7.0`.
fn parse_whole<T: FromStr>(text: &str) -> Option<T> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

fn whole<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let Some(raw) = Option::<&RawValue>::deserialize(deserializer)? else { return Ok(None) };
    let number = parse_whole(raw.get().trim_matches('"'));
    number.map(Some).ok_or_else(|| de::Error::custom(format!("{} is not a whole number in range", raw.get())))
}

/// Visits each topic, group and record line with its number, and checks that a dump which begins also ends.
pub fn each_line(
    input: impl Read,
    mut visit: impl FnMut(u64, Line<'_>) -> Result<(), LoadError>,
) -> Result<(), LoadError> {
    let mut number = 0;
    let mut begun = None;
    for chunk in Chunks::new(decoded(input)) {
        for bytes in lines(&chunk?) {
            number += 1;
            let bad = |cause| LoadError::BadLine { line: number, cause };
            let Some(fields) = Fields::read(bytes).map_err(bad)? else { continue };
            match (fields.ottla_dump, fields.end, &fields.topic) {
                (Some(VERSION), None, None) => {
                    begun.replace(number).map_or(Ok(()), |line| Err(LoadError::CutShort(line)))?
                }
                (Some(other), None, None) => return Err(bad(format!("this is format {other}; use a newer Ottla"))),
                (None, Some(true), None) => begun = None,
                _ => visit(number, fields.into_line().map_err(bad)?)?,
            }
        }
    }
    match begun {
        Some(line) => Err(LoadError::CutShort(line)),
        None if number == 0 => Err(LoadError::Empty),
        None => Ok(()),
    }
}

impl<'a> Fields<'a> {
    /// `None` for a blank line or a comment.
    fn read(bytes: &'a [u8]) -> Result<Option<Self>, String> {
        let line = str::from_utf8(bytes).map_err(|error| {
            format!(
                "byte {} is not UTF-8; save the file as UTF-8, and put binary data in value_base64",
                error.valid_up_to() + 1
            )
        })?;
        match line.trim_start() {
            content if content.starts_with('{') => serde_json::from_str(line.trim_end()).map(Some).map_err(explain),
            content if content.is_empty() || content.starts_with('#') || content.starts_with("//") => Ok(None),
            content if content.starts_with('[') => {
                Err("each line must be one JSON object; `jq -c '.[]'` turns an array into such lines".into())
            }
            _ => Err(r#"each line must be one JSON object, such as {"topic":"orders","value":"hello"}"#.into()),
        }
    }

    fn into_line(mut self) -> Result<Line<'a>, String> {
        let topic = self.topic.take().ok_or(r#"it needs a "topic""#)?.0;
        if self.partition.is_some_and(|partition| partition < 0) || self.offset.is_some_and(|offset| offset < 0) {
            return Err(r#"a "partition" or an "offset" cannot be negative"#.into());
        }
        let (kind, line) = if let Some(group) = self.group.take() {
            // Kafka lets old clients commit offsets under an empty id, so a dump may have one.
            if group.is_empty() && self.share == Some(true) {
                return Err(r#"a share "group" cannot be empty"#.into());
            }
            let (index, offset) = (self.partition.take().unwrap_or(0), self.offset.take());
            let offset = offset.ok_or(r#"a group line needs an "offset""#)?;
            let commit = Commit { metadata: self.metadata.take().unwrap_or_default(), ..offset.into() };
            let kind = if self.share.take() == Some(true) { GroupKind::Share } else { GroupKind::Classic };
            ("a group line", Line::Group(GroupOffset { group, kind, partition: Partition::new(&topic, index), commit }))
        } else if self.value.is_some() || self.value_base64.is_some() {
            ("a record", Line::Record(self.take_record(topic)?))
        } else {
            (
                r#"a topic line; a record needs a "value", even a null one, and an offset a "group""#,
                Line::Topic(self.take_topic(&topic)?),
            )
        };
        self.leftover().map_or(Ok(line), |field| Err(format!(r#""{field}" does not belong in {kind}"#)))
    }

    fn take_topic(&mut self, name: &str) -> Result<NewTopic, String> {
        check_name(name).map_err(|error| error.to_string())?;
        let partitions = self.partitions.take();
        if partitions.is_some_and(|count| count < 1) {
            return Err(r#""partitions" must be at least 1"#.into());
        }
        let configs = self.configs.take().unwrap_or_default().into_iter();
        let configs =
            configs.map(|(key, value)| Ok((key, text(value)?.into_owned()))).collect::<Result<_, String>>()?;
        Ok(NewTopic { name: name.into(), partitions, replication_factor: None, configs })
    }

    fn take_record(&mut self, topic: Cow<'a, str>) -> Result<RecordLine<'a>, String> {
        let headers = self.headers.take().map(|headers| headers.0).unwrap_or_default().into_iter().map(|header| {
            let name = bytes("key", header.key, header.key_base64)?.ok_or(r#"a header needs a "key""#)?;
            Ok((name, bytes("value", header.value, header.value_base64)?))
        });
        Ok(RecordLine {
            topic,
            partition: self.partition.take(),
            offset: self.offset.take(),
            timestamp: self.timestamp.take().map(timestamp).transpose()?,
            key: bytes("key", self.key.take(), self.key_base64.take())?,
            value: bytes("value", self.value.take(), self.value_base64.take())?,
            headers: headers.collect::<Result<_, String>>()?,
        })
    }

    /// A field that the line's kind did not use.
    fn leftover(&self) -> Option<&'static str> {
        macro_rules! first_present {
            ($($field:ident)*) => { $(if self.$field.is_some() { return Some(stringify!($field)); })* };
        }
        first_present!(partition offset timestamp key key_base64 value value_base64 headers);
        first_present!(partitions configs metadata share ottla_dump end);
        None
    }
}

/// Reads one record whose topic is known already. A `topic` or an `offset` in it has no effect.
pub fn record_for<'a>(topic: &'a str, json: &'a RawValue) -> Result<RecordLine<'a>, String> {
    let mut fields: Fields<'_> = serde_json::from_str(json.get()).map_err(|error| cause(&error))?;
    if fields.value.is_none() && fields.value_base64.is_none() {
        return Err(r#"it needs a "value", which may be null, as in {"key":"a","value":"hello"}"#.into());
    }
    let record = fields.take_record(topic.into())?;
    fields.leftover().map_or(Ok(record), |field| Err(format!(r#""{field}" does not belong in a record"#)))
}

/// A JSON string's contents, or any other JSON as it was typed.
fn text(raw: &RawValue) -> Result<Cow<'_, str>, String> {
    let typed = raw.get();
    match typed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(contents) if contents.contains('\\') => {
            serde_json::from_str(typed).map(Cow::Owned).map_err(|error| cause(&error))
        }
        contents => Ok(Cow::Borrowed(contents.unwrap_or(typed))),
    }
}

fn bytes<'a>(name: &str, plain: Option<&'a RawValue>, base64: Option<Text<'_>>) -> Result<Bytes<'a>, String> {
    match (plain.filter(|raw| raw.get() != "null"), base64) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => Err(format!(r#"give "{name}" or "{name}_base64", not both"#)),
        (Some(raw), None) => Ok(Some(match text(raw)? {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        })),
        (None, Some(encoded)) => match STANDARD_PAD_INDIFFERENT.decode(&*encoded.0) {
            Ok(bytes) => Ok(Some(bytes.into())),
            Err(error) => Err(format!(r#""{name}_base64" is not base64: {error}"#)),
        },
    }
}

fn timestamp(raw: &RawValue) -> Result<i64, String> {
    let text = text(raw)?;
    let milliseconds = parse_whole(&text).or_else(|| Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond()));
    milliseconds.ok_or_else(|| {
        format!(
            "timestamp {} is neither milliseconds since 1970 nor a time with its zone, such as 2026-03-01T09:30:00Z",
            Quoted(&text)
        )
    })
}

/// The parser's message without its position, since to the parser every line is the first.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    cause[..cause.floor_char_boundary(400)].replace(steers_terminal, " ")
}

fn explain(error: serde_json::Error) -> String {
    if error.is_eof() {
        return "the object does not end on this line; put each on one line, as `jq -c` does".into();
    }
    format!("column {}: {}", error.column(), cause(&error))
}
