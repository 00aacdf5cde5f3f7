use super::*;

const TOPIC_NAME: &str = "errors.deadletterqueue.topic.name";

fn dead_letter_topic(client: &mut Client) -> Topic {
    client.create_named_topic(&unique::<StrBytes>("dlq.topic"), 1, &[("errors.deadletterqueue.group.enable", "true")])
}

fn wait_for_letter(client: &mut Client, topic: &Topic) -> Record {
    wait_until("the letter is written", || !client.read_log(topic, 0).is_empty());
    client.read_log(topic, 0).remove(0).records.remove(0)
}

fn header(record: &Record, name: &str) -> String {
    let (_, value) = record.headers.iter().find(|(key, _)| *key == format!("__dlq.errors.{name}")).expect(name);
    String::from_utf8(value.clone().unwrap().into()).unwrap()
}

#[test]
fn a_rejected_record_is_reported_without_its_contents() {
    let broker = Broker::start();
    let mut client = broker.client();
    let letters = dead_letter_topic(&mut client);
    let mut member = holding(&broker, 2, &[(TOPIC_NAME, &letters.name)]);
    member.acknowledge(&[(0..=1, &[ACCEPT, REJECT])]).unwrap();

    let letter = wait_for_letter(&mut client, &letters);
    let headers = ["topic", "partition", "offset", "group", "delivery.count"].map(|name| header(&letter, name));
    assert_eq!(headers, [member.topic.name.as_str(), "0", "1", member.group.as_str(), "1"]);
    assert!(!header(&letter, "message").is_empty());
    assert_eq!((letter.key, letter.value), (None, None));
}

#[test]
fn a_record_past_its_delivery_limit_is_copied_if_the_group_asks_but_not_its_headers() {
    let broker = Broker::start();
    let mut client = broker.client();
    let letters = dead_letter_topic(&mut client);
    let configs = [
        (TOPIC_NAME, letters.name.as_str()),
        ("errors.deadletterqueue.copy.record.enable", "true"),
        ("share.delivery.count.limit", "2"),
    ];
    let mut member = Sharer::start(&broker, &configs);
    let record = Record { headers: vec![("own".into(), None)], ..Record::new("poison").key("k") };
    client.produce(&member.topic, 0, &Batch::new([record]).compressed(Codec::Gzip)).unwrap();
    for count in [1, 2] {
        assert_eq!(member.acquire(), [(0, count)]);
        member.acknowledge(&[(0..=0, &[RELEASE])]).unwrap();
    }

    let letter = wait_for_letter(&mut client, &letters);
    assert_eq!(
        (letter.text(), header(&letter, "delivery.count"), letter.headers.len()),
        ("poison".into(), "2".into(), 6)
    );
    assert_eq!(letter.key, Some("k".into()));
}

#[test]
fn a_topic_that_is_not_meant_for_dead_letters_gets_none_and_the_record_is_still_finished() {
    let broker = Broker::start();
    let mut client = broker.client();
    let not_enabled = client.create_named_topic(&unique::<StrBytes>("dlq.topic"), 1, &[]);
    let no_prefix = client.create_topic_with(1, &[("errors.deadletterqueue.group.enable", "true")]);
    for topic in [not_enabled, no_prefix] {
        let mut member = holding(&broker, 1, &[(TOPIC_NAME, &topic.name)]);
        assert_eq!(member.acknowledge(&[(0..=0, &[REJECT])]), Ok(()));
        wait_until("the record is finished", || client.share_progress(&member.group, &member.topic).1 == 0);
        assert_eq!(client.list_offset(&topic, 0, LATEST), Ok(0));
        broker.expect_log(&["without a dead letter", &topic.name]);
    }
}

#[test]
fn a_record_that_cannot_be_read_any_more_gets_one_letter_without_a_copy() {
    let mut broker = Broker::ottla(&[]);
    let mut client = broker.client();
    let letters = dead_letter_topic(&mut client);
    let configs = [(TOPIC_NAME, letters.name.as_str()), ("errors.deadletterqueue.copy.record.enable", "true")];
    let mut member = holding(&broker, 1, &configs);
    let segment = format!("topics/{}/0/00000000000000000000.log", member.topic.id.simple());
    let segment = broker.process().data_dir().join(segment);
    member.produce(1);
    member.acquire();
    let mut bytes = std::fs::read(&segment).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(segment, bytes).unwrap();

    member.acknowledge(&[(0..=1, &[REJECT])]).unwrap();
    wait_until("both are finished", || client.share_progress(&member.group, &member.topic).0 == 2);
    let written = batches(&client.fetch(&letters, 0, 0)).into_iter().flat_map(|batch| batch.records);
    assert_eq!(Vec::from_iter(written.map(|letter| letter.value)), [Some("0".into()), None]);
    broker.process().kill();
}
