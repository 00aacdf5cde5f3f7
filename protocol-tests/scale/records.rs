use super::*;

#[test]
#[ignore = "a measurement"]
fn many_partitions() {
    for count in [1000, 10_000] {
        let broker = &mut Broker::restartable(&[]);
        let create = creatable("wide", count, &[]);
        let created = measure(broker, &format!("create {count} partitions"), |it| it.client().try_create_topic(create));
        let topic = Topic { name: created.name, id: created.topic_id };
        broker.client().settle_topic(&topic, count);

        let mut request = produce_request(&topic, 0, Batch::of(["a"]).encode());
        let data = &mut request.topic_data[0].partition_data;
        *data = (0..count).map(|partition| data[0].clone().with_index(partition)).collect();
        let write = |broker: &mut Broker| all_written(broker.client().call(12, &request));
        measure(broker, "  write a first record to each", write);
        measure(broker, "  write another to each", write);

        let fetch = fetch_request(&topic, &(0..count).map(|partition| (partition, 0)).collect::<Vec<_>>());
        let read = |broker: &mut Broker| {
            let mut client = broker.client();
            wait_until("every partition serves", || {
                client.call(12, &fetch).responses[0].partitions.iter().all(|fetched| values(fetched).len() == 2)
            });
        };
        measure(broker, "  start after SIGKILL", Broker::restart);
        measure(broker, "  read each", read);
        measure(broker, "  stop and start", |broker| {
            broker.process().terminate();
            broker.process().start_again();
        });
        measure(broker, "  read each", read);
        measure(broker, "  delete the topic", |broker| broker.client().delete_topic(&topic));
    }
}

#[test]
#[ignore = "a measurement"]
fn a_large_partition() {
    let batch = Batch::of(vec![vec![b'x'; 990]; 1000]).encode();
    for count in [1000, 10_000] {
        let broker = &mut Broker::restartable(&[]);
        let topic = broker.client().create_topic(1);
        let (request, end) = (produce_request(&topic, 0, batch.clone()), count as i64 * 1000);
        measure(broker, &format!("write {} GB to one partition", count / 1000), |broker| {
            pipeline(&mut broker.client(), (12, count), |_| request.clone(), all_written);
        });
        measure(broker, "  start after SIGKILL and find the end", |broker| {
            broker.restart();
            wait_until("the partition serves", || broker.client().list_offset(&topic, 0, LATEST) == Ok(end));
        });
        measure(broker, "  read it all", |broker| {
            let (mut client, mut offset) = (broker.client(), 0);
            while offset < end {
                offset += (client.fetch(&topic, 0, offset).records.unwrap().len() / batch.len()) as i64 * 1000;
            }
        });
    }
}

#[test]
#[ignore = "a measurement"]
fn short_lived_producers() {
    for count in [10_000, 100_000] {
        let broker = &mut Broker::restartable(&[]);
        let topic = broker.client().create_topic_with(1, &[("segment.bytes", "1048576")]);
        measure(broker, &format!("{count} producers get an id and write once"), |broker| {
            let (mut client, mut ids) = (broker.client(), Vec::new());
            let init = |_| InitProducerIdRequest::default().with_transactional_id(None);
            pipeline(&mut client, (4, count), init, |reply| ids.push(reply.producer_id.0));
            let batch = |number: usize| Batch::of([[b'x'; 1000]]).producer(ids[number], 0, 0).encode();
            pipeline(&mut client, (12, count), |number| produce_request(&topic, 0, batch(number)), all_written);
        });
        measure(broker, "  start after SIGKILL and find the end", |broker| {
            broker.restart();
            wait_until("the partition serves", || broker.client().list_offset(&topic, 0, LATEST) == Ok(count as i64));
        });
    }
}

#[test]
#[ignore = "a measurement"]
fn compacting_many_keys() {
    for count in [1_000_000, 10_000_000] {
        let broker = &mut Broker::restartable(&[("log.cleaner.backoff.ms", "10")]);
        let mut client = broker.client();
        let topic = client.create_topic_with(1, &[("segment.bytes", "104857600"), ("segment.ms", "600000")]);
        let batch = |number: usize| {
            let keys = (0..1000).map(|index| format!("key-{:08}", (number * 1000 + index) % count));
            produce_request(&topic, 0, Batch::new(keys.map(|key| Record::new([b'x'; 20]).key(key))).encode())
        };
        pipeline(&mut client, (12, 2 * count / 1000), batch, all_written);
        let later = Batch::new([Record::new("rolls the segment").key("other").at(now_ms() + 1_200_000)]);
        client.produce(&topic, 0, &later).unwrap();

        let slowest = measure(broker, &format!("compact {count} keys, each written twice"), |_| {
            client.set_config(&topic.resource(), "cleanup.policy", "compact");
            let mut slowest = std::time::Duration::ZERO;
            wait_until("only the second records are left", || {
                let start = Instant::now();
                client.produce(&topic, 0, &later).unwrap();
                let mut fetch = fetch_request(&topic, &[(0, 0)]);
                fetch.topics[0].partitions[0].partition_max_bytes = 1;
                let first = batches(&client.call(12, &fetch).responses[0].partitions[0]).remove(0);
                slowest = slowest.max(start.elapsed());
                first.base_offset >= count as i64
            });
            slowest
        });
        println!("  the slowest write and read meanwhile took {slowest:.1?}");
    }
}
