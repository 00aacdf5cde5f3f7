package main

// The workloads of this file go through franz-go, as an application does.

import (
	"bytes"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func newClient(topic string, options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{
		kgo.SeedBrokers(*address), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
	}
	return must(kgo.NewClient(append(common, options...)...))
}

func poll(client *kgo.Client) kgo.Fetches {
	limited, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	fetches := client.PollFetches(limited)
	check(fetches.Err())
	return fetches
}

// roundTrip times one record's way from a producer to a waiting consumer.
func roundTrip() func() figures {
	topic := createTopic(1)
	producer, consumer := newClient(topic), newClient(topic, kgo.ConsumeTopics(topic))
	step := func(int) {
		sent := value()
		producer.Produce(context.Background(), &kgo.Record{Value: sent}, func(_ *kgo.Record, err error) { check(err) })
		received := poll(consumer).Records()
		require(len(received) == 1 && bytes.Equal(received[0].Value, sent), "another record arrived")
	}
	step(0)
	return func() figures { return repeat(1, step) }
}

func transactionalClient(topic string) *kgo.Client {
	return newClient(topic, kgo.TransactionalID(uniqueName()))
}

func transact(client *kgo.Client, recordCount int, commit bool) {
	check(client.BeginTransaction())
	batch := make([]*kgo.Record, recordCount)
	for index := range batch {
		batch[index] = &kgo.Record{Value: value()}
	}
	check(client.ProduceSync(context.Background(), batch...).FirstErr())
	check(client.EndTransaction(context.Background(), kgo.TransactionEndTry(commit)))
}

func transactions() func() figures {
	client := transactionalClient(createTopic(1))
	step := func(int) { transact(client, 1, true) }
	step(0)
	return func() figures { return repeat(1, step) }
}

// share times a member of a share group through a backlog, from its first records until it has accepted all.
func share() func() figures {
	topic := filledTopic(16 << 20)
	total := storedCount(topic)
	return func() figures {
		group := uniqueName()
		configure(kmsg.ConfigResourceTypeGroupConfig, group, map[string]string{"share.auto.offset.reset": "earliest"})
		client := newClient(topic, kgo.ConsumeTopics(topic), kgo.ShareGroup(group),
			kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) { check(results.Error()) }))
		defer client.Close()
		left := total - int64(poll(client).NumRecords())
		return measure(1, func(_ int, t *tally) {
			for t.count < left && t.running() {
				started := time.Now()
				fetches := poll(client) // This accepts the records of the poll before.
				fetches.EachRecord(func(record *kgo.Record) {
					if record.DeliveryCount() != 1 {
						require(false, "offset %d was delivered again", record.Offset)
					}
				})
				t.add(started, fetches.NumRecords(), fetches.NumRecords()**recordBytes)
			}
		})
	}
}
