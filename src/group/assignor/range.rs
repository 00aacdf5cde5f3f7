use super::{Slot, Subscriber, subscribers_by_topic};

/// Gives each subscriber of a topic one run of its partitions, in the order of `members`.
///
/// Members with the same subscription get the same numbers in topics of the same size, which is what a join needs.
pub fn range(partition_counts: &[i32], members: &[Subscriber]) -> Vec<Vec<Slot>> {
    let mut assigned = vec![vec![]; members.len()];
    for (topic, subscribers) in subscribers_by_topic(partition_counts.len(), members).iter().enumerate() {
        let mut partitions = 0..partition_counts[topic];
        for (served, &member) in subscribers.iter().enumerate() {
            let share = partitions.len().div_ceil(subscribers.len() - served);
            assigned[member].extend(partitions.by_ref().take(share).map(|partition| (topic, partition)));
        }
    }
    assigned
}
