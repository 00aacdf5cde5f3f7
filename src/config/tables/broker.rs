//! The broker properties that Ottla reads itself.

use super::*;

pub static BROKER: Table = Table { noun: "broker property", read: Settings::PROPERTIES, others: broker_others::OTHERS };

properties! {
    /// The broker's values in force.
    pub struct Settings {
        node_id: i32 = int("node.id").or("1").at_least(0).inherits(&["broker.id"]),
        broker_rack: Option<String> = string("broker.rack"),
        listeners: String = list("listeners").or("PLAINTEXT://:9092").not_empty().per_node(),
        advertised_listeners: Option<String> = list("advertised.listeners").not_empty().per_node(),
        listener_security_protocol_map: String =
            string("listener.security.protocol.map").or("SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT").per_node(),
        controller_listener_names: Option<String> = list("controller.listener.names").not_empty(),
        authorizer_class_name: String = string("authorizer.class.name").or(""),
        log_dirs: Option<String> = list("log.dirs").not_empty(),
        log_dir: String = list("log.dir").or("/tmp/kafka-logs").not_empty(),

        super_users: String = string("super.users").or("").internal(),
        allow_everyone_if_no_acl_found: bool = boolean("allow.everyone.if.no.acl.found").or("false").internal(),
        quota_window_num: i32 = int("quota.window.num").or("11").at_least(1),
        quota_window_size_seconds: i32 = int("quota.window.size.seconds").or("1").at_least(1),
        controller_quota_window_num: i32 = int("controller.quota.window.num").or("11").at_least(1),
        controller_quota_window_size_seconds: i32 =
            int("controller.quota.window.size.seconds").or("1").at_least(1),
        sasl_server_max_receive_size: i32 = int("sasl.server.max.receive.size").or("524288"),
        connection_failed_authentication_delay_ms: i32 =
            int("connection.failed.authentication.delay.ms").or("100").at_least(0),
        max_connections_per_ip_overrides: String = string("max.connections.per.ip.overrides").or("").dynamic(),

        socket_request_max_bytes: i32 = int("socket.request.max.bytes").or("104857600").at_least(1),
        connections_max_idle_ms: i64 = long("connections.max.idle.ms").or("600000"),
        max_connections: i32 = int("max.connections").or(INT_MAX).at_least(0).dynamic(),
        max_connections_per_ip: i32 = int("max.connections.per.ip").or(INT_MAX).at_least(0).dynamic(),
        queued_max_request_bytes: i64 = long("queued.max.request.bytes").or("-1"),
        message_max_bytes: i32 = int("message.max.bytes").or("1048588").at_least(0).dynamic(),
        max_decompressed_message_bytes: i32 =
            int("max.decompressed.message.bytes").or("2147483639").between(1, 2_147_483_639).dynamic(),
        fetch_max_bytes: i32 = int("fetch.max.bytes").or("57671680").at_least(1024),
        max_incremental_fetch_session_cache_slots: i32 =
            int("max.incremental.fetch.session.cache.slots").or("1000").at_least(0),
        max_request_partition_size_limit: i32 = int("max.request.partition.size.limit").or("2000").at_least(1),

        auto_create_topics_enable: bool = boolean("auto.create.topics.enable").or("true"),
        delete_topic_enable: bool = boolean("delete.topic.enable").or("true"),
        num_partitions: i32 = int("num.partitions").or("1").at_least(1),
        default_replication_factor: i32 = int("default.replication.factor").or("1"),

        log_retention_check_interval_ms: i64 = long("log.retention.check.interval.ms").or("300000").at_least(1),
        log_initial_task_delay_ms: i64 = long("log.initial.task.delay.ms").or("30000").at_least(0).internal(),
        log_cleaner_enable: bool = boolean("log.cleaner.enable").or("true"),
        log_cleaner_backoff_ms: i64 = long("log.cleaner.backoff.ms").or("15000").at_least(0).dynamic(),
        log_cleaner_dedupe_buffer_size: i64 = long("log.cleaner.dedupe.buffer.size").or("134217728").dynamic(),

        offsets_topic_num_partitions: i32 = int("offsets.topic.num.partitions").or("50").at_least(1),
        offset_metadata_max_bytes: i32 = int("offset.metadata.max.bytes").or("4096"),
        offsets_retention_minutes: i32 = int("offsets.retention.minutes").or("10080").at_least(1),
        offsets_retention_check_interval_ms: i64 = long("offsets.retention.check.interval.ms").or("600000").at_least(1),

        group_coordinator_rebalance_protocols: Vec<String> =
            list("group.coordinator.rebalance.protocols").or("classic,consumer,streams")
            .one_of(&["consumer", "classic", "share", "streams"])
            .not_empty(),
        group_initial_rebalance_delay_ms: i32 = int("group.initial.rebalance.delay.ms").or("3000"),
        group_min_session_timeout_ms: i32 = int("group.min.session.timeout.ms").or("6000"),
        group_max_session_timeout_ms: i32 = int("group.max.session.timeout.ms").or("1800000"),
        group_max_size: i32 = int("group.max.size").or(INT_MAX).at_least(1),

        group_consumer_assignors: Vec<String> = list("group.consumer.assignors").or("uniform,range").not_empty(),
        group_consumer_session_timeout_ms: i32 = int("group.consumer.session.timeout.ms").or("45000").at_least(1),
        group_consumer_heartbeat_interval_ms: i32 = int("group.consumer.heartbeat.interval.ms").or("5000").at_least(1),
        group_consumer_assignment_interval_ms: i32 =
            int("group.consumer.assignment.interval.ms").or("1000").at_least(0).dynamic(),
        group_consumer_max_size: i32 = int("group.consumer.max.size").or(INT_MAX).at_least(1),
        group_consumer_migration_policy: String = string("group.consumer.migration.policy").or("bidirectional")
            .rule(Rule::AnyCaseOf(&["disabled", "downgrade", "upgrade", "bidirectional"])),

        group_streams_assignors: Vec<String> = list("group.streams.assignors").or("sticky").not_empty(),
        group_streams_session_timeout_ms: i32 = int("group.streams.session.timeout.ms").or("45000").at_least(1),
        group_streams_heartbeat_interval_ms: i32 = int("group.streams.heartbeat.interval.ms").or("5000").at_least(1),
        group_streams_initial_rebalance_delay_ms: i32 =
            int("group.streams.initial.rebalance.delay.ms").or("3000").at_least(0),
        group_streams_num_standby_replicas: i32 = int("group.streams.num.standby.replicas").or("0").at_least(0),
        group_streams_max_size: i32 = int("group.streams.max.size").or(INT_MAX).at_least(1),
        group_share_max_size: i32 = int("group.share.max.size").or("200").between(1, 1000),
        group_share_max_share_sessions: i32 = int("group.share.max.share.sessions").or("2000").at_least(1),
        errors_deadletterqueue_auto_create_topics_enable: bool =
            boolean("errors.deadletterqueue.auto.create.topics.enable").or("false").dynamic(),
        errors_deadletterqueue_topic_name_prefix: String =
            string("errors.deadletterqueue.topic.name.prefix").or("dlq.").dynamic(),

        producer_id_expiration_ms: i32 = int("producer.id.expiration.ms").or("86400000").at_least(1).dynamic(),
        producer_id_expiration_check_interval_ms: i32 =
            int("producer.id.expiration.check.interval.ms").or("600000").at_least(1).internal(),
        transaction_max_timeout_ms: i32 = int("transaction.max.timeout.ms").or("900000").at_least(1),
        transactional_id_expiration_ms: i32 = int("transactional.id.expiration.ms").or("604800000").at_least(1),
        transaction_abort_timed_out_transaction_cleanup_interval_ms: i32 =
            int("transaction.abort.timed.out.transaction.cleanup.interval.ms").or("10000").at_least(1),
        transaction_remove_expired_transaction_cleanup_interval_ms: i32 =
            int("transaction.remove.expired.transaction.cleanup.interval.ms").or("3600000").at_least(1),
        transaction_partition_verification_enable: bool =
            boolean("transaction.partition.verification.enable").or("true").dynamic(),
        transaction_two_phase_commit_enable: bool = boolean("transaction.two.phase.commit.enable").or("false"),
    }
    and {
        /// Gives Kafka's own timing and refusals where Ottla would spare people a wait.
        pub strict: bool,
        /// How many nodes there are after the first.
        pub extra_nodes: u8,
        /// Allows the operations by which tests break the broker and destroy its data.
        pub test_controls: bool,
        /// In a container, where the clients of its published ports seem to come from.
        pub host_addresses: Vec<std::net::IpAddr>,
        pub(in crate::config) layers: Layers,
    }
}
