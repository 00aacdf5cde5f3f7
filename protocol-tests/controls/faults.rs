use std::time::{Duration, Instant};

use ottla::{Fault, Loss};

use super::start;
use crate::support::*;

#[test]
fn an_error_stores_nothing_and_stops_after_its_count() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let mut client = broker.client();
    let (struck, spared) = (client.create_topic(1), client.create_topic(1));
    ottla.add_fault(Fault::on("Produce").topic(&struck.name).error("NOT_ENOUGH_REPLICAS").times(2)).unwrap();

    assert_eq!(client.produce(&spared, 0, &Batch::of(["a"])), Ok(0));
    let outcomes = [(); 3].map(|()| client.produce(&struck, 0, &Batch::of(["a"])));
    assert_eq!(outcomes, [Err(NotEnoughReplicas), Err(NotEnoughReplicas), Ok(0)]);
    assert_eq!(ottla.faults()[0].hits, 2);
}

#[test]
fn an_error_appears_where_its_api_carries_errors() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let [mut member] = stable_group(&broker);
    let (mut client, group) = (broker.client(), member.group());
    let topic = client.create_topic(1);
    for api in ["Fetch", "ListOffsets", "Metadata", "Heartbeat", "OffsetCommit", "ListGroups", "InitProducerId"] {
        ottla.add_fault(Fault::on(api).error("REQUEST_TIMED_OUT").times(1)).unwrap();
    }
    ottla.add_fault(Fault::on("OffsetFetch").group(&group).error("COORDINATOR_LOAD_IN_PROGRESS")).unwrap();

    assert_eq!(status(client.fetch(&topic, 0, 0).error_code), Err(RequestTimedOut));
    assert_eq!(client.list_offset(&topic, 0, LATEST), Err(RequestTimedOut));
    assert_eq!(status(client.describe_topic(&topic.name).error_code), Err(RequestTimedOut));
    assert_eq!([member.heartbeat(), member.commit(&topic, 0, 1)], [Err(RequestTimedOut); 2]);
    assert_eq!(status(client.call(4, &ListGroupsRequest::default()).error_code), Err(RequestTimedOut));
    assert_eq!(client.init(4, &InitProducerIdRequest::default().with_transactional_id(None)), Err(RequestTimedOut));
    assert_eq!(
        status(client.call(7, &offset_fetch_request(&group, &topic, 0)).error_code),
        Err(CoordinatorLoadInProgress)
    );
    assert_eq!(client.committed(&unique("other"), &topic, 0), -1);

    ottla.add_fault(Fault::on("Fetch").error("FETCH_SESSION_ID_NOT_FOUND")).unwrap();
    assert_eq!(status(client.call(12, &fetch_request(&topic, &[(0, 0)])).error_code), Err(FetchSessionIdNotFound));
}

#[test]
fn a_dropped_request_has_no_effect_and_a_dropped_response_has() {
    let (ottla, broker) = start(ottla::Broker::builder());
    for (loss, aimed, stored) in [(Loss::Request, false, 0), (Loss::Request, true, 0), (Loss::Response, true, 1)] {
        let mut client = broker.client();
        let topic = client.create_topic(1);
        let fault = Fault::on("Produce").drop(loss).times(1);
        ottla.add_fault(if aimed { fault.topic(&topic.name) } else { fault }).unwrap();
        client.send(9, &produce_request(&topic, 0, Batch::of(["first"]).encode()));
        client.send(9, &produce_request(&topic, 0, Batch::of(["behind it"]).encode()));
        client.expect_closed();
        assert_eq!(broker.client().list_offset(&topic, 0, LATEST), Ok(stored));
    }
}

#[test]
fn a_delay_holds_the_replies_of_one_client_only() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let (mut slow, mut other) = (broker.client(), broker.client());
    slow.client_id = Some(text("slow"));
    ottla.add_fault(Fault::on("Metadata").client_id("slow").delay(Duration::from_millis(200))).unwrap();

    let sent = Instant::now();
    other.call(12, &metadata_request(&[]));
    assert_eq!(ottla.faults()[0].hits, 0);
    slow.call(12, &metadata_request(&[]));
    assert!(sent.elapsed() >= Duration::from_millis(200));
}
