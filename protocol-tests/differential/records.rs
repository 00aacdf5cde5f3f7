use super::Step::*;
use super::*;

pub const STEPS: &[Step] = &[
    Write(produce),
    Write(produce),
    Write(produce),
    Write(delete_records),
    Administer(configure),
    Read(fetch),
    Read(fetch),
    Read(list_offsets),
    Read(epoch_end),
    Read(describe_producers),
];

fn offset(side: &mut Side) -> i64 {
    let usual = side.random.i64(0..6);
    side.mostly(usual, &[-1, -2, 1_000, i64::MAX])
}

fn timestamp(side: &mut Side) -> i64 {
    side.started_ms - side.random.i64(0..10)
}

fn batch(side: &mut Side) -> Bytes {
    let records = Vec::from_iter((0..side.random.usize(1..4)).map(|_| {
        let (usual, value) = (timestamp(side), "v".repeat(side.mostly(1, &[0, 300])));
        let record = Record::new(value).at(side.mostly(usual, &[side.started_ms + 7_200_000, -1]));
        if side.one_in(4) { record } else { record.key("k") }
    }));
    let mut batch = Batch::new(records).compressed(side.mostly(Codec::Uncompressed, &Codec::ALL));
    if side.one_in(3) {
        let sequence = side.pick(&[0, 0, 0, 1, 1, 2, 3, 4, -1, i32::MAX]);
        batch = batch.producer(side.pick(&[1 << 40, 1 << 41]), side.mostly(0, &[1, 1, -1, i16::MAX]), sequence);
    }
    match side.random.usize(..50) {
        0 => batch.base_offset = 5,
        1 => batch.count += side.pick(&[1, -1]),
        2 => batch.last_offset_delta += side.pick(&[1, -1]),
        3 => batch.flags = side.pick(&[Batch::CONTROL, Batch::TRANSACTIONAL]),
        4 => batch.leader_epoch = 9,
        5 => return [batch.encode(), batch.encode()].concat().into(),
        6 => return batch.encode().slice(..side.pick(&[0, 5, 30, 62])),
        _ => {}
    }
    batch.encode()
}

fn produce(side: &mut Side) {
    let mut topics =
        side.some(|side| produce_request(&side.topic(), side.partition(), batch(side)).topic_data.remove(0));
    // Of two batches for one partition, Kafka keeps the last but answers for whichever fails first.
    topics.sort_by_key(|topic| (topic.name.clone(), topic.partition_data[0].index));
    topics.dedup_by_key(|topic| (topic.name.clone(), topic.partition_data[0].index));
    let request = ProduceRequest::default().with_topic_data(topics).with_acks(side.mostly(-1, &[1, 1, 2, -2]));
    side.ask(&request.with_timeout_ms(60_000));
}

fn configure(side: &mut Side) {
    let (key, value) = side.pick(&[
        ("max.message.bytes", "200"),
        ("max.message.bytes", "1000000"),
        ("message.timestamp.after.max.ms", "9223372036854775807"),
        ("message.timestamp.before.max.ms", "3600000"),
        ("cleanup.policy", "compact"),
        ("cleanup.policy", "delete"),
    ]);
    let request = incremental_alter_request(&side.topic().resource(), &[Alter::Set(key, value)]);
    side.ask(&request);
}

fn delete_records(side: &mut Side) {
    let topics =
        side.some(|side| delete_records_request(&side.topic(), side.partition(), offset(side)).topics.remove(0));
    side.ask(&DeleteRecordsRequest::default().with_topics(topics).with_timeout_ms(60_000));
}

fn fetch(side: &mut Side) {
    let topics = side.some(|side| {
        let mut topic =
            fetch_request(&side.topic(), &side.some(|side| (side.partition(), offset(side)))).topics.remove(0);
        for partition in &mut topic.partitions {
            partition.partition_max_bytes = side.mostly(1 << 20, &[0, 1, 200]);
            partition.current_leader_epoch = side.mostly(-1, &[0, 0, 1, -2]);
        }
        topic
    });
    let request = FetchRequest::default()
        .with_topics(topics)
        .with_max_bytes(side.mostly(1 << 20, &[0, 1, 200]))
        .with_isolation_level(side.mostly(0, &[1]));
    side.ask_and(.., &request, |_, reply| {
        // Kafka may end with a fragment of a batch, which no client can use. One batch is all that both must send.
        for partition in reply.responses.iter_mut().flat_map(|topic| &mut topic.partitions) {
            let (mut rest, mut whole) = (partition.records.clone().unwrap_or_default(), Vec::new());
            while let Some(length) =
                rest.get(8..12).map(|length| 12 + u32::from_be_bytes(length.try_into().unwrap()) as usize)
                && length <= rest.len()
            {
                whole.extend(Batch::decode_all(&rest.split_to(length)));
            }
            let summary =
                whole.iter().map(|batch| format!("{}+{} {:x};", batch.base_offset, batch.count, checksum(batch)));
            partition.records = partition.records.as_ref().map(|_| String::from_iter(summary).into());
        }
    });
}

/// Of all that the batch says, however it was compressed.
fn checksum(batch: &Batch) -> u16 {
    crc_fast::crc32_iscsi(format!("{batch:?}").as_bytes()) as u16
}

fn list_offsets(side: &mut Side) {
    let topics = side.some(|side| {
        let usual = timestamp(side);
        let target = side.pick(&[usual, usual, usual, LATEST, EARLIEST, -3, -3, -4, -5, -6, -7, 0, i64::MAX]);
        let (topic, partition) = (side.topic(), side.partition());
        // See `differences::DELETED_MAX_TIMESTAMP`.
        let is_trimmed = side.client.list_offset(&topic, partition, EARLIEST).is_ok_and(|start| start > 0);
        let target = if target == -3 && is_trimmed { LATEST } else { target };
        let mut topic = list_offsets_request(&topic, partition, target).topics.remove(0);
        topic.partitions[0].current_leader_epoch = side.mostly(-1, &[0, 0, 1, -2]);
        topic
    });
    let request =
        ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(topics).with_timeout_ms(60_000);
    let request = request.with_isolation_level(side.mostly(0, &[1]));
    side.ask(&request);
}

fn epoch_end(side: &mut Side) {
    let request =
        epoch_end_request(&side.topic(), side.partition(), side.mostly(-1, &[0, 1, -2]), side.mostly(0, &[-1, 1]));
    side.ask(&request.with_replica_id(BrokerId(-1)));
}

fn describe_producers(side: &mut Side) {
    let topics = side.some(|side| describe_producers_request(&side.topic(), side.partition()).topics.remove(0));
    side.ask(&DescribeProducersRequest::default().with_topics(topics));
}
