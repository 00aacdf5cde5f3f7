//! Every way in which Ottla is meant to differ from Apache Kafka. Each is named by a test, through `Broker::differs`,
//! and `docs/compatibility.md` is generated from this list.

pub struct Difference {
    pub name: &'static str,
    /// Whether `--strict` leaves it in place.
    pub under_strict: bool,
    pub kafka: &'static str,
    pub ottla: &'static str,
    pub reason: &'static str,
}

macro_rules! differences {
    ($($name:ident { $($field:ident: $value:expr,)* })*) => {
        $(pub const $name: &Difference = &Difference { name: stringify!($name), $($field: $value),* };)*
        pub const ALL: &[&Difference] = &[$($name),*];
    };
}

differences! {
    READY_WHEN_ANSWERED {
        under_strict: true,
        kafka: "A new topic, a config change or a coordinator is ready a moment after the request for it is answered",
        ottla: "It is ready on every connection before the answer",
        reason: "The gap fails tests at random, and no application can depend on it",
    }
    TRANSACTION_COMPLETE_WHEN_ANSWERED {
        under_strict: true,
        kafka: "Answers EndTxn before the markers are written, and CONCURRENT_TRANSACTIONS to requests until they are",
        ottla: "Answers once the records are readable, and makes other requests wait for that instead of refusing them",
        reason: "Clients back off for 20 ms or more after the refusal, in nearly every transaction",
    }
    FENCED_PRODUCER_ABORTS_NOTHING {
        under_strict: true,
        kafka: "A fenced producer's InitProducerId aborts its successor's open transaction before it is refused",
        ottla: "It is refused, and the transaction goes on",
        reason: "Fencing exists so that the old producer cannot disturb the new one",
    }
    REFUSED_RETRY {
        under_strict: true,
        kafka: "After it refuses a late retry from an old-protocol transaction, it refuses the producer's next batch as out of order",
        ottla: "Accepts the batch whose sequence comes next",
        reason: "It is in order",
    }
    ABORTED_LIST_IS_SORTED {
        under_strict: true,
        kafka: "A fetch lists aborted transactions in the order they were aborted",
        ottla: "It lists them by first offset",
        reason: "kafkajs and older franz-go do not sort the list, and deliver aborted records otherwise",
    }
    FIRST_REBALANCE {
        under_strict: false,
        kafka: "Waits 3 s before a new group's first rebalance",
        ottla: "Waits 20 ms after each join, and 200 ms at most",
        reason: "That is enough for members started together to share a generation",
    }
    HELD_HEARTBEATS {
        under_strict: false,
        kafka: "Classic members hear of a rebalance at their next heartbeat",
        ottla: "Holds the reply to a heartbeat, for clients known to allow it, and answers when a rebalance starts",
        reason: "Each round of a rebalance is up to 3 s shorter",
    }
    QUICK_HEARTBEATS {
        under_strict: false,
        kafka: "Members of consumer, share and streams groups heartbeat every 5 s, and are assigned once a second at most",
        ottla: "Asks for a heartbeat every 100 ms, or 10 ms while partitions move, and assigns at once",
        reason: "Each step of a handover waits for a heartbeat",
    }
    UNKNOWN_GROUP_HEARTBEAT {
        under_strict: true,
        kafka: "Answers GROUP_ID_NOT_FOUND to a consumer, share or streams heartbeat for a group that it does not know",
        ottla: "Answers UNKNOWN_MEMBER_ID",
        reason: "Members then join again after the broker is wiped; the other code stops Java and makes librdkafka loop",
    }
    GONE_MEMBERS {
        under_strict: false,
        kafka: "A rebalance waits for the session of a member whose process has ended",
        ottla: "A join or a rebalance first removes the dynamic members that have closed their connections",
        reason: "A restarted application does not wait up to 45 s for its predecessor",
    }
    EARLY_FETCH_REPLY {
        under_strict: false,
        kafka: "A waiting Fetch delays the requests behind it and the end of a rebalance",
        ottla: "Answers it when another kind of request arrives behind it, when a group that reads its topic rebalances, or after 2 ms while sarama is committing",
        reason: "The client has something better to do than wait",
    }
    RELEASE_WAKES_FETCH {
        under_strict: true,
        kafka: "A ShareFetch that is waiting gets a record that another member has released when its wait ends",
        ottla: "It gets it at once",
        reason: "The record is there to be had",
    }
    SUSPECTS_GO_APART {
        under_strict: true,
        kafka: "Near its delivery limit, a share group's record comes in a smaller lot, with any of its neighbours",
        ottla: "It comes only with those that have been delivered as often",
        reason: "A record that crashes its consumer then uses up no other record's deliveries",
    }
    FETCH_OF_UNKNOWN_PARTITION {
        under_strict: true,
        kafka: "A Fetch that names an unknown partition still waits for records from the others",
        ottla: "Answers at once, as both do when a partition fails in any other way",
        reason: "The client learns sooner that its metadata is stale",
    }
    REBALANCE_ON_NEW_PARTITIONS {
        under_strict: false,
        kafka: "A classic group notices added partitions when its leader next refreshes its metadata",
        ottla: "Starts a rebalance in the groups that subscribe to the topic",
        reason: "The refresh can be 5 minutes away",
    }
    REPLICATION_FACTOR {
        under_strict: false,
        kafka: "Refuses a replication factor above the number of brokers",
        ottla: "Accepts it, and keeps one copy",
        reason: "Settings written for production work unchanged",
    }
    BROKER_CHOOSES_PARTITION {
        under_strict: false,
        kafka: "Refuses a Produce to partition -1",
        ottla: "Chooses each record's partition: Murmur2 of the key, or round-robin without one",
        reason: "A producer needs no partitioner of its own",
    }
    OLD_ADMIN_VERSIONS {
        under_strict: true,
        kafka: "Closes the connection on CreateTopics 0 and 1 and DeleteTopics 0",
        ottla: "Serves them",
        reason: "kafka-go before 0.4.48 sends them whatever is advertised",
    }
    NO_CLUSTER_DEFAULTS {
        under_strict: true,
        kafka: "A new cluster has `min.insync.replicas` set as a cluster-wide config, and refuses to remove it",
        ottla: "It has the same value as a plain default",
        reason: "Kafka needs it there to track eligible leader replicas, and Ottla keeps no replicas",
    }
    PADDED_GROUP_CONFIG {
        under_strict: true,
        kafka: "Accepts some numbers with spaces around them in a group's config, and then does not apply it",
        ottla: "Applies it",
        reason: "A change that is accepted should take effect",
    }
    KAFKA_FAILS {
        under_strict: true,
        kafka: "Answers UNKNOWN_SERVER_ERROR, or nothing, to some requests that make no sense, such as one for a topic with an empty name",
        ottla: "Answers with the code that names the fault",
        reason: "The client learns what to correct",
    }
    INTERNAL_TOPICS {
        under_strict: true,
        kafka: "Keeps groups, offsets and transactions in internal topics that can be read",
        ottla: "Lists `__consumer_offsets`, which stays empty and is in no transaction, and has no other internal topic",
        reason: "That state is in the journal, where it changes together with topics and loads at once",
    }
    DELETED_MAX_TIMESTAMP {
        under_strict: true,
        kafka: "ListOffsets for the highest timestamp can give a record that DeleteRecords has removed",
        ottla: "It looks only at the records that are left",
        reason: "A consumer that seeks to the answer can read from it",
    }
    REFUSAL_CREATES_NO_GROUP {
        under_strict: true,
        kafka: "A JoinGroup without protocols, or a commit with too much metadata, is refused and yet creates its group",
        ottla: "It creates nothing",
        reason: "A refused request changes nothing",
    }
    SHUTDOWN_REQUESTS {
        under_strict: true,
        kafka: "Forgets a request to shut a Streams application down if it comes with the group's first join, and obeys one from a leave that it refuses",
        ottla: "Obeys every such request that it accepts, and no other",
        reason: "Members should stop when one of them asks, and only then",
    }
    TASKS_ARE_REPEATED {
        under_strict: true,
        kafka: "Tells a streams member its tasks only when they change",
        ottla: "Also tells one that lists other tasks than its own",
        reason: "The earlier reply may have been lost",
    }
    CURRENT_SUBSCRIPTIONS {
        under_strict: true,
        kafka: "While a classic group rebalances, OffsetDelete protects the topics of its previous generation",
        ottla: "It protects the topics that the members subscribe to now",
        reason: "Those are the offsets that the members are about to read",
    }
    APIS_LEFT_OUT {
        under_strict: true,
        kafka: "Serves the APIs that are listed at the end of the next section, and names a share coordinator",
        ottla: "Does not advertise them, and names none",
        reason: "Clients and tools skip what is not advertised, and would trust a stub",
    }
    DOUBLED_SCRAM_NONCE {
        under_strict: true,
        kafka: "Refuses a SCRAM proof whose nonce starts with the client's nonce twice",
        ottla: "Accepts it",
        reason: "librdkafka before 2.6.1 sends it",
    }
    SECOND_LOGIN {
        under_strict: true,
        kafka: "Lets a client log in again on the same connection only if its session has a lifetime",
        ottla: "Always lets it, as the same user and by the same mechanism",
        reason: "Refusing protects nothing",
    }
    PRODUCER_IDS {
        under_strict: true,
        kafka: "Gives out producer ids from 0 on a new data folder",
        ottla: "Does not give out the ids of an earlier data folder again",
        reason: "Producers often outlive a development broker that is wiped",
    }
}
