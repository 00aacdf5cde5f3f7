//! The latest offset of each key in a stretch of the log, in bounded memory.

use std::hash::{BuildHasher, Hasher, RandomState};

use hashbrown::HashTable;

/// A table holds its old slots and its new while it doubles, so many small ones waste less than one large.
const MAX_SHARD_SLOTS: usize = 1 << 16;

/// A key is known by 96 bits of a secretly keyed hash. Among ten million keys, two share them once in 10^15 times.
type Fingerprint = [u32; 3];

struct Entry {
    key: Fingerprint,
    offset_delta: u32,
}

pub struct LatestOffsets {
    base_offset: i64,
    max_shard_keys: usize,
    hasher: RandomState,
    shards: Vec<HashTable<Entry>>,
}

impl LatestOffsets {
    pub fn new(base_offset: i64, max_bytes: usize) -> Self {
        let slots = max_bytes.min(i32::MAX as usize) / (size_of::<Entry>() + 1);
        let shard_slots = 1 << (slots / 2).clamp(8, MAX_SHARD_SLOTS).ilog2();
        // One shard's worth is for doubling, which a table does when it is seven eighths full.
        let shards = std::iter::repeat_with(HashTable::new).take((slots / shard_slots).max(2) - 1).collect();
        Self { base_offset, max_shard_keys: shard_slots / 8 * 7, hasher: RandomState::new(), shards }
    }

    /// Notes a record that follows all those noted before. It returns false if there is no room for it.
    pub fn insert(&mut self, key: &[u8], offset: i64) -> bool {
        let Ok(offset_delta) = u32::try_from(offset - self.base_offset) else { return self.restart_at(key, offset) };
        let (key, shard) = self.fingerprint(key);
        let table = &mut self.shards[shard];
        if let Some(entry) = table.find_mut(slot_hash(key), |entry| entry.key == key) {
            entry.offset_delta = offset_delta;
        } else if table.len() < self.max_shard_keys {
            table.insert_unique(slot_hash(key), Entry { key, offset_delta }, |entry| slot_hash(entry.key));
        } else {
            return false;
        }
        true
    }

    /// The first record always fits, however long the gap before it.
    fn restart_at(&mut self, key: &[u8], offset: i64) -> bool {
        self.shards.iter().all(HashTable::is_empty) && {
            self.base_offset = offset;
            self.insert(key, offset)
        }
    }

    pub fn has_later(&self, key: &[u8], offset: i64) -> bool {
        let (key, shard) = self.fingerprint(key);
        let entry = self.shards[shard].find(slot_hash(key), |entry| entry.key == key);
        entry.is_some_and(|entry| self.base_offset + i64::from(entry.offset_delta) > offset)
    }

    /// Also gives the key's shard.
    fn fingerprint(&self, key: &[u8]) -> (Fingerprint, usize) {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key);
        let first = hasher.finish();
        hasher.write_u8(0);
        let second = hasher.finish();
        ([first as u32, (first >> 32) as u32, second as u32], (second >> 32) as usize % self.shards.len())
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
        let mut latest = LatestOffsets::new(0, 4 << 20);
        let count = (0i64..).take_while(|number| latest.insert(&number.to_be_bytes(), *number)).count() as i64;
        let bytes: usize = latest.shards.iter().map(HashTable::allocation_size).sum();
        assert!(count > 100_000 && bytes <= 4 << 20, "{count} keys in {bytes} bytes");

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
