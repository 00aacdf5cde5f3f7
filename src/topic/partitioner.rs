use std::sync::atomic::{AtomicU64, Ordering};

use murmur2::{KAFKA_SEED, murmur2};

/// Chooses partitions for one topic's records, for writers that leave the choice to the broker.
#[derive(Debug, Default)]
pub struct Partitioner {
    keyless_records: AtomicU64,
}

impl Partitioner {
    /// A key goes where Java's producer would send it. Records without one take turns.
    pub fn partition(&self, key: Option<&[u8]>, partition_count: i32) -> i32 {
        let number = match key {
            // Java clears the sign bit, which is not the same as taking the absolute value.
            Some(key) => u64::from(murmur2(key, KAFKA_SEED) & 0x7fff_ffff),
            None => self.keyless_records.fetch_add(1, Ordering::Relaxed),
        };
        (number % u64::from(partition_count.unsigned_abs())) as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_go_where_javas_producer_sends_them() {
        let partitioner = Partitioner::default();
        let keys = ["", "a", "order-1", "customer-42", "größe"];
        assert_eq!(keys.map(|key| partitioner.partition(Some(key.as_bytes()), 1000)), [681, 524, 326, 153, 84]);
    }

    #[test]
    fn keyless_records_spread_evenly_across_threads() {
        let partitioner = Partitioner::default();
        let chosen: Vec<i32> = std::thread::scope(|scope| {
            let write = || (0..300).map(|_| partitioner.partition(None, 3)).collect::<Vec<_>>();
            [(); 4].map(|()| scope.spawn(write)).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!([0, 1, 2].map(|partition| chosen.iter().filter(|&&other| other == partition).count()), [400; 3]);
    }
}
