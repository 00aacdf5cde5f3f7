use super::groups::classic_owner;
use super::*;

#[test]
fn waiting_outlasts_a_broker_that_is_not_up_yet() {
    let mut broker = Broker::restartable(&[]);
    broker.process().kill();
    run(&broker, "wait --timeout 0s").fails(5, &["gave up", "cannot connect"]);
    run(&broker, "topics list").fails(3, &["cannot connect", "-b HOST:PORT"]);
    let waiting = start(&broker, "wait --timeout 2m");
    broker.process().start_again();
    assert_eq!(Ran::feed(waiting, b"").ok(), "");
}

#[test]
fn waiting_for_records_starts_before_the_topic_exists() {
    let (broker, name) = (Broker::start(), name("invoices"));
    run(&broker, &format!("wait -t {name} --timeout 0s")).fails(5, &["does not exist"]);
    let waiting = start(&broker, &format!("wait -t {name} --records 3 --timeout 2m"));
    pipe(&broker, &format!("produce {name}"), "1\n2\n").ok();
    run(&broker, &format!("wait -t {name} --records 3 --timeout 50ms")).fails(5, &["has 2 records, not 3"]);
    pipe(&broker, &format!("produce {name}"), "3\n").ok();
    Ran::feed(waiting, b"").ok();
}

#[test]
fn a_group_is_awaited_for_members_and_for_lag_that_leaves_out_markers() {
    let broker = Broker::start();
    let ((topic, _), group) = (topic(&broker, 1, &[]), name("billing"));
    let now = |condition: &str| run(&broker, &format!("wait -g {group} {condition} --timeout 0s"));
    now("--lag 0").fails(5, &["does not exist"]);
    now("--members 0").ok();

    let waiting = start(&broker, &format!("wait -g {group} --members 1 --timeout 2m"));
    let mut member = classic_owner(&broker, &text(&group), &topic);
    Ran::feed(waiting, b"").ok();
    now("--members 2").fails(5, &["is Stable with 1 member"]);

    let mut writer = Transactor::new(&broker, Dialect::V2);
    writer.write(&topic, 0, "a");
    writer.end(COMMIT).unwrap();
    wait_until("the commit shows", || broker.client().read_committed(&topic, 0) == ["a"]);
    now("--lag 0").fails(5, &["has a lag of 2", "partition 0"]);
    now("--lag 1").ok();
    member.commit(&topic, 0, 1).unwrap();
    now("--lag 0").ok();
}
