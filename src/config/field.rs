//! The Rust types that properties are read into.

use std::sync::LazyLock;

use regex::Regex;

use super::property::{Property, items, trim};
use crate::model::Isolation;

pub trait Field: Default {
    fn parse(text: &str) -> Option<Self>;

    /// Text is checked before it is kept, so only a property with neither value nor default gets `Self::default()`.
    fn of(property: &Property, given: impl Fn(&Property) -> Option<String>) -> Self {
        given(property).as_deref().or(property.default).and_then(|text| Self::parse(trim(text))).unwrap_or_default()
    }
}

macro_rules! parsed_by_std {
    ($($type:ty),*) => {
        $(impl Field for $type {
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        })*
    };
}

parsed_by_std!(i16, i32, i64, f64, String);

impl Field for bool {
    fn parse(text: &str) -> Option<Self> {
        Some(text.eq_ignore_ascii_case("true"))
    }
}

impl Field for Vec<String> {
    fn parse(text: &str) -> Option<Self> {
        Some(items(text).map(str::to_owned).collect())
    }
}

impl<T: Field> Field for Option<T> {
    fn parse(text: &str) -> Option<Self> {
        T::parse(text).map(Some)
    }
}

/// With neither, records are kept for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CleanupPolicy {
    pub delete: bool,
    pub compact: bool,
}

impl Field for CleanupPolicy {
    fn parse(text: &str) -> Option<Self> {
        let has = |policy| items(text).any(|item| item == policy);
        Some(Self { delete: has("delete"), compact: has("compact") })
    }
}

impl Field for Isolation {
    fn parse(text: &str) -> Option<Self> {
        Some(if text == "read_committed" { Self::ReadCommitted } else { Self::ReadUncommitted })
    }
}

/// Where a share group starts in a partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OffsetReset {
    #[default]
    Latest,
    Earliest,
    ByDuration {
        millis: i64,
    },
}

impl Field for OffsetReset {
    fn parse(text: &str) -> Option<Self> {
        // Java's durations: days at most, and a fraction only of seconds.
        static BY_DURATION: LazyLock<Regex> = LazyLock::new(|| {
            let time = r"T(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+(?:[.,][0-9]{0,9})?)S)?";
            Regex::new(&format!("^by_duration:(?i-u)P(?:([0-9]+)D)?(?:{time})?$")).expect("a valid pattern")
        });
        match text {
            "latest" => Some(Self::Latest),
            "earliest" => Some(Self::Earliest),
            _ if text.ends_with(['P', 'p', 'T', 't']) => None,
            _ => {
                let parts = BY_DURATION.captures(text)?;
                let amounts = parts
                    .iter()
                    .skip(1)
                    .map(|part| part.map_or(Ok(0.0), |part| part.as_str().replace(',', ".").parse()));
                let millis = amounts
                    .zip([864e5, 36e5, 6e4, 1e3])
                    .map(|(amount, unit)| Some(amount.ok()? * unit))
                    .sum::<Option<f64>>()?;
                Some(Self::ByDuration { millis: millis as i64 })
            }
        }
    }
}

/// Declares an enum with Kafka's name for each variant.
macro_rules! choices {
    (pub enum $name:ident { $($(#[$attribute:meta])* $variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            $($(#[$attribute])* $variant,)*
        }

        impl $name {
            pub const NAMES: &[&str] = &[$($text),*];
        }

        impl Field for $name {
            fn parse(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

choices! {
    pub enum TimestampType {
        #[default]
        CreateTime = "CreateTime",
        LogAppendTime = "LogAppendTime",
    }
}

choices! {
    pub enum CompressionType {
        /// Keeps whatever the producer chose.
        #[default]
        Producer = "producer",
        Uncompressed = "uncompressed",
        Gzip = "gzip",
        Snappy = "snappy",
        Lz4 = "lz4",
        Zstd = "zstd",
    }
}
