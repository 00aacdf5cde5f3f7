//! Every topic config.

use super::*;

pub static TOPIC: Table = Table { noun: "topic config", read: TopicConfig::PROPERTIES, others: OTHERS };

properties! {
    /// A topic's values in force: its overrides on top of the broker's settings.
    pub struct TopicConfig {
        cleanup_policy: CleanupPolicy =
            list("cleanup.policy").or("delete").one_of(&["compact", "delete"]).inherits(&["log.cleanup.policy"]),
        retention_ms: i64 = long("retention.ms").or("604800000").at_least(-1)
            .inherits(&["log.retention.ms", "log.retention.minutes", "log.retention.hours"]),
        retention_bytes: i64 = long("retention.bytes").or("-1").inherits(&["log.retention.bytes"]),
        segment_bytes: i32 = int("segment.bytes").or("1073741824").at_least(1_048_576).inherits(&["log.segment.bytes"]),
        internal_segment_bytes: Option<i32> = int("internal.segment.bytes").internal(),
        segment_ms: i64 = long("segment.ms").or("604800000").at_least(1).inherits(&["log.roll.ms", "log.roll.hours"]),

        delete_retention_ms: i64 =
            long("delete.retention.ms").or("86400000").at_least(0).inherits(&["log.cleaner.delete.retention.ms"]),
        min_cleanable_dirty_ratio: f64 = double("min.cleanable.dirty.ratio").or("0.5")
            .rule(Rule::Fraction(1.0))
            .inherits(&["log.cleaner.min.cleanable.ratio"]),
        min_compaction_lag_ms: i64 =
            long("min.compaction.lag.ms").or("0").at_least(0).inherits(&["log.cleaner.min.compaction.lag.ms"]),
        max_compaction_lag_ms: i64 =
            long("max.compaction.lag.ms").or(LONG_MAX).at_least(1).inherits(&["log.cleaner.max.compaction.lag.ms"]),

        max_message_bytes: i32 = int("max.message.bytes").or("1048588").at_least(0).inherits(&["message.max.bytes"]),
        max_decompressed_message_bytes: i32 =
            int("max.decompressed.message.bytes").or("2147483639").between(1, 2_147_483_639)
            .inherits(&["max.decompressed.message.bytes"]),
        message_timestamp_type: TimestampType = string("message.timestamp.type").or("CreateTime")
            .one_of(TimestampType::NAMES)
            .inherits(&["log.message.timestamp.type"]),
        message_timestamp_before_max_ms: i64 = long("message.timestamp.before.max.ms").or(LONG_MAX).at_least(0)
            .inherits(&["log.message.timestamp.before.max.ms"]),
        message_timestamp_after_max_ms: i64 = long("message.timestamp.after.max.ms").or("3600000").at_least(0)
            .inherits(&["log.message.timestamp.after.max.ms"]),
        min_insync_replicas: i32 = int("min.insync.replicas").or("1").at_least(1).inherits(&["min.insync.replicas"]),
        errors_deadletterqueue_group_enable: bool = boolean("errors.deadletterqueue.group.enable").or("false"),

        compression_type: CompressionType =
            string("compression.type").or("producer").one_of(CompressionType::NAMES).inherits(&["compression.type"]),
        compression_gzip_level: i32 =
            int("compression.gzip.level").or("-1").rule(Rule::GzipLevel).inherits(&["compression.gzip.level"]),
        compression_zstd_level: i32 =
            int("compression.zstd.level").or("3").between(-131_072, 22).inherits(&["compression.zstd.level"]),
    }
}

static OTHERS: &[Property] = &[
    int("compression.lz4.level").or("9").between(1, 17).inherits(&["compression.lz4.level"]),
    long("file.delete.delay.ms").or("60000").at_least(0).inherits(&["log.segment.delete.delay.ms"]),
    long("flush.messages").or(LONG_MAX).at_least(1).inherits(&["log.flush.interval.messages"]),
    long("flush.ms").or(LONG_MAX).at_least(0).inherits(&["log.flush.interval.ms", "log.flush.scheduler.interval.ms"]),
    list("follower.replication.throttled.replicas").or("").rule(Rule::Replicas),
    int("index.interval.bytes").or("4096").at_least(0).inherits(&["log.index.interval.bytes"]),
    list("leader.replication.throttled.replicas").or("").rule(Rule::Replicas),
    long("local.retention.bytes").or("-2").at_least(-2).inherits(&["log.local.retention.bytes"]),
    long("local.retention.ms").or("-2").at_least(-2).inherits(&["log.local.retention.ms"]),
    boolean("preallocate").or("false").inherits(&["log.preallocate"]),
    long("remote.copy.lag.bytes").or("-1").at_least(-1).inherits(&["log.remote.copy.lag.bytes"]),
    long("remote.copy.lag.ms").or("0").at_least(-1).inherits(&["log.remote.copy.lag.ms"]),
    boolean("remote.log.copy.disable").or("false"),
    boolean("remote.log.delete.on.disable").or("false"),
    boolean("remote.storage.enable").or("false"),
    int("segment.index.bytes").or("10485760").at_least(4).inherits(&["log.index.size.max.bytes"]),
    long("segment.jitter.ms").or("0").at_least(0).inherits(&["log.roll.jitter.ms", "log.roll.jitter.hours"]),
    boolean("unclean.leader.election.enable").or("false").inherits(&["unclean.leader.election.enable"]),
];
