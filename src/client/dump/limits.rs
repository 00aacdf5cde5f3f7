//! What a topic's configs, its own or inherited, would do to the records of a load.

use crate::client::{Config, now_ms};

/// No batch is smaller than its header.
const BATCH_HEADER_BYTES: u64 = 61;
/// More than a record's framing takes in a batch, so that sizes err towards keeping records.
const FRAMING_BYTES: u64 = 32;

pub struct Limits {
    /// Records from before this time would be deleted.
    pub oldest_kept_ms: i64,
    /// For each partition.
    pub kept_bytes: u64,
    pub batch_bytes: u64,
    pub replaces_timestamps: bool,
    /// How far a timestamp may lie before the present, and after it.
    pub skew_ms: (i64, i64),
    /// By partition.
    loaded_bytes: Vec<u64>,
    /// The clock is read again only for a timestamp that this reading would not let through.
    clock_ms: i64,
}

impl Limits {
    pub fn new(configs: &[Config], partition_count: usize) -> Self {
        let get = |name| Config::value_in(configs, name);
        let limit = |name| get(name).and_then(|value| value.parse::<i64>().ok()).filter(|limit| *limit >= 0);
        let deletes = get("cleanup.policy").is_some_and(|policy| policy.contains("delete"));
        let retention = |name| limit(name).filter(|_| deletes);
        let skew = |name| limit(name).unwrap_or(i64::MAX);
        Self {
            oldest_kept_ms: retention("retention.ms").map_or(0, |limit| now_ms() - limit),
            kept_bytes: retention("retention.bytes").map_or(u64::MAX, i64::cast_unsigned),
            batch_bytes: limit("max.message.bytes").map_or(u64::MAX, i64::cast_unsigned),
            replaces_timestamps: get("message.timestamp.type") == Some("LogAppendTime"),
            skew_ms: (skew("message.timestamp.before.max.ms"), skew("message.timestamp.after.max.ms")),
            loaded_bytes: vec![0; partition_count],
            clock_ms: now_ms(),
        }
    }

    /// A record without a timestamp ages from when it is written.
    pub fn is_too_old(&self, timestamp: i64) -> bool {
        (0..self.oldest_kept_ms).contains(&timestamp)
    }

    /// Counts a record, and says whether its partition now has more of the load than it keeps.
    pub fn overflows(&mut self, partition: i32, size_bytes: u64) -> bool {
        let loaded = &mut self.loaded_bytes[partition as usize];
        *loaded += size_bytes + FRAMING_BYTES;
        *loaded + BATCH_HEADER_BYTES > self.kept_bytes
    }

    pub fn may_be_too_large(&self, size_bytes: u64) -> bool {
        self.is_too_large(size_bytes + FRAMING_BYTES)
    }

    pub fn is_too_large(&self, size_bytes: u64) -> bool {
        size_bytes + BATCH_HEADER_BYTES > self.batch_bytes
    }

    /// The config by which the broker would refuse this timestamp.
    pub fn refusing(&mut self, timestamp: i64) -> Option<&'static str> {
        if timestamp < 0 || self.replaces_timestamps {
            return None;
        }
        if timestamp - self.clock_ms > self.skew_ms.1 || self.skew_ms.0 < i64::MAX {
            self.clock_ms = now_ms();
        }
        match timestamp - self.clock_ms {
            ahead if ahead > self.skew_ms.1 => Some("message.timestamp.after.max.ms"),
            ahead if -ahead > self.skew_ms.0 => Some("message.timestamp.before.max.ms"),
            _ => None,
        }
    }
}
