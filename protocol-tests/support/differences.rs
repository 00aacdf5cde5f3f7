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
}
