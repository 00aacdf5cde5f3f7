//! Incremental fetch sessions.

use kafka_protocol::messages::fetch_request::ForgottenTopic;

use crate::support::*;

struct Session {
    client: Client,
    topic: Topic,
    id: i32,
    epoch: i32,
}

impl Session {
    /// A session that reads each partition of a new topic from offset 0.
    fn open(broker: &Broker, partition_count: i32) -> Self {
        let mut client = broker.client();
        let topic = client.create_topic(partition_count);
        let positions: Vec<_> = (0..partition_count).map(|partition| (partition, 0)).collect();
        let reply = client.call(13, &fetch_request(&topic, &positions).with_session_epoch(0));
        assert_eq!(listed(&reply), Vec::from_iter(0..partition_count), "a full response lists every partition");
        Self { client, topic, id: reply.session_id, epoch: 1 }
    }

    fn next_request(&mut self, positions: &[(i32, i64)]) -> FetchRequest {
        self.epoch += 1;
        let mut request = fetch_request(&self.topic, positions);
        request.topics.retain(|topic| !topic.partitions.is_empty());
        request.with_session_id(self.id).with_session_epoch(self.epoch - 1)
    }

    fn fetch(&mut self, positions: &[(i32, i64)]) -> FetchResponse {
        let request = self.next_request(positions);
        self.client.call(13, &request)
    }

    fn produce(&mut self, partition: i32) {
        self.client.produce(&self.topic, partition, &Batch::of(["record"])).unwrap();
    }
}

#[track_caller]
fn listed(reply: &FetchResponse) -> Vec<i32> {
    assert_eq!(status(reply.error_code), Ok(()));
    reply.responses.iter().flat_map(|topic| &topic.partitions).map(|partition| partition.partition_index).collect()
}

#[test]
fn a_session_answers_only_for_partitions_with_news() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 3);
    assert_ne!(session.id, 0);
    assert_eq!(listed(&session.fetch(&[])), [0; 0]);

    session.produce(1);
    assert_eq!(listed(&session.fetch(&[])), [1]);
    assert_eq!(listed(&session.fetch(&[])), [1], "until the client moves on");
    assert_eq!(listed(&session.fetch(&[(1, 1)])), [0; 0]);

    session.client.delete_records(&session.topic, 1, 1).unwrap();
    let reply = session.fetch(&[]);
    assert_eq!((listed(&reply), reply.responses[0].partitions[0].log_start_offset), (vec![1], 1));
    assert_eq!(reply.session_id, session.id);
}

#[test]
fn partitions_can_be_forgotten_and_added() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 2);
    session.produce(0);
    let forgotten = ForgottenTopic::default().with_topic_id(session.topic.id).with_partitions(vec![0]);
    let request = session.next_request(&[]).with_forgotten_topics_data(vec![forgotten]);
    assert_eq!(listed(&session.client.call(13, &request)), [0; 0]);
    assert_eq!(listed(&session.fetch(&[(0, 1)])), [0], "a new partition is listed once, even with no records");
    assert_eq!(listed(&session.fetch(&[])), [0; 0]);
}

#[test]
fn an_incremental_fetch_waits_on_all_partitions_of_its_session() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 3);
    let request = session.next_request(&[]).with_max_wait_ms(FOREVER_MS);
    session.client.send(13, &request);
    broker.client().produce(&session.topic, 2, &Batch::of(["news"])).unwrap();
    assert_eq!(listed(&session.client.receive::<FetchRequest>()), [2]);
}

#[test]
fn a_tight_limit_starves_no_partition() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 3);
    (0..3).for_each(|partition| session.produce(partition));
    let served = [(); 4].map(|()| {
        let request = session.next_request(&[]).with_max_bytes(1);
        let partitions = session.client.call(13, &request).responses.into_iter().flat_map(|topic| topic.partitions);
        Vec::from_iter(partitions.filter(|fetched| !values(fetched).is_empty()).map(|fetched| fetched.partition_index))
    });
    assert_eq!(served, [[0], [1], [2], [0]]);
}

#[test]
fn a_wrong_epoch_is_refused_and_the_session_goes_on() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 1);
    let request = session.next_request(&[]);
    let refused = session.client.call(13, &request.clone().with_session_epoch(5));
    assert_eq!((status(refused.error_code), refused.session_id), (Err(InvalidFetchSessionEpoch), 0));
    assert_eq!(listed(&session.client.call(13, &request)), [0; 0]);
}

#[test]
fn a_closed_session_is_not_found() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 1);
    let closing = fetch_request(&session.topic, &[(0, 0)]).with_session_id(session.id).with_session_epoch(-1);
    let reply = session.client.call(13, &closing);
    assert_eq!((listed(&reply), reply.session_id), (vec![0], 0));

    let refused = session.fetch(&[]);
    assert_eq!((status(refused.error_code), refused.responses.len()), (Err(FetchSessionIdNotFound), 0));
}

#[test]
fn a_session_keeps_to_topic_ids_or_to_names() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 1);
    let request = session.next_request(&[]);
    assert_eq!(status(session.client.call(12, &request).error_code), Err(FetchSessionTopicIdError));
}

#[test]
fn a_session_reports_that_its_topic_was_deleted() {
    let broker = Broker::start();
    let mut session = Session::open(&broker, 1);
    session.client.delete_topic(&session.topic);
    let reply = session.fetch(&[]);
    assert_eq!(status(reply.responses[0].partitions[0].error_code), Err(UnknownTopicOrPartition));
}

#[test]
fn a_broker_with_no_room_for_sessions_declines_them() {
    assert_eq!(Session::open(&Broker::with(CUSTOMISED), 2).id, 0);
}
