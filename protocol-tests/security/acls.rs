use Operation::*;

use super::*;

fn may_write(client: &mut Client, topic: &Topic) -> bool {
    match client.produce(topic, 0, &Batch::of(["a"])) {
        Err(TopicAuthorizationFailed) => false,
        outcome => outcome.map(|_| true).unwrap(),
    }
}

#[test]
fn a_denial_beats_any_allowance_and_the_log_says_what_would_help() {
    let broker = secured();
    let (mut admin, user, prefix) = (broker.client(), new_user(), format!("{}.", unique::<StrBytes>("team")));
    let [open, closed] = ["open", "closed"].map(|name| admin.create_named_topic(&format!("{prefix}{name}"), 1, &[]));
    let (other, mut client) = (admin.create_topic(1), client_as(&broker, &user));
    assert!(!may_write(&mut client, &open));
    broker.expect_log(&[&format!("--add --allow-principal 'User:{user}' --operation Write --topic '{prefix}open'")]);

    admin.grant(&[
        allow(&user, All, On::Topic, &prefix).with_resource_pattern_type(PREFIXED),
        allow(&user, Write, On::Topic, &closed.name),
        allow(&user, Write, On::Topic, &format!("{prefix}c"))
            .with_resource_pattern_type(PREFIXED)
            .with_permission_type(DENY),
    ]);
    assert_eq!([&open, &closed, &other].map(|topic| may_write(&mut client, topic)), [true, false, false]);
    broker.expect_log(&["--remove --deny-principal", &format!("--topic '{prefix}c' --resource-pattern-type prefixed")]);
    assert!(may_write(&mut client_as(&broker, "root"), &closed));

    admin.call(3, &delete_acls_request(acls_request(&user)));
    client.settle("the open connection loses its rights", |client| !may_write(client, &open));
}

#[test]
fn wildcards_and_hosts_choose_whom_an_acl_is_for() {
    let broker = secured();
    let (mut admin, [near, far, anywhere]) = (broker.client(), [(); 3].map(|()| new_user()));
    let [topic, public] = [(); 2].map(|()| admin.create_topic(1));
    let from = |user: &str, host| allow(user, Write, On::Topic, &topic.name).with_host(text(host));
    admin.grant(&[from(&near, "127.0.0.1"), from(&near, "0:0:0:0:0:0:0:1")]);
    admin.grant(&[from(&far, "192.0.2.1")]);
    admin.grant(&[allow(&anywhere, Write, On::Topic, "*")]);
    assert_eq!(
        [&near, &far, &anywhere].map(|user| may_write(&mut client_as(&broker, user), &topic)),
        [true, false, true]
    );

    admin.grant(&[allow("*", Read, On::Topic, &public.name)]);
    assert_eq!(status(client_as(&broker, &new_user()).fetch(&public, 0, 0).error_code), Ok(()));
}

#[test]
fn a_client_learns_only_of_topics_that_it_may_describe() {
    let broker = secured();
    let (mut admin, user) = (broker.client(), new_user());
    let [shown, hidden] = [(); 2].map(|()| admin.create_topic(1));
    admin.grant(&[allow(&user, Write, On::Topic, &shown.name), allow(&user, Write, On::Topic, "wished-for")]);
    let mut client = client_as(&broker, &user);

    let all = MetadataRequest::default().with_topics(None).with_include_topic_authorized_operations(true);
    let listed = client.call(12, &all).topics;
    let operations =
        |topic: &Topic| listed.iter().find(|it| it.topic_id == topic.id).map(|it| it.topic_authorized_operations);
    assert_eq!((operations(&shown), operations(&hidden)), (Some(1 << Write as i32 | 1 << Describe as i32), None));
    for name in [&hidden.name, "absent", "wished-for"] {
        let reply = client.call(12, &metadata_request(&[name]).with_allow_auto_topic_creation(true)).topics.remove(0);
        assert_eq!((status(reply.error_code), reply.topic_id), (Err(TopicAuthorizationFailed), Uuid::nil()), "{name}");
    }
}

