// The round, played by franz-go.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/compat/round"
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// By codec. They are kept, so that they live through whatever happens to the broker.
var producers = map[string]*kgo.Client{}

type program struct{ round.Arguments }

func main() { round.Serve(program{round.ParseArguments()}) }

func (p program) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(p.Address))...)
	round.Must(err)
	return client
}

func (p program) Create(partitionCount int) error {
	client := p.connect()
	defer client.Close()
	_, err := kadm.NewClient(client).CreateTopic(context.Background(), int32(partitionCount), 1, nil, p.Topic)
	return err
}

func (p program) Produce(codec string, headers, pairs []round.Pair) error {
	if producers[codec] == nil {
		producers[codec] = p.connect(kgo.ClientID("producer"), kgo.ProducerBatchCompression(codecs[codec]))
	}
	var records []*kgo.Record
	for _, pair := range pairs {
		record := &kgo.Record{Topic: p.Topic, Key: pair.Key, Value: pair.Value}
		for _, header := range headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(header.Key), Value: header.Value})
		}
		records = append(records, record)
	}
	return producers[codec].ProduceSync(context.Background(), records...).FirstErr()
}

func (p program) Consume(stop context.Context) error {
	owned := map[int32]bool{}
	track := func(gained bool) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, changed map[string][]int32) {
			for _, partition := range changed[p.Topic] {
				owned[partition] = gained
			}
			maps.DeleteFunc(owned, func(_ int32, isOwned bool) bool { return !isOwned })
			round.SayOwns(slices.Sorted(maps.Keys(owned)))
		}
	}
	options := []kgo.Opt{
		kgo.BlockRebalanceOnPoll(),
		kgo.ConsumerGroup(p.Group),
		kgo.ConsumeTopics(p.Topic),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(track(true)),
		kgo.OnPartitionsRevoked(track(false)),
		kgo.OnPartitionsLost(track(false)),
	}
	if p.Settings["group.protocol"] == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	if p.Settings["partition.assignment.strategy"] == "range" {
		options = append(options, kgo.Balancers(kgo.RangeBalancer()))
	}
	client := p.connect(options...)
	defer client.CloseAllowingRebalance()
	for ; ; client.AllowRebalance() {
		fetches := client.PollFetches(stop)
		if stop.Err() != nil {
			return nil
		}
		round.Must(fetches.Err())
		for _, record := range fetches.Records() {
			if err := client.CommitRecords(context.Background(), record); err != nil {
				fmt.Println("refused", record.Partition, record.Offset)
				log.Print(err)
			}
			var headers []round.Pair
			for _, header := range record.Headers {
				headers = append(headers, round.Pair{Key: []byte(header.Key), Value: header.Value})
			}
			round.SayRecord(int(record.Partition), record.Offset, round.Pair{Key: record.Key, Value: record.Value}, headers)
		}
	}
}
