//! The latest offset of each key in a stretch of the log, in bounded memory.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

/// A key is known by 96 bits of a secretly keyed hash. Among ten million keys, two share them once in 10^15 times.
type Fingerprint = [u32; 3];

struct Entry {
    key: Fingerprint,
    offset_delta: u32,
}

pub struct LatestOffsets {
    base_offset: i64,
    max_keys: usize,
    hashers: [RandomState; 2],
    table: HashTable<Entry>,
}

impl LatestOffsets {
    pub fn new(base_offset: i64, max_bytes: usize) -> Self {
        // The table doubles when it is seven eighths full, and holds the old slots and the new while it does.
        let slots = (max_bytes / 3 * 2 / (size_of::<Entry>() + 1)).max(8);
        let max_keys = (1 << slots.ilog2()) / 8 * 7;
        Self { base_offset, max_keys, hashers: Default::default(), table: HashTable::new() }
    }

    /// Notes a record that follows all those noted before. It returns false if there is no room for it.
    pub fn insert(&mut self, key: &[u8], offset: i64) -> bool {
        let Ok(offset_delta) = u32::try_from(offset - self.base_offset) else { return self.restart_at(key, offset) };
        let key = self.fingerprint(key);
        if let Some(entry) = self.table.find_mut(slot_hash(key), |entry| entry.key == key) {
            entry.offset_delta = offset_delta;
        } else if self.table.len() < self.max_keys {
            self.table.insert_unique(slot_hash(key), Entry { key, offset_delta }, |entry| slot_hash(entry.key));
        } else {
            return false;
        }
        true
    }

    /// The first record always fits, however long the gap before it.
    fn restart_at(&mut self, key: &[u8], offset: i64) -> bool {
        self.table.is_empty() && {
            self.base_offset = offset;
            self.insert(key, offset)
        }
    }

    pub fn has_later(&self, key: &[u8], offset: i64) -> bool {
        let key = self.fingerprint(key);
        let entry = self.table.find(slot_hash(key), |entry| entry.key == key);
        entry.is_some_and(|entry| self.base_offset + i64::from(entry.offset_delta) > offset)
    }

    fn fingerprint(&self, key: &[u8]) -> Fingerprint {
        let [first, second] = self.hashers.each_ref().map(|hasher| hasher.hash_one(key));
        [first as u32, (first >> 32) as u32, second as u32]
    }
}

fn slot_hash([low, high, _]: Fingerprint) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_is_within_its_budget_and_still_takes_known_keys() {
        let mut latest = LatestOffsets::new(0, 1 << 20);
        let count = (0i64..).take_while(|number| latest.insert(&number.to_be_bytes(), *number)).count() as i64;
        assert!(count > 20_000 && latest.table.allocation_size() * 3 / 2 <= 1 << 20, "{count} keys");

        let key = 7i64.to_be_bytes();
        assert!(!latest.has_later(&key, 7));
        assert!(latest.insert(&key, count) && latest.has_later(&key, 7));
    }

    #[test]
    fn offsets_too_far_apart_end_the_stretch_but_never_before_it_begins() {
        let mut latest = LatestOffsets::new(0, 0);
        assert!(latest.insert(b"a", 1 << 40) && latest.has_later(b"a", 5));
        assert!(!latest.insert(b"b", 1 << 41));
    }
}
