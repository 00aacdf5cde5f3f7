//! Every group config.

use super::*;
use crate::config::OffsetReset;
use crate::model::Isolation;

pub static GROUP: Table = Table { noun: "group config", read: GroupConfig::PROPERTIES, others: OTHERS };

properties! {
    /// A group's values in force: its overrides on top of the broker's settings.
    pub struct GroupConfig {
        consumer_session_timeout_ms: i32 = int("consumer.session.timeout.ms").or("45000").at_least(1)
            .inherits(&["group.consumer.session.timeout.ms"])
            .floor("group.consumer.min.session.timeout.ms")
            .ceiling("group.consumer.max.session.timeout.ms"),
        consumer_heartbeat_interval_ms: i32 = int("consumer.heartbeat.interval.ms").or("5000").at_least(1)
            .inherits(&["group.consumer.heartbeat.interval.ms"])
            .floor("group.consumer.min.heartbeat.interval.ms")
            .ceiling("group.consumer.max.heartbeat.interval.ms"),
        consumer_assignment_interval_ms: i32 = int("consumer.assignment.interval.ms").or("1000").at_least(0)
            .inherits(&["group.consumer.assignment.interval.ms"])
            .floor("group.consumer.min.assignment.interval.ms")
            .ceiling("group.consumer.max.assignment.interval.ms"),

        streams_session_timeout_ms: i32 = int("streams.session.timeout.ms").or("45000").at_least(1)
            .inherits(&["group.streams.session.timeout.ms"])
            .floor("group.streams.min.session.timeout.ms")
            .ceiling("group.streams.max.session.timeout.ms"),
        streams_heartbeat_interval_ms: i32 = int("streams.heartbeat.interval.ms").or("5000").at_least(1)
            .inherits(&["group.streams.heartbeat.interval.ms"])
            .floor("group.streams.min.heartbeat.interval.ms")
            .ceiling("group.streams.max.heartbeat.interval.ms"),
        streams_assignment_interval_ms: i32 = int("streams.assignment.interval.ms").or("1000").at_least(0)
            .inherits(&["group.streams.assignment.interval.ms"])
            .floor("group.streams.min.assignment.interval.ms")
            .ceiling("group.streams.max.assignment.interval.ms"),
        streams_initial_rebalance_delay_ms: i32 = int("streams.initial.rebalance.delay.ms").or("3000").at_least(0)
            .inherits(&["group.streams.initial.rebalance.delay.ms"]),
        streams_num_standby_replicas: i32 = int("streams.num.standby.replicas").or("0").at_least(0)
            .inherits(&["group.streams.num.standby.replicas"])
            .ceiling("group.streams.max.standby.replicas"),
        streams_num_warmup_replicas: i32 = int("streams.num.warmup.replicas").or("2").at_least(0)
            .inherits(&["group.streams.num.warmup.replicas"])
            .ceiling("group.streams.max.warmup.replicas").internal(),
        streams_acceptable_recovery_lag: i64 = long("streams.acceptable.recovery.lag").or("10000").at_least(0)
            .inherits(&["group.streams.acceptable.recovery.lag"]).internal(),
        streams_task_offset_interval_ms: i32 = int("streams.task.offset.interval.ms").or("60000").at_least(1)
            .inherits(&["group.streams.task.offset.interval.ms"])
            .floor("group.streams.min.task.offset.interval.ms").internal(),
        streams_rack_aware_assignment_tags: Vec<String> = list("streams.rack.aware.assignment.tags").or("")
            .inherits(&["group.streams.rack.aware.assignment.tags"]),

        share_session_timeout_ms: i32 = int("share.session.timeout.ms").or("45000").at_least(1)
            .inherits(&["group.share.session.timeout.ms"])
            .floor("group.share.min.session.timeout.ms")
            .ceiling("group.share.max.session.timeout.ms"),
        share_heartbeat_interval_ms: i32 = int("share.heartbeat.interval.ms").or("5000").at_least(1)
            .inherits(&["group.share.heartbeat.interval.ms"])
            .floor("group.share.min.heartbeat.interval.ms")
            .ceiling("group.share.max.heartbeat.interval.ms"),
        share_assignment_interval_ms: i32 = int("share.assignment.interval.ms").or("1000").at_least(0)
            .inherits(&["group.share.assignment.interval.ms"])
            .floor("group.share.min.assignment.interval.ms")
            .ceiling("group.share.max.assignment.interval.ms"),
        share_auto_offset_reset: OffsetReset = string("share.auto.offset.reset").or("latest").rule(Rule::OffsetReset),
        share_isolation_level: Isolation =
            string("share.isolation.level").or("read_uncommitted").one_of(&["read_committed", "read_uncommitted"]),
        share_record_lock_duration_ms: i32 = int("share.record.lock.duration.ms").or("30000").at_least(1000)
            .inherits(&["group.share.record.lock.duration.ms"])
            .floor("group.share.min.record.lock.duration.ms")
            .ceiling("group.share.max.record.lock.duration.ms"),
        share_delivery_count_limit: i32 = int("share.delivery.count.limit").or("5").at_least(2)
            .inherits(&["group.share.delivery.count.limit"])
            .floor("group.share.min.delivery.count.limit")
            .ceiling("group.share.max.delivery.count.limit"),
        share_partition_max_record_locks: i32 = int("share.partition.max.record.locks").or("2000").at_least(100)
            .inherits(&["group.share.partition.max.record.locks"])
            .floor("group.share.min.partition.max.record.locks")
            .ceiling("group.share.max.partition.max.record.locks"),
        share_renew_acknowledge_enable: bool = boolean("share.renew.acknowledge.enable").or("true"),
        errors_deadletterqueue_topic_name: String = string("errors.deadletterqueue.topic.name").or(""),
        errors_deadletterqueue_copy_record_enable: bool = boolean("errors.deadletterqueue.copy.record.enable").or("false"),
    }
}

static OTHERS: &[Property] = &[
    boolean("consumer.assignor.offload.enable")
        .or("true")
        .inherits(&["group.consumer.assignor.offload.enable"])
        .internal(),
    boolean("share.assignor.offload.enable").or("true").inherits(&["group.share.assignor.offload.enable"]).internal(),
    string("streams.assignor.name").or("sticky").inherits(&["group.streams.assignors"]),
    boolean("streams.assignor.offload.enable")
        .or("true")
        .inherits(&["group.streams.assignor.offload.enable"])
        .internal(),
];
