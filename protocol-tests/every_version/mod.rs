//! Every advertised API works at every advertised version. An API without a sample fails the test.

mod records;
mod transactions;

use bytes::Buf;

use crate::support::process::Kind;
use crate::support::*;

/// A short story that sends one API at the given version and checks the reply.
type Sample = fn(&Broker, i16);

const SAMPLES: &[(ApiKey, Sample)] = &[
    (ApiKey::Produce, records::produce),
    (ApiKey::Fetch, records::fetch),
    (ApiKey::ListOffsets, records::list_offsets),
    (ApiKey::InitProducerId, transactions::init_producer_id),
    (ApiKey::AddPartitionsToTxn, transactions::add_partitions_to_txn),
    (ApiKey::AddOffsetsToTxn, transactions::add_offsets_to_txn),
    (ApiKey::TxnOffsetCommit, transactions::txn_offset_commit),
    (ApiKey::EndTxn, transactions::end_txn),
    (ApiKey::WriteTxnMarkers, transactions::write_txn_markers),
    (ApiKey::DescribeTransactions, transactions::describe_transactions),
    (ApiKey::ListTransactions, transactions::list_transactions),
];

/// Plays every sample at every advertised version, and returns one request frame of each.
pub fn play_samples(broker: &mut Broker) -> Vec<Bytes> {
    let recorder = broker.record();
    let mut frames = Vec::new();
    for api in broker
        .client()
        .call(
            3,
            &ApiVersionsRequest::default()
                .with_client_software_name(text("samples"))
                .with_client_software_version(text("1")),
        )
        .api_keys
    {
        let Some((key, sample)) = SAMPLES.iter().find(|(key, _)| *key as i16 == api.api_key) else {
            assert_eq!(broker.kind(), Kind::Kafka, "{:?} has no sample", ApiKey::try_from(api.api_key));
            continue;
        };
        for version in api.min_version..=api.max_version {
            println!("{key:?} v{version}");
            sample(broker, version);
            let is_sample = |mut frame: &[u8]| (frame.get_i16(), frame.get_i16()) == (api.api_key, version);
            let sent = recorder.lock().drain(..).rfind(|frame| is_sample(frame));
            frames.push(sent.expect("the sample did not send its API at that version"));
        }
    }
    frames
}

#[test]
fn every_advertised_version_of_every_api_is_served() {
    assert!(play_samples(&mut Broker::start()).len() > SAMPLES.len());
}
