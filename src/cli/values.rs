//! Parsers for the values that several commands take.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

use crate::batch::Codec;
use crate::client::{Position, now_ms};

pub fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it must be of the form KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}

/// A separator, in which `\t` stands for a tab, since shells make that hard to type.
pub fn separator(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it cannot be empty") } else { Ok(text.replace(r"\t", "\t")) }
}

/// For the types of lower layers, which know nothing of the command line.
pub fn one_of<T: Clone + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(choices.iter().map(|(name, _)| *name));
    names.try_map(move |given| {
        choices.iter().find(|(name, _)| *name == given).map(|(_, it)| it.clone()).ok_or("unknown")
    })
}

pub fn codec() -> impl TypedValueParser<Value = Codec> {
    one_of(Codec::ALL.map(|codec| (codec.name(), codec)))
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.trim().parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    span.ok()
        .and_then(|span| span.try_into().ok())
        .ok_or("it must be a duration with its unit, such as 500ms, 30s or 8d")
}

pub fn position(text: &str) -> Result<Position, &'static str> {
    let text = text.trim();
    let ago = || Some(now_ms() - duration(text.trim_end_matches("ago")).ok()?.as_millis() as i64);
    match (text.to_ascii_lowercase().as_str(), text.parse::<i64>()) {
        ("start" | "beginning" | "earliest", _) => Ok(Position::Start),
        ("end" | "latest", _) => Ok(Position::End),
        (_, Ok(offset)) if offset >= 0 => Ok(Position::Offset(offset)),
        _ => time_ms(text, TimeZone::system)
            .or_else(ago)
            .map(Position::Time)
            .ok_or("it must be start, end, an offset, a time such as 2026-03-01T09:30, or a time ago such as 15m"),
    }
}

/// A time without an offset is in `zone`.
pub fn time_ms(text: &str, zone: fn() -> TimeZone) -> Option<i64> {
    let local = || zone().to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse::<Timestamp>().ok().or_else(local).map(Timestamp::as_millisecond)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_a_word_an_offset_a_time_or_a_time_ago() {
        assert_eq!(position("Earliest"), Ok(Position::Start));
        assert_eq!(position("20260301"), Ok(Position::Offset(20_260_301)));
        assert_eq!(position("1970-01-01T01:00:02+01:00"), Ok(Position::Time(2000)));
        let (before, ago) = (now_ms(), position("1d 2h ago"));
        let Ok(Position::Time(time)) = ago else { panic!("{ago:?}") };
        assert!((before..=now_ms()).contains(&(time + 26 * 3_600_000)));
        assert!(position("-3").is_err() && position("01/02/2026").is_err());
    }
}