#[test]
fn writing_to_any_topic_is_enough_for_a_producer_id() {
    let broker = secured();
    let (mut admin, user) = (broker.client(), new_user());
    let mut client = client_as(&broker, &user);
    let mut init = || status(client.call(4, &InitProducerIdRequest::default().with_transactional_id(None)).error_code);
    admin.grant(&[
        allow(&user, Write, On::Topic, "ab"),
        allow(&user, Write, On::Topic, "a").with_resource_pattern_type(PREFIXED).with_permission_type(DENY),
    ]);
    assert_eq!(init(), Err(ClusterAuthorizationFailed));
    admin.grant(&[allow(&user, Write, On::Topic, "b").with_resource_pattern_type(PREFIXED)]);
    wait_until("it gets an id", || init().is_ok());
}

#[test]
fn filters_find_acls_by_name_or_by_what_they_cover() {
    let broker = secured();
    let (mut admin, user) = (broker.client(), new_user());
    let on = |name| allow(&user, Read, On::Topic, name);
    admin.grant(&[
        on("*"),
        on("or").with_resource_pattern_type(PREFIXED),
        on("orders"),
        on("x"),
        allow(&user, Read, On::Group, "orders"),
    ]);
    let named = |name: &str, pattern| {
        let topics = acls_request(&user).with_resource_type_filter(On::Topic as i8);
        topics.with_resource_name_filter(Some(text(name))).with_pattern_type_filter(pattern)
    };
    assert_eq!(admin.acl_names(&named("orders", MATCH)), ["*", "or", "orders"]);
    assert_eq!(admin.acl_names(&named("orders", ANY)), ["orders"]);
    assert_eq!(admin.acl_names(&named("or", LITERAL)), [""; 0]);
    assert_eq!(admin.acl_names(&acls_request(&user).with_operation(Describe as i8)), [""; 0]);

    for (version, name) in [(1, "x"), (2, "or"), (3, "*")] {
        assert_eq!(admin.call(version, &named(name, ANY)).resources[0].acls[0].principal, on(name).principal);
        assert_eq!(status(admin.call(version, &create_acls_request(&[on("orders")])).results[0].error_code), Ok(()));
        let deleted = admin.call(version, &delete_acls_request(named(name, ANY))).filter_results.remove(0);
        assert_eq!(Vec::from_iter(deleted.matching_acls.iter().map(|acl| acl.resource_name.as_str())), [name]);
    }
    admin.settle("they are gone", |admin| admin.acl_names(&acls_request(&user)) == ["orders", "orders"]);
}

#[test]
fn an_acl_that_makes_no_sense_fails_alone() {
    let broker = secured();
    let user = new_user();
    let acls = [
        allow(&user, Read, On::Topic, ""),
        allow(&user, Alter, On::Cluster, "mine"),
        allow(&user, Read, On::Topic, "a"),
    ];
    let results = broker.client().call(3, &create_acls_request(&acls)).results;
    let statuses: Vec<_> = results.iter().map(|result| status(result.error_code)).collect();
    assert_eq!(statuses, [Err(InvalidRequest), Err(InvalidRequest), Ok(())]);
}

#[test]
fn acls_credentials_and_quotas_survive_a_kill_and_uncovered_resources_can_be_open() {
    let mut broker = Broker::own(secure_launch().settings(&[("allow.everyone.if.no.acl.found", "true")]));
    let mut admin = broker.client();
    let [covered, uncovered] = [(); 2].map(|()| admin.create_topic(1));
    admin.grant(&[allow("ann", Read, On::Topic, &covered.name)]);
    admin.set_password("cy", "secret");
    admin.set_quota("user", "dee", "producer_byte_rate", Some(7.0));
    broker.restart();

    let mut client = broker.client_of("SECURE");
    client.log_in_by_scram("cy", "secret").unwrap();
    client.settle_topic(&uncovered, 1);
    assert_eq!([&covered, &uncovered].map(|topic| may_write(&mut client, topic)), [false, true]);
    assert_eq!(client.call(1, &quotas_request("user", "dee")).entries.unwrap()[0].values[0].value, 7.0);
}
