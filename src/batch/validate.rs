//! What a produced batch must satisfy, in the order in which Kafka checks it.

use bytes::Bytes;

use super::{Attributes, Batch, BatchError, Builder, Codec, HEADER_BYTES, Header, NO_TIMESTAMP, Record};
use crate::config::{CompressionType, TimestampType, TopicConfig};

/// More than any batch of a default producer holds, and small enough that a refusal stays a small reply.
pub const MAX_REPORTED_FAULTS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordFault {
    pub index: i32,
    pub rule: RecordRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordRule {
    #[error("a compacted topic needs a key on every record")]
    NeedsKey,
    #[error("timestamp {0} is further in the past than the topic's message.timestamp.before.max.ms allows")]
    TimestampTooOld(i64),
    #[error("timestamp {0} is further in the future than the topic's message.timestamp.after.max.ms allows")]
    TimestampTooNew(i64),
    #[error("only the broker may mark a timestamp as LogAppendTime")]
    TimestampType,
}

impl Batch {
    /// Reads the one batch that a producer sends for a partition. It is unchecked until [`Self::validate`].
    pub fn produced(bytes: Bytes) -> Result<Self, BatchError> {
        let header = Header::parse(&bytes)?;
        match bytes.len().checked_sub(header.size()) {
            None => Err(BatchError::Truncated),
            Some(0) => Ok(Self { header, body: bytes.slice(HEADER_BYTES..) }),
            Some(_) => Err(BatchError::SeveralBatches),
        }
    }

    /// Checks a produced batch against its topic's rules, and returns it as it is to be stored. It may decompress to
    /// `max_bytes`.
    pub fn validate(self, config: &TopicConfig, now_ms: i64, max_bytes: usize) -> Result<Self, BatchError> {
        if self.header.base_offset != 0 {
            return Err(BatchError::Invalid("its base offset must be 0"));
        }
        self.check_message_size(config)?;
        if self.header.checksum(&self.body) != self.header.crc {
            return Err(BatchError::Corrupt("its CRC does not match its bytes"));
        }
        check_header(&self.header)?;

        let claims_append_time = self.header.attributes.has(Attributes::LOG_APPEND_TIME);
        let sent_codec = self.header.attributes.codec()?;
        let max_record_bytes = if sent_codec == Codec::None { i32::MAX } else { config.max_decompressed_message_bytes };
        let contents = self.contents_within(max_bytes)?;
        let mut faults = Vec::new();
        let mut max_timestamp = NO_TIMESTAMP;
        let mut numbered_in_order = true;
        for (index, record) in (0..).zip(contents.records().at_most(max_record_bytes as usize)) {
            let record = record?;
            max_timestamp = max_timestamp.max(record.timestamp);
            numbered_in_order &= record.offset == i64::from(index);
            if let Some(rule) = broken_rule(&record, claims_append_time, config, now_ms)
                && faults.len() < MAX_REPORTED_FAULTS
            {
                faults.push(RecordFault { index, rule });
            }
        }
        if !faults.is_empty() {
            return Err(BatchError::Records(faults));
        }

        let codec = stored_codec(config.compression_type).unwrap_or(sent_codec);
        let batch = if codec == sent_codec && numbered_in_order {
            self
        } else {
            let mut builder = Builder::like(Header { last_offset_delta: -1, ..self.header });
            for record in contents.records() {
                builder.append(record?);
            }
            builder.finish(codec)
        };
        batch.check_message_size(config)?;
        if batch.size() > config.segment_bytes as usize {
            return Err(BatchError::LargerThanSegment { size: batch.size(), limit: config.segment_bytes });
        }
        Ok(match config.message_timestamp_type {
            TimestampType::CreateTime => batch.stamped(false, max_timestamp),
            TimestampType::LogAppendTime => batch.stamped(true, now_ms),
        })
    }

    /// Whether [`Self::validate`] will decompress or compress it.
    pub fn needs_a_codec(&self, config: &TopicConfig) -> bool {
        self.header.attributes.codec() != Ok(Codec::None)
            || stored_codec(config.compression_type).is_some_and(|codec| codec != Codec::None)
    }

    fn check_message_size(&self, config: &TopicConfig) -> Result<(), BatchError> {
        let limit = config.max_message_bytes;
        if self.size() > limit as usize { Err(BatchError::TooLarge { size: self.size(), limit }) } else { Ok(()) }
    }

    /// Some clients leave the max timestamp unset, and lookups by time and retention depend on it.
    fn stamped(self, by_broker: bool, max_timestamp: i64) -> Self {
        let attributes = self.header.attributes.with(Attributes::LOG_APPEND_TIME, by_broker);
        let header = Header { attributes, max_timestamp, ..self.header };
        if header == self.header { self } else { Self::seal(header, self.body) }
    }
}

fn check_header(header: &Header) -> Result<(), BatchError> {
    let fault = if header.record_count <= 0 {
        "it has no records"
    } else if header.last_offset_delta != header.record_count - 1 {
        "its last offset delta disagrees with its record count"
    } else if header.is_control() {
        "only the broker may write control batches"
    } else if header.producer().is_some() && header.base_sequence < 0 {
        "it has a producer id but no sequence number"
    } else {
        return Ok(());
    };
    Err(BatchError::Invalid(fault))
}

#[inline(always)]
fn broken_rule(record: &Record<'_>, claims_append_time: bool, config: &TopicConfig, now_ms: i64) -> Option<RecordRule> {
    let timestamp = record.timestamp;
    if config.cleanup_policy.compact && record.key.is_none() {
        Some(RecordRule::NeedsKey)
    } else if config.message_timestamp_type == TimestampType::LogAppendTime || timestamp == NO_TIMESTAMP {
        claims_append_time.then_some(RecordRule::TimestampType)
    } else if now_ms.saturating_sub(timestamp) > config.message_timestamp_before_max_ms {
        Some(RecordRule::TimestampTooOld(timestamp))
    } else if timestamp.saturating_sub(now_ms) > config.message_timestamp_after_max_ms {
        Some(RecordRule::TimestampTooNew(timestamp))
    } else {
        None
    }
}

/// The codec that a topic stores in, or `None` if it keeps the producer's.
fn stored_codec(compression: CompressionType) -> Option<Codec> {
    match compression {
        CompressionType::Producer => None,
        CompressionType::Uncompressed => Some(Codec::None),
        CompressionType::Gzip => Some(Codec::Gzip),
        CompressionType::Snappy => Some(Codec::Snappy),
        CompressionType::Lz4 => Some(Codec::Lz4),
        CompressionType::Zstd => Some(Codec::Zstd),
    }
}
