//! What the broker has promised so far.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use uuid::Uuid;

/// Never deleted, so that offsets and shares can refer to it by name.
pub const STREAM: &str = "stream";
pub const TABLE: &str = "table";
pub const SCRATCH: &str = "scratch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub name: &'static str,
    pub id: Uuid,
    pub partition: i32,
}

#[derive(Default)]
pub struct Model {
    pub logs: BTreeMap<Place, LogModel>,
    pub producer_ids: BTreeSet<i64>,
    /// Each group's offset for the first partition of `STREAM`.
    pub committed: BTreeMap<&'static str, i64>,
    /// How often retention has been advanced, by just over half of its time.
    pub era: u32,
    serial: i64,
}

#[derive(Default)]
pub struct LogModel {
    pub records: BTreeMap<i64, Written>,
    /// The highest that any client has been told of.
    pub log_start: i64,
    pub high_watermark: i64,
    /// How far anybody has asked for records to be deleted.
    pub deletable_offset: i64,
}

#[derive(Clone, Debug)]
pub struct Written {
    /// `key=value`, or the key alone for a tombstone.
    pub text: String,
    /// When it was first sent.
    pub era: u32,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Committed,
    Aborted,
    /// In the open transaction of this transactional id.
    Open(&'static str),
}

impl Model {
    /// A number that has not been used before.
    pub fn fresh(&mut self) -> i64 {
        self.serial += 1;
        self.serial
    }

    pub fn any_place(&self, random: &mut Rng) -> Option<Place> {
        random.choice(self.logs.keys()).copied()
    }

    pub fn first_place(&self, name: &str) -> Option<Place> {
        self.logs.keys().find(|place| place.name == name).copied()
    }

    pub fn note_producer_id(&mut self, id: i64) {
        assert!(self.producer_ids.insert(id), "producer id {id} was given out twice");
    }

    pub fn end_transaction(&mut self, id: &'static str, fate: Fate) {
        let records = self.logs.values_mut().flat_map(|log| log.records.values_mut());
        records.filter(|record| record.fate == Fate::Open(id)).for_each(|record| record.fate = fate);
    }
}

pub fn key_of(text: &str) -> &str {
    text.split_once('=').map_or(text, |(key, _)| key)
}
