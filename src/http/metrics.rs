//! `/metrics`, for Prometheus. Values are read at each scrape, so nothing is kept for what no longer exists.

use std::collections::BTreeMap;
use std::fmt;

use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::{Caller, HttpError};
use crate::api::api_name;
use crate::observe::Histogram;
use crate::security::{Operation, Resource};

#[derive(Debug)]
enum Reading {
    Counter(u64),
    Gauge(i64),
    Histogram(f64, Vec<(f64, u64)>),
}

type Series = (Vec<(&'static str, String)>, Reading);

/// Each metric's name, help and series.
#[derive(Debug, Default)]
struct Scrape(Vec<(&'static str, &'static str, Vec<Series>)>);

impl Scrape {
    fn add(&mut self, name: &'static str, help: &'static str, series: impl IntoIterator<Item = Series>) {
        self.0.push((name, help, series.into_iter().collect()));
    }

    fn one(&mut self, name: &'static str, help: &'static str, reading: Reading) {
        self.add(name, help, [(Vec::new(), reading)]);
    }
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        for (name, help, all) in &self.0 {
            let kind = match all.first() {
                None => continue,
                Some((_, Reading::Counter(_))) => MetricType::Counter,
                Some((_, Reading::Gauge(_))) => MetricType::Gauge,
                Some((_, Reading::Histogram(..))) => MetricType::Histogram,
            };
            let mut metric = encoder.encode_descriptor(name, help, None, kind)?;
            for (labels, reading) in all {
                if labels.is_empty() {
                    reading.encode(&mut metric)?;
                } else {
                    reading.encode(&mut metric.encode_family(labels)?)?;
                }
            }
        }
        Ok(())
    }
}

impl Reading {
    fn of(histogram: &Histogram) -> Self {
        Self::Histogram(histogram.sum_seconds(), histogram.buckets())
    }

    fn encode(&self, series: &mut MetricEncoder<'_>) -> fmt::Result {
        match self {
            Self::Counter(value) => series.encode_counter::<NoLabelSet, _, u64>(value, None),
            Self::Gauge(value) => series.encode_gauge(value),
            Self::Histogram(sum, buckets) => {
                series.encode_histogram::<NoLabelSet>(*sum, buckets.iter().map(|(_, count)| count).sum(), buckets, None)
            }
        }
    }
}

pub async fn scrape(caller: Caller) -> Result<impl IntoResponse, HttpError> {
    use Reading::{Counter, Gauge};
    caller.authorize(Operation::Describe, Resource::CLUSTER)?;
    let (broker, observer, mut scrape) = (&caller.broker, &caller.broker.observer, Scrape::default());

    let traffic = observer.traffic.read();
    scrape.one("produced_records", "Records that were written.", Counter(traffic.produced_records));
    scrape.one("produced_bytes", "Bytes of record batches that were written.", Counter(traffic.produced_bytes));
    scrape.one("fetched_bytes", "Bytes of record batches that were read.", Counter(traffic.fetched_bytes));
    let latencies = observer.latencies().map(|(key, latency)| (vec![("api", api_name(key))], Reading::of(latency)));
    scrape.add("request_duration_seconds", "Time to answer a request, with its waits.", latencies);
    let errors = observer
        .errors()
        .into_iter()
        .map(|((api, error), count)| (vec![("api", api), ("error", error)], Counter(count)));
    scrape.add("request_errors", "Errors that clients were answered with.", errors);
    scrape.one("connections", "Open connections.", Gauge(broker.connection_count() as i64));
    let topics = broker.topics();
    scrape.one("topics", "Topics.", Gauge(topics.len() as i64));
    scrape.one("partitions", "Partitions.", Gauge(topics.iter().map(|it| i64::from(it.spec.partition_count)).sum()));

    let rebalances = observer.rebalances();
    let counts = rebalances.counts.into_iter().filter(|((group, _), _)| caller.sees(Resource::group(group)));
    let counts =
        counts.map(|((group, cause), count)| (vec![("group", group.to_string()), ("cause", cause)], Counter(count)));
    scrape.add("group_rebalances", "Rebalances, by what began them.", counts);
    scrape.one(
        "group_rebalance_duration_seconds",
        "Time from a cause to a stable group.",
        Reading::of(&rebalances.durations),
    );
    let mut lags = Vec::new();
    for group in Vec::from_iter(caller.group_ids().await) {
        lags.extend(caller.lags(&group).await.into_iter().map(|lag| {
            let labels = [group.to_string(), lag.topic.to_string(), lag.partition.to_string()];
            (["group", "topic", "partition"].into_iter().zip(labels).collect(), Gauge(lag.lag))
        }));
    }
    scrape.add("group_lag", "Records after a group's committed offset.", lags);
    let mut findings = BTreeMap::<_, i64>::new();
    broker.findings().await.iter().for_each(|finding| *findings.entry(finding.kind.to_string()).or_default() += 1);
    let findings = findings.into_iter().map(|(kind, count)| (vec![("kind", kind)], Gauge(count)));
    scrape.add("findings", "What the doctor has found.", findings);

    let (mut registry, mut body) = (Registry::with_prefix("ottla"), String::new());
    registry.register_collector(Box::new(scrape));
    text::encode(&mut body, &registry).expect("it is written to memory");
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], body))
}
