//! The properties of Apache Kafka 4.4, with its types, defaults and bounds.
//!
//! A row inside `properties!` also declares a typed field. To give a property a meaning, move its row there and read
//! the field.

mod broker;
mod broker_others;
mod group;
mod topic;

pub use broker::{BROKER, Settings};
pub use group::{GROUP, GroupConfig};
pub use topic::{TOPIC, TopicConfig};

use super::field::{CleanupPolicy, CompressionType, Field, TimestampType};
use super::property::{Property, Rule, boolean, class, double, int, list, long, password, short, string};
use super::settings::Layers;
use super::table::Table;

const INT_MAX: &str = "2147483647";
const LONG_MAX: &str = "9223372036854775807";

/// Declares a struct and its rows of a table together, so that they cannot drift apart.
macro_rules! properties {
    (
        $(#[$doc:meta])*
        pub struct $name:ident { $($field:ident: $type:ty = $row:expr,)* }
        $(and { $($(#[$extra_doc:meta])* $visibility:vis $extra:ident: $extra_type:ty,)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name {
            $(pub $field: $type,)*
            $($($(#[$extra_doc])* $visibility $extra: $extra_type,)*)?
        }

        impl $name {
            const PROPERTIES: &[Property] = &[$($row),*];

            /// Fills each field from the checked text that `given` has for it, or else from its default.
            pub(in crate::config) fn read(given: impl Fn(&Property) -> Option<String>) -> Self {
                Self {
                    $($field: Field::of(const { &$row }, &given),)*
                    $($($extra: Default::default(),)*)?
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::read(|_| None)
            }
        }

        impl std::fmt::Debug for $name {
            /// Shows only the typed fields, since the text that they came from may hold passwords.
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name))$(.field(stringify!($field), &self.$field))*.finish()
            }
        }
    };
}
use properties;

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_are_unique_and_defaults_obey_their_own_rules() {
        for table in [&BROKER, &TOPIC, &GROUP] {
            let mut names = HashSet::new();
            for property in table.iter() {
                assert!(names.insert(property.name), "{} is listed twice", property.name);
                if let Some(default) = property.default {
                    assert_eq!(property.check(default), Ok(()));
                    assert_eq!(property.canonical(default), default);
                }
            }
        }
    }

    #[test]
    fn rows_refer_only_to_real_broker_properties() {
        for property in BROKER.iter().chain(TOPIC.iter()).chain(GROUP.iter()) {
            for name in property.broker_names() {
                assert!(BROKER.get(name).is_some(), "{} refers to {name}", property.name);
            }
        }
    }

    /// Inheritance looks only at what was set, which is right as long as this holds.
    #[test]
    fn a_default_is_the_same_as_the_one_that_it_would_inherit() {
        let broker_default = |name: &str| BROKER.get(name).and_then(|property| property.default);
        for property in TOPIC.iter().chain(GROUP.iter()) {
            if let (Some(own), Some(inherited)) = (property.default, property.inherited(broker_default)) {
                assert_eq!(own, inherited, "{}", property.name);
            }
        }
    }
}
