use super::*;
use crate::security::Resource;

fn with(added: impl IntoIterator<Item = Fault>) -> Faults {
    let mut faults = Faults::default();
    added.into_iter().for_each(|fault| _ = faults.add(fault).unwrap());
    faults
}

/// The error for each topic of one Produce.
fn produce<const N: usize>(faults: &Faults, topics: [&str; N]) -> [Option<ResponseError>; N] {
    let mut strikes = faults.for_request(ApiKey::Produce as i16, "client");
    topics.map(|topic| strikes.as_mut()?.meet(Some(Resource::topic(topic))))
}

#[test]
fn a_fault_on_a_topic_spares_the_others_and_counts_each_request_once() {
    let faults = with([Fault::on("produce").topic("orders").error("not-enough-replicas").times(1)]);
    let refused = Some(ResponseError::NotEnoughReplicas);
    assert_eq!(produce(&faults, ["payments"]), [None]);
    assert_eq!(produce(&faults, ["orders", "payments", "orders"]), [refused, None, refused]);
    assert_eq!(produce(&faults, ["orders"]), [None]);

    let [FaultStatus { fault, hits, .. }] = &faults.list()[..] else { panic!() };
    assert_eq!((fault.api.as_str(), fault.error.as_deref(), *hits), ("Produce", Some("NOT_ENOUGH_REPLICAS"), 1));
}

#[test]
fn faults_that_were_added_in_turn_strike_in_turn() {
    let faults = with(["7", "KAFKA_STORAGE_ERROR"].map(|error| Fault::on("Produce").error(error).times(1)));
    let met = [(); 3].map(|()| produce(&faults, ["orders"])[0]);
    assert_eq!(met, [Some(ResponseError::RequestTimedOut), Some(ResponseError::KafkaStorageError), None]);
}

#[test]
fn a_seed_repeats_its_strikes() {
    let strikes = |seed| {
        let faults = with([Fault::on("Produce").error("REQUEST_TIMED_OUT").probability(0.5, seed)]);
        [(); 200].map(|()| produce(&faults, ["orders"])[0].is_some())
    };
    assert_eq!(strikes(1), strikes(1));
    assert_ne!(strikes(1), strikes(2));
    assert!((70..130).contains(&strikes(1).into_iter().filter(|struck| *struck).count()));
}

#[test]
fn a_misspelt_name_is_refused_with_the_nearest() {
    let refusal = |fault| Faults::default().add(fault).unwrap_err().to_string();
    assert_eq!(refusal(Fault::on("Prodcue").drop(Loss::Request)), "Kafka has no API 'Prodcue'. Did you mean Produce?");
    assert!(refusal(Fault::on("Fetch").error("NOT_LEADER_OR_FOLOWER")).ends_with("NOT_LEADER_OR_FOLLOWER?"));
    assert_eq!(refusal(Fault::on("Fetch")), "a fault needs an error, a delay or something to drop");
}
