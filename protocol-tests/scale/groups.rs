use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;

use super::*;

#[test]
#[ignore = "a measurement"]
fn many_connections() {
    for count in [200, 2000] {
        let broker = &mut Broker::restartable(&[]);
        let topic = broker.client().create_topic(1);
        let fetch = fetch_request(&topic, &[(0, 0)]).with_max_wait_ms(FOREVER_MS);
        let mut clients: Vec<_> = measure(broker, &format!("{count} connections each start a fetch"), |broker| {
            let connect = |_| {
                let mut client = broker.client();
                client.describe_topic(&topic.name);
                client.send(12, &fetch);
                client
            };
            (0..count).map(connect).collect()
        });
        measure(broker, "  one record reaches them all", |broker| {
            broker.client().produce(&topic, 0, &Batch::of(["a"])).unwrap();
            for client in &mut clients {
                assert_eq!(values(&client.receive::<FetchRequest>().responses[0].partitions[0]), ["a"]);
            }
        });
    }
}

#[test]
#[ignore = "a measurement"]
fn many_groups() {
    for count in [100, 1000] {
        let broker = &mut Broker::restartable(&[]);
        let topic = broker.client().create_topic(1);
        let _members = measure(broker, &format!("{count} groups each join, sync and commit"), |broker| {
            let member = |_| Member::new(broker, &unique("group")).subscribed_to(&topic);
            let mut members: Vec<_> = (0..count).map(member).collect();
            members.iter_mut().for_each(Member::send_join);
            for member in &mut members {
                assert_eq!(status(member.receive_join().error_code), Ok(()));
                member.sync(&[]).and_then(|_| member.commit(&topic, 0, 1)).unwrap();
            }
            members
        });
        measure(broker, "  start after SIGKILL and list them", |broker| {
            broker.restart();
            wait_until("all are listed", || {
                broker.client().call(5, &ListGroupsRequest::default()).groups.len() == count
            });
        });
    }
}

#[test]
#[ignore = "a measurement"]
fn a_large_classic_group() {
    for count in [50, 500] {
        let broker = &mut Broker::restartable(&[]);
        let (topic, group) = (broker.client().create_topic(1), unique("group"));
        let mut members: Vec<_> = (0..count).map(|_| Member::new(broker, &group).subscribed_to(&topic)).collect();
        measure(broker, &format!("a classic group of {count} forms"), |broker| {
            let (first, others) = members.split_first_mut().unwrap();
            first.join();
            others.iter_mut().for_each(Member::send_join);
            broker.client().wait_for_group(&group, "PreparingRebalance", count);
            assert_eq!(first.join().members.len(), count);
            others.iter_mut().for_each(|member| assert_eq!(status(member.receive_join().error_code), Ok(())));
            let mut assignments: Vec<_> = members.iter().map(|it| (it.id(), Bytes::from_static(b"x"))).collect();
            members.iter_mut().for_each(|member| drop(member.sync(&std::mem::take(&mut assignments)).unwrap()));
        });
    }
}

#[test]
#[ignore = "a measurement"]
fn a_large_consumer_group() {
    for count in [50, 500] {
        let broker = &mut Broker::restartable(&[]);
        let (topic, group) = (broker.client().create_topic(2 * count as i32), unique::<GroupId>("group"));
        let member = |_| {
            ConsumerGroupHeartbeatRequest::default()
                .with_group_id(group.clone())
                .with_member_id(unique("member"))
                .with_rebalance_timeout_ms(FOREVER_MS)
                .with_subscribed_topic_names(Some(vec![topic.name.clone()]))
                .with_topic_partitions(Some(Vec::new()))
        };
        let mut members: Vec<_> = (0..count).map(member).collect();
        measure(broker, &format!("a consumer group of {count} shares {} partitions", 2 * count), |broker| {
            let mut client = broker.client();
            let mut has_its_share = |member: &mut ConsumerGroupHeartbeatRequest| {
                let reply = client.call(1, member);
                assert_eq!(status(reply.error_code), Ok(()));
                member.member_epoch = reply.member_epoch;
                if let Some(assignment) = reply.assignment {
                    let owned =
                        |partitions| TopicPartitions::default().with_topic_id(topic.id).with_partitions(partitions);
                    member.topic_partitions =
                        Some(assignment.topic_partitions.into_iter().map(|it| owned(it.partitions)).collect());
                }
                member.topic_partitions.iter().flatten().map(|it| it.partitions.len()).sum::<usize>() == 2
            };
            wait_until("each member has two", || {
                members.iter_mut().map(&mut has_its_share).filter(|has| *has).count() == count
            });
        });
    }
}

#[test]
#[ignore = "a measurement"]
fn many_commits() {
    for count in [100_000, 1_000_000] {
        let broker = &mut Broker::restartable(&[]);
        let (topic, group) = (broker.client().create_topic(100), unique("group"));
        measure(broker, &format!("{count} commits"), |broker| {
            let commit = |number| commit_request(&group, &topic, number as i32 % 100, number as i64);
            pipeline(&mut broker.client(), (9, count), commit, |reply| {
                assert_eq!(reply.topics[0].partitions[0].error_code, 0)
            });
        });
        measure(broker, "  start after SIGKILL and fetch the last", |broker| {
            broker.restart();
            assert_eq!(broker.client().committed(&group, &topic, 99), count as i64 - 1);
        });
    }
}
