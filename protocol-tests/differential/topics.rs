use kafka_protocol::messages::create_partitions_request::CreatePartitionsAssignment;
use kafka_protocol::messages::create_topics_request::CreatableReplicaAssignment;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;

use super::Step::*;
use super::*;

pub const STEPS: &[Step] = &[
    Administer(create),
    Administer(create),
    Administer(delete),
    Administer(grow),
    Read(metadata),
    Read(describe_partitions),
    Read(describe_cluster),
    Read(describe_log_dirs),
    Read(elect),
    Read(reassign),
];

fn nodes(side: &mut Side) -> Vec<BrokerId> {
    let nodes = side.mostly(&[NODE][..], &[&[], &[NODE, NODE], &[9], &[NODE, 9], &[-1]]);
    nodes.iter().copied().map(BrokerId).collect()
}

fn create(side: &mut Side) {
    let topics = side.some(|side| {
        let configs: &[_] =
            side.mostly(&[][..], &[&[("nope", "1")], &[("segment.ms", "x")], &[("segment.ms", "9000000"); 2]]);
        let mut topic = creatable(&side.topic().name, side.mostly(2, &[-1, -1, 0, -2, 1, i32::MAX]), configs);
        topic.replication_factor = side.mostly(1, &[-1, -1, 0, -2, 2]);
        if let (Some(config), true) = (topic.configs.first_mut(), side.one_in(5)) {
            config.value = None;
        }
        if side.one_in(5) {
            (topic.num_partitions, topic.replication_factor) = side.mostly((-1, -1), &[(1, -1), (-1, 1)]);
            topic.assignments = side.some(|side| {
                CreatableReplicaAssignment::default()
                    .with_partition_index(side.partition())
                    .with_broker_ids(nodes(side))
            });
        }
        topic
    });
    let request = CreateTopicsRequest::default().with_topics(topics).with_validate_only(side.one_in(4));
    side.ask_and(.., &request, |side, reply| {
        // When Kafka refuses a whole request, it answers a repeated name each time.
        reply.topics.sort_by(|left, right| left.name.cmp(&right.name));
        reply.topics.dedup_by(|left, right| left.name == right.name);
        for created in &mut reply.topics {
            // `configs` compares these.
            created.configs.iter_mut().for_each(|configs| configs.retain(|config| config.name == *"segment.ms"));
            created.topic_id = Uuid::from_u128(u128::from(!created.topic_id.is_nil()));
        }
        side.settle();
        for topic in &request.topics {
            let id = side.client.describe_topic(&topic.name).topic_id;
            side.learn_topic(&topic.name, id);
        }
    });
}

fn delete(side: &mut Side) {
    let mut request = DeleteTopicsRequest::default().with_timeout_ms(60_000);
    if side.random.bool() {
        request.topic_names = side.some(|side| side.topic().name);
    } else {
        request.topics = side.some(|side| {
            let (topic, by_name) = (side.topic(), side.random.bool());
            let (has_name, has_id) = side.mostly((by_name, !by_name), &[(true, true), (false, false)]);
            let id = if has_id { topic.id } else { Uuid::nil() };
            DeleteTopicState::default().with_name(has_name.then_some(topic.name)).with_topic_id(id)
        });
    }
    side.ask(&request);
}

fn grow(side: &mut Side) {
    let topics = side.some(|side| {
        let mut topic = grow_request(&side.topic(), side.pick(&[-1, 0, 1, 2, 2, 3, 3, 4])).topics.remove(0);
        if side.one_in(3) {
            topic.assignments =
                Some(side.some(|side| CreatePartitionsAssignment::default().with_broker_ids(nodes(side))));
        }
        topic
    });
    let request = CreatePartitionsRequest::default().with_topics(topics).with_timeout_ms(60_000);
    let request = request.with_validate_only(side.one_in(4));
    side.ask(&request);
}

/// Creates nothing, since Kafka answers that before the topic is ready.
fn metadata(side: &mut Side) {
    let by_id = side.one_in(3);
    let topics = side.some(|side| match (side.topic(), by_id) {
        (topic, true) => MetadataRequestTopic::default().with_name(None).with_topic_id(topic.id),
        (topic, false) => MetadataRequestTopic::default().with_name(Some(topic.name)),
    });
    let request = MetadataRequest::default()
        .with_topics(Some(topics))
        .with_allow_auto_topic_creation(false)
        .with_include_topic_authorized_operations(side.one_in(3))
        .with_include_cluster_authorized_operations(side.one_in(5));
    side.ask_and(if by_id { 10.. } else { 4.. }, &request, |_, _| {});
}

fn describe_partitions(side: &mut Side) {
    let mut topics = side.some(|side| TopicRequest::default().with_name(side.topic().name));
    topics.push(TopicRequest::default().with_name(side.topic().name));
    let cursor = Cursor::default().with_topic_name(side.topic().name).with_partition_index(side.partition().min(9));
    let request = DescribeTopicPartitionsRequest::default()
        .with_topics(topics)
        .with_response_partition_limit(side.pick(&[2_000, 2_000, 1, 2, 3, 0, -1]))
        .with_cursor(side.one_in(3).then_some(cursor));
    side.ask(&request);
}

fn describe_cluster(side: &mut Side) {
    let request = DescribeClusterRequest::default()
        .with_endpoint_type(side.mostly(1, &[0, 2, 3]))
        .with_include_cluster_authorized_operations(side.random.bool());
    side.ask(&request);
}

fn describe_log_dirs(side: &mut Side) {
    let topics =
        side.some(|side| log_dirs_request(&side.topic(), &side.some(Side::partition)).topics.unwrap().remove(0));
    side.ask_and(.., &DescribeLogDirsRequest::default().with_topics(Some(topics)), |side, reply| {
        for topic in reply.results.iter_mut().flat_map(|folder| &mut folder.topics) {
            let named = Topic { name: topic.name.clone(), id: Uuid::nil() };
            // Each broker removes the files of deleted records in its own time.
            topic.partitions.retain(|it| side.client.list_offset(&named, it.partition_index, EARLIEST) == Ok(0));
        }
    });
}

fn elect(side: &mut Side) {
    let request = elect_request(&side.topic(), side.partition()).with_election_type(side.mostly(0, &[1]));
    side.ask(&request);
}

fn reassign(side: &mut Side) {
    let nodes = Vec::from_iter(nodes(side).iter().map(|node| node.0));
    let request = reassign_request(&side.topic(), side.partition(), side.mostly(Some(&nodes[..]), &[None]));
    side.ask(&request);
}
