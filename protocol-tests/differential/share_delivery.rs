//! Two members of a share group read one partition.

use super::Step::*;
use super::*;

pub const STEPS: &[Step] =
    &[Write(produce), Write(fetch), Write(fetch), Write(acknowledge), Write(acknowledge), Write(acknowledge)];

/// Both members start with an open session, since Kafka's first fetch returns before it has loaded the partition.
fn member(side: &mut Side) -> usize {
    if side.sharers.is_empty() {
        let (group, topic) = (side.own("g"), side.known_topic("b"));
        // With these limits, records are not held back for coming too often. See `differences::SUSPECTS_GO_APART`.
        let limit = ("share.delivery.count.limit", side.pick(&["2", "10"]));
        side.client.configure_group(
            &group,
            &[("share.auto.offset.reset", "earliest"), ("share.record.lock.duration.ms", "60000"), limit],
        );
        for _ in 0..2 {
            let mut member = Sharer::new(&side.broker, &group, &topic).joined();
            member.produce(2);
            member.acquire();
            side.sharers.push(member);
        }
    }
    side.random.usize(..2)
}

fn produce(side: &mut Side) {
    let (member, count) = (member(side), side.random.usize(1..5));
    side.sharers[member].produce(count);
}

/// Mostly of records that the member was given lately.
fn acknowledgements(side: &mut Side, member: usize) -> Vec<(std::ops::RangeInclusive<i64>, Vec<i8>)> {
    let mut next = i64::from(side.seats[member].generation);
    let ranges = (0..side.pick(&[1, 1, 2])).map(|place| {
        let first = next + side.mostly(0, &[if place == 0 { -2 } else { 2 }, 1, 3]).max(-next);
        let count = side.mostly(1, &[0, 2, 2, 3, 3]);
        next = first + count.max(1);
        let types = (0..side.pick(&[1, count.max(1)]))
            .map(|_| side.pick(&[ACCEPT, ACCEPT, RELEASE, RELEASE, RELEASE, REJECT, GAP]));
        (first..=first + count - 1, types.collect())
    });
    ranges.collect()
}

fn borrowed(owned: &[(std::ops::RangeInclusive<i64>, Vec<i8>)]) -> Vec<Acknowledgement<'_>> {
    owned.iter().map(|(offsets, types)| (offsets.clone(), &types[..])).collect()
}

fn fetch(side: &mut Side) {
    let member = member(side);
    let mut acknowledgements = if side.one_in(3) { acknowledgements(side, member) } else { Vec::new() };
    // On Kafka, the fetch races with a release that it carries.
    acknowledgements.retain(|(_, types)| !types.contains(&RELEASE));
    let request = side.sharers[member].fetch_request(&borrowed(&acknowledgements)).with_max_wait_ms(20);
    // Kafka would otherwise deliver together again whatever it once delivered together.
    let request = request.with_batch_size(1);
    let request =
        request.with_max_records(side.pick(&[1, 2, 3, 500])).with_share_acquire_mode(side.uses_newer_way.into());
    let outcome = side.sharers[member].fetch(&request).map(|reply| {
        let partitions = reply.responses.iter().flat_map(|topic| &topic.partitions);
        let failures =
            partitions.map(|found| (found.error_code, found.acknowledge_error_code)).filter(|codes| *codes != (0, 0));
        if let Some(&(first, _)) = deliveries(&reply).first() {
            side.seats[member].generation = first as i32;
        }
        format!("{:?} {:?}", Vec::from_iter(failures), deliveries(&reply))
    });
    side.note(&format!("ShareFetch by {member}"), &request, &outcome);
}

fn acknowledge(side: &mut Side) {
    let member = member(side);
    let acknowledgements = acknowledgements(side, member);
    let sharer = &mut side.sharers[member];
    let reply = sharer.client.call(2, &sharer.acknowledge_request(&borrowed(&acknowledgements)));
    sharer.session_epoch += 1;
    let is_accepted = reply.responses.first().is_some_and(|topic| topic.partitions[0].error_code == 0);
    if let (true, Some((offsets, _))) = (is_accepted, acknowledgements.last()) {
        side.seats[member].generation = *offsets.end() as i32 + 1;
    }
    side.note(&format!("ShareAcknowledge by {member}"), &format!("{acknowledgements:?}"), &reply);
}
