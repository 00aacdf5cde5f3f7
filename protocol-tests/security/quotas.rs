use std::time::{Duration, Instant};

use kafka_protocol::messages::describe_client_quotas_request::ComponentData;

use super::*;

/// A client with a client id of its own, which has this quota.
fn limited(broker: &Broker, key: &str, limit: f64) -> Client {
    let (mut client, id) = (broker.client(), unique::<StrBytes>("client"));
    client.set_quota("client-id", &id, key, Some(limit));
    client.client_id = Some(id);
    client
}

/// Repeats `request` until it is throttled, and then shows that the connection's next request has to wait.
#[track_caller]
fn expect_throttling(client: &mut Client, mut request: impl FnMut(&mut Client) -> i32) {
    let (mut sent, mut throttle_ms) = (Instant::now(), 0);
    wait_until("the client is throttled", || {
        sent = Instant::now();
        throttle_ms = request(client);
        throttle_ms >= 50
    });
    client.call(12, &metadata_request(&[]));
    assert!(sent.elapsed() >= Duration::from_millis(throttle_ms as u64 - 1), "{throttle_ms} ms were not enforced");
}

#[test]
fn a_producer_over_its_quota_is_slowed_and_others_are_not() {
    let broker = secured();
    let topic = broker.client().create_topic(1);
    let request = produce_request(&topic, 0, Batch::of([[0; 100_000]]).encode());
    let mut client = limited(&broker, "producer_byte_rate", 400_000.0);
    expect_throttling(&mut client, |client| client.call(12, &request).throttle_time_ms);
    assert_eq!(broker.client().call(12, &request).throttle_time_ms, 0);

    broker.client().set_quota("client-id", client.client_id.as_ref().unwrap(), "producer_byte_rate", None);
    client.settle("the quota is lifted", |client| (0..10).all(|_| client.call(12, &request).throttle_time_ms == 0));
}

#[test]
fn a_consumer_over_its_quota_is_slowed() {
    let broker = secured();
    let topic = broker.client().create_topic(1);
    broker.client().produce(&topic, 0, &Batch::of([[0; 100_000]])).unwrap();
    let request = fetch_request(&topic, &[(0, 0)]);
    let mut client = limited(&broker, "consumer_byte_rate", 400_000.0);
    expect_throttling(&mut client, |client| client.call(12, &request).throttle_time_ms);
}

#[test]
fn a_client_that_takes_too_much_time_is_slowed() {
    let broker = secured();
    let mut client = limited(&broker, "request_percentage", 0.000_001);
    let everything = MetadataRequest::default().with_topics(None);
    expect_throttling(&mut client, |client| client.call(12, &everything).throttle_time_ms);
    assert!(client.call(4, &ListGroupsRequest::default()).throttle_time_ms > 0);
    assert_eq!(client.call(0, &ListGroupsRequest::default()).error_code, 0, "a version without the field is served");
}

#[test]
fn a_client_that_creates_too_many_partitions_is_told_to_retry() {
    let broker = secured();
    let mut client = limited(&broker, "controller_mutation_rate", 0.1);
    let create = || {
        CreateTopicsRequest::default()
            .with_topics(vec![creatable(&unique::<StrBytes>("topic"), 10, &[])])
            .with_timeout_ms(60_000)
    };
    assert_eq!(status(client.call(7, &create()).topics[0].error_code), Ok(()));

    let mut again = broker.client();
    again.client_id = client.client_id;
    let reply = again.call(7, &create());
    assert_eq!(status(reply.topics[0].error_code), Err(ThrottlingQuotaExceeded));
    assert!(reply.throttle_time_ms > 60_000);
}

#[test]
fn an_address_that_connects_too_often_is_turned_away() {
    let broker = Broker::ottla(&["--set", "quota.window.num=2"]);
    let reply = broker.client().call(1, &set_quota_request(&[("ip", None)], "connection_creation_rate", Some(1.0)));
    assert_eq!(status(reply.entries[0].error_code), Ok(()));
    let mut clients = [(); 50].map(|()| broker.client());
    clients.iter_mut().for_each(|client| client.send(0, &ApiVersionsRequest::default()));
    let served = clients.iter_mut().filter_map(Client::try_receive::<ApiVersionsRequest>).count();
    assert!((1..50).contains(&served), "{served} were served");
    broker.expect_log(&["over its connection_creation_rate"]);
}

#[test]
fn quotas_are_found_by_their_parts() {
    let broker = secured();
    let (mut admin, user) = (broker.client(), new_user());
    let own = ("user", Some(user.as_str()));
    for (entity, limit) in
        [(&[own][..], 1.0), (&[own, ("client-id", None)], 2.0), (&[("client-id", Some("app")), own], 3.0)]
    {
        let request = set_quota_request(entity, "consumer_byte_rate", Some(limit));
        assert_eq!(status(admin.call(1, &request).entries[0].error_code), Ok(()));
    }
    admin.call(1, &set_quota_request(&[own], "consumer_byte_rate", Some(9.0)).with_validate_only(true));

    let limits = |admin: &mut Client, client_match: Option<i8>, strict| {
        let mut request = quotas_request("user", &user).with_strict(strict);
        let component = ComponentData::default().with_entity_type(text("client-id")).with_match(None);
        request.components.extend(client_match.map(|kind| component.with_match_type(kind)));
        let mut limits =
            Vec::from_iter(admin.call(1, &request).entries.unwrap().iter().map(|it| it.values[0].value as i32));
        limits.sort_unstable();
        limits
    };
    admin.settle("all are listed", |admin| limits(admin, None, false) == [1, 2, 3]);
    assert_eq!(limits(&mut admin, None, true), [1]);
    assert_eq!(limits(&mut admin, Some(1), false), [2]);
    assert_eq!(limits(&mut admin, Some(2), true), [2, 3]);
    assert_eq!(status(admin.call(1, &quotas_request("planet", "x")).error_code), Err(UnsupportedVersion));
}

#[test]
fn a_quota_that_makes_no_sense_is_refused() {
    let broker = secured();
    let user = ("user", Some("nobody"));
    for (entity, key, limit) in [
        (&[][..], "producer_byte_rate", 1.0),
        (&[("planet", Some("x"))], "producer_byte_rate", 1.0),
        (&[("user", Some(""))], "producer_byte_rate", 1.0),
        (&[user, ("ip", None)], "connection_creation_rate", 1.0),
        (&[user], "connection_creation_rate", 1.0),
        (&[user], "producer_byte_rate", 0.0),
        (&[user], "producer_byte_rate", 1.5),
    ] {
        let reply = broker.client().call(1, &set_quota_request(entity, key, Some(limit)));
        assert_eq!(status(reply.entries[0].error_code), Err(InvalidRequest), "{entity:?} {key} {limit}");
    }
}
