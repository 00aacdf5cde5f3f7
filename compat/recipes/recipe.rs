use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::producer::{FutureProducer, FutureRecord};

#[tokio::test]
async fn an_order_is_stored() {
    let broker = ottla::Broker::builder().topic("orders", 1).start().unwrap();

    let mut config = ClientConfig::new();
    let producer: FutureProducer = config.set("bootstrap.servers", broker.bootstrap_servers()).create().unwrap();
    let order = FutureRecord::to("orders").key("7").payload("tea");
    assert_eq!(producer.send(order, Duration::ZERO).await.unwrap().offset, 0);
}
