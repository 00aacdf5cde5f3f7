use std::io::Write;
use std::thread;

use bytes::BufMut;

use super::*;

/// A zstd frame of zeros that declares the largest usual window and not its size.
fn zstd_bomb(bytes: usize) -> Vec<u8> {
    const BLOCK_BYTES: usize = 128 << 10;
    let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0, (27 - 10) << 3];
    for remaining in (0..bytes / BLOCK_BYTES).rev() {
        const REPEATED_BYTE: u64 = 2;
        frame.put_uint_le((BLOCK_BYTES as u64) << 3 | REPEATED_BYTE | u64::from(remaining == 0), 3);
        frame.put_u8(0);
    }
    frame
}

#[test]
fn senders_that_stall_halfway_give_way_to_others() {
    let mut broker = Broker::ottla(&[]);
    let mut witness = Witness::new(&broker);
    let half = vec![0; 45_000_000];
    thread::scope(|scope| {
        let stall = |size: usize| {
            let (mut client, half) = (broker.client(), &half[..size / 2]);
            scope.spawn(move || {
                let header = client.header(ApiKey::Produce as i16, 12, 2);
                client.send_bytes(&[&(size as i32).to_be_bytes(), &header[..]].concat());
                client.send_bytes(half);
                client
            })
        };
        let stallers: Vec<_> = [[90_000_000; 3].as_slice(), &[2_000_000; 60]].concat().into_iter().map(stall).collect();
        witness.is_served();
        let _still_open: Vec<_> = stallers.into_iter().map(|staller| staller.join().unwrap()).collect();
        witness.is_served();
        broker.expect_log(&["it is slow with a large request"]);
    });
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_sender_may_pause_for_as_long_as_nobody_needs_its_room() {
    let broker = Broker::ottla(&[]);
    let mut witness = Witness::new(&broker);
    let mut slow = broker.client();
    let frame = slow.frame(12, &produce_request(&witness.topic, 0, Batch::of([vec![0; 500_000]]).encode()));
    slow.send_bytes(&[&(frame.len() as i32).to_be_bytes(), &frame[..1000]].concat());
    witness.client.idle(1_300);
    witness.is_served();
    slow.send_bytes(&frame[1000..]);
    assert!(slow.receive_frame().is_some());
}

#[test]
fn a_small_budget_makes_producers_take_turns() {
    let broker = Broker::ottla(&["--set=queued.max.request.bytes=1000000"]);
    let topic = broker.client().create_topic(1);
    let request = produce_request(&topic, 0, Batch::of([vec![0; 100_000]]).encode());
    let mut clients = [(); 12].map(|()| broker.client());
    thread::scope(|scope| {
        for client in &mut clients {
            scope.spawn(|| {
                (0..5).for_each(|_| client.send(12, &request));
                (0..5).for_each(|_| _ = client.receive::<ProduceRequest>());
            });
        }
    });
    assert_eq!(broker.client().list_offset(&topic, 0, LATEST), Ok(60));
    Witness::new(&broker).is_served();
}

#[test]
fn readers_that_never_read_are_closed_before_their_replies_fill_memory() {
    let mut broker = Broker::ottla(&["--no-sync"]);
    let mut witness = Witness::new(&broker);
    // Small pieces are the ones that are copied into a reply.
    let (topic, batch) = (witness.client.create_topic(130), Batch::of([[0; 30_000]]));
    (0..130).for_each(|partition| _ = witness.client.produce(&topic, partition, &batch).unwrap());
    let everything =
        fetch_request(&topic, &Vec::from_iter((0..130).map(|partition| (partition, 0)))).with_max_bytes(i32::MAX);

    let mut deaf = [(); 100].map(|()| broker.client());
    for (number, client) in deaf.iter_mut().enumerate() {
        let waits = number % 4 == 0;
        let request = everything.clone().with_min_bytes(if waits { i32::MAX } else { 1 }).with_max_wait_ms(FOREVER_MS);
        (0..4).for_each(|_| client.send(12, &request));
    }
    broker.expect_log(&["it does not read its replies"]);
    witness.is_served();
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_client_that_floods_without_reading_is_made_to_wait() {
    let mut broker = Broker::ottla(&[]);
    let mut client = broker.client();
    let frame = client.frame(0, &ApiVersionsRequest::default());
    let flood = [&(frame.len() as i32).to_be_bytes(), &frame[..]].concat().repeat(10_000);
    let mut socket = client.socket();
    socket.set_write_timeout(Some(std::time::Duration::from_millis(200))).unwrap();
    assert!((0..1000).any(|_| socket.write_all(&flood).is_err()), "240 MB of requests were taken in");
    Witness::new(&broker).is_served();
    expect_bounded_memory(&mut broker);
}

#[test]
fn compression_bombs_are_refused_one_at_a_time() {
    let mut broker = Broker::ottla(&[]);
    let mut witness = Witness::new(&broker);
    let bomb = Batch::of(["a"]).compressed(Codec::Zstd).encode_around(&zstd_bomb(4 << 30));
    let mut bombers = [(); 6].map(|()| broker.client());
    bombers.iter_mut().for_each(|client| client.send(12, &produce_request(&witness.topic, 0, bomb.clone())));
    witness.is_served();
    for client in &mut bombers {
        let result = client.receive::<ProduceRequest>().responses.remove(0).partition_responses.remove(0);
        assert_eq!(status(result.error_code), Err(MessageTooLarge));
    }
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_record_of_50_mb_works_once_it_is_configured() {
    let mut broker = Broker::ottla(&["--no-sync", "--set=message.max.bytes=60000000"]);
    let mut client = broker.client();
    let (topic, batch) = (client.create_topic(1), Batch::of([vec![b'a'; 50_000_000]]));
    for (offset, codec) in [(0, Codec::Uncompressed), (1, Codec::Zstd)] {
        let sent = batch.clone().compressed(codec).encode();
        assert_eq!(client.produce_bytes(&topic, 0, sent.clone()).base_offset, offset);
        // The base offset and the leader epoch come first, and are the broker's to set.
        assert!(client.fetch(&topic, 0, offset).records.unwrap()[16..] == sent[16..]);
    }
    expect_bounded_memory(&mut broker);
}

#[test]
fn millions_of_empty_items_are_refused() {
    let mut broker = Broker::ottla(&[]);
    let mut witness = Witness::new(&broker);
    let mut senders = [(); 3].map(|()| broker.client());
    for client in &mut senders {
        // No transactional id, acks, a timeout, and then topics with an empty name and no partitions.
        let mut frame = client.header(ApiKey::Produce as i16, 3, 1);
        frame.put_slice(&[0xff, 0xff, 0, 1, 0, 0, 0, 0]);
        frame.put_i32(2_000_000);
        frame.put_bytes(0, 12_000_000);
        client.send_frame(&frame);
    }
    witness.is_served();
    senders.iter_mut().for_each(Client::expect_closed);
    broker.expect_log(&["a request may hold"]);
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_request_about_a_great_many_partitions_is_answered_in_its_turn() {
    let mut broker = Broker::ottla(&[]);
    let mut witness = Witness::new(&broker);
    let request = fetch_request(&witness.topic, &Vec::from_iter((0..20_000).map(|partition| (partition, 0))));
    let mut clients = [(); 3].map(|()| broker.client());
    clients.iter_mut().for_each(|client| client.send(12, &request));
    witness.is_served();
    for client in &mut clients {
        assert_eq!(client.receive::<FetchRequest>().responses[0].partitions.len(), 20_000);
    }
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_small_request_cannot_ask_for_a_huge_reply() {
    let mut broker = Broker::ottla(&[]);
    let mut member = Member::new(&broker, &unique("group"));
    member.join.protocols = vec![protocol("range", vec![0; 1_000_000].into())];
    let [mut member] = stable([member]);
    let group = member.group();
    let describe = |times| DescribeGroupsRequest::default().with_groups(vec![group.clone(); times]);
    assert_eq!(member.client.call(5, &describe(3)).groups.len(), 3);
    member.client.send(5, &describe(1000));
    member.client.expect_closed();
    broker.expect_log(&["the reply would be over"]);
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_batch_that_needs_more_room_than_it_first_gets_is_stored() {
    let broker = Broker::ottla(&["--no-sync"]);
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for (offset, codec) in (0..).zip(&Codec::ALL[1..]) {
        assert_eq!(client.produce(&topic, 0, &Batch::of([vec![0; 4_200_000]]).compressed(*codec)), Ok(offset));
    }
}

#[test]
fn a_request_has_one_allowance_of_records_to_be_blamed() {
    let broker = Broker::ottla(&[]);
    let mut client = broker.client();
    let topic = client.create_topic_with(5, &[("cleanup.policy", "compact")]);
    let mut request = produce_request(&topic, 0, Batch::of(["keyless"; 6_000]).compressed(Codec::Zstd).encode());
    let data = &mut request.topic_data[0].partition_data;
    *data = (0..5).map(|partition| data[0].clone().with_index(partition)).collect();
    let results = client.call(12, &request).responses.remove(0).partition_responses;
    assert!(results.iter().all(|result| status(result.error_code) == Err(InvalidRecord)));
    assert_eq!(Vec::from_iter(results.iter().map(|result| result.record_errors.len())), [6_000, 4_000, 0, 0, 0]);
}

#[test]
fn a_fetch_session_that_keeps_growing_is_ended() {
    let mut broker = Broker::ottla(&[]);
    let (mut client, mut session_id) = (broker.client(), 0);
    let is_ended = |epoch: i32| {
        let topic = Topic { name: text(&format!("{epoch:0>30000}")), id: Uuid::nil() };
        let request = fetch_request(&topic, &Vec::from_iter((0..500).map(|partition| (partition, 0))));
        session_id = client.call(12, &request.with_session_id(session_id).with_session_epoch(epoch)).session_id;
        session_id == 0
    };
    assert_eq!((0..10).position(is_ended), Some(4));
    expect_bounded_memory(&mut broker);
}

#[test]
fn a_share_fetch_copies_a_few_megabytes_at_a_time() {
    let broker = Broker::ottla(&["--no-sync"]);
    let mut member = Sharer::start(&broker, &[]);
    let batch = Batch::of([vec![0; 1_000_000]]);
    (0..6).for_each(|_| _ = member.client.produce(&member.topic, 0, &batch).unwrap());
    assert_eq!([member.acquire(), member.acquire()], [delivered(0..=3, 1), delivered(4..=5, 1)]);
}
