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
    ABORTED_LIST_IS_SORTED {
        under_strict: true,
        kafka: "A fetch lists aborted transactions in the order they were aborted",
        ottla: "It lists them by first offset",
        reason: "kafkajs and older franz-go do not sort the list, and deliver aborted records otherwise",
    }
}
