//! The list of state machines, and the one place where a record of one bears on another.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Broker;
use super::control::{Control, Hosted};
use crate::config::Configs;
use crate::group::{self, Groups};
use crate::model::{Machine, Now, StorageError};
use crate::security::Security;
use crate::share::Shares;
use crate::topic::{self, Topics};
use crate::transaction::{self, Transactions};

/// A machine's place in [`State`], [`Record`] and [`Timer`].
pub trait Member: Machine {
    fn of(state: &mut State) -> &mut Self;
    fn record(record: Self::Record) -> Record;
    fn timer(timer: Self::Timer) -> Timer;
}

macro_rules! machines {
    ($($field:ident: $machine:ident,)*) => {
        #[derive(Default)]
        pub struct State {
            $(pub $field: $machine,)*
        }

        /// What the journal holds.
        #[derive(Serialize, Deserialize)]
        pub enum Record {
            $($machine(<$machine as Machine>::Record),)*
        }

        #[derive(Clone, PartialEq, Eq, Hash)]
        pub enum Timer {
            $($machine(<$machine as Machine>::Timer),)*
        }

        $(impl Member for $machine {
            fn of(state: &mut State) -> &mut Self {
                &mut state.$field
            }

            fn record(record: Self::Record) -> Record {
                Record::$machine(record)
            }

            fn timer(timer: Self::Timer) -> Timer {
                Timer::$machine(timer)
            }
        })*

        impl State {
            pub fn apply(&mut self, record: Record) {
                self.tell_siblings(&record);
                match record {
                    $(Record::$machine(record) => self.$field.apply(record),)*
                }
            }

            pub fn snapshot(&self) -> Vec<Record> {
                let mut records = Vec::new();
                $(records.extend(self.$field.snapshot().into_iter().map(Record::$machine));)*
                records
            }
        }

        impl Control {
            pub fn resume_machines(&mut self, broker: &Arc<Broker>, now: Now) -> Result<(), StorageError> {
                $(<$machine as Hosted>::resume(broker, self, now)?;)*
                Ok(())
            }

            pub fn fire(&mut self, broker: &Arc<Broker>, timer: Timer, now: Now) -> Result<(), StorageError> {
                match timer {
                    $(Timer::$machine(timer) => <$machine as Hosted>::on_timer(broker, self, timer, now),)*
                }
            }
        }
    };
}

// A machine's position is its tag in the journal, so new ones go last.
machines! {
    topics: Topics,
    configs: Configs,
    security: Security,
    groups: Groups,
    transactions: Transactions,
    shares: Shares,
}

impl State {
    /// Runs before the record's own machine applies it, so that one record changes several machines atomically.
    fn tell_siblings(&mut self, record: &Record) {
        match record {
            Record::Topics(topic::Record::Deleted(id)) => {
                self.groups.forget_topic(*id);
                self.transactions.forget_topic(*id);
                self.shares.forget_topic(*id);
            }
            Record::Groups(group::Record::Deleted(id)) => self.shares.forget_group(id),
            Record::Transactions(transaction::Record::Completed { producer_id, outcome, .. }) => {
                self.groups.end_transaction(*producer_id, *outcome);
            }
            _ => {}
        }
    }
}
