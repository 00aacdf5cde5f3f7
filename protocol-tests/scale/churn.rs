use std::path::Path;
use std::time::Duration;

use super::*;

fn bytes_under(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |metadata| metadata.len()),
    }
}

/// A topic, a group, a producer and their connections come, do some work and go.
fn come_and_go(broker: &Broker, transactional_id: &TransactionalId) {
    let mut client = broker.client();
    let topic = client.create_topic(3);
    let mut producer = Transactor::start(broker, Dialect::V2, transactional_id, 60_000);
    for partition in 0..3 {
        producer.write(&topic, partition, "a");
    }
    producer.end(COMMIT).unwrap();
    let [mut member] = stable([Member::new(broker, &unique("group")).subscribed_to(&topic)]);
    let session = fetch_request(&topic, &[(0, 0), (1, 0), (2, 0)]).with_session_epoch(0);
    assert_eq!(status(member.client.call(12, &session).error_code), Ok(()));
    member.commit(&topic, 0, 1).and_then(|()| member.leave()).unwrap();
    client.delete_group(&member.group()).unwrap();
    client.delete_topic(&topic);
}

#[test]
#[ignore = "it takes 20 minutes"]
fn memory_files_and_disk_stay_flat() {
    let (broker, transactional_id) = (&mut Broker::ottla(&[]), unique("churn"));
    let (start, mut cycles, mut samples) = (Instant::now(), 0, Vec::new());
    for minute in 1..=20 {
        while start.elapsed() < Duration::from_secs(60 * minute) {
            come_and_go(broker, &transactional_id);
            cycles += 1;
        }
        let files = std::fs::read_dir(format!("/proc/{}/fd", broker.process().pid())).unwrap().count();
        let (memory_mb, disk_mb) = (memory_mb(broker, "VmRSS"), bytes_under(broker.process().data_dir()) as f64 / 1e6);
        println!("minute {minute}: {cycles} cycles, {memory_mb:.1} MB, {files} open files, {disk_mb:.1} MB on disk");
        samples.push((memory_mb, files, disk_mb));
    }
    let (early, last) = (samples[4], samples[19]);
    assert!(last.0 < early.0 * 1.2 && last.1 < early.1 + 20 && last.2 < early.2 + 10.0, "{early:?} grew to {last:?}");
}
