package main

import (
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const produceVersion = 9

// produceRequest sends the batch to `count` neighbouring partitions.
func produceRequest(topic string, first, count int, batch []byte) *kmsg.ProduceRequest {
	data := kmsg.ProduceRequestTopic{Topic: topic}
	for partition := first; partition < first+count; partition++ {
		data.Partitions = append(data.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(partition), Records: batch})
	}
	timeout := int32(patience.Milliseconds())
	return &kmsg.ProduceRequest{Version: produceVersion, Acks: -1, TimeoutMillis: timeout, Topics: []kmsg.ProduceRequestTopic{data}}
}

func produceOnce(topic string, partitionCount int, batch []byte) {
	for _, result := range call[*kmsg.ProduceResponse](admin, produceRequest(topic, 0, partitionCount, batch)).Topics[0].Partitions {
		succeed(result.ErrorCode)
	}
}

// A producer keeps a window of requests in flight, going round its share of the partitions.
type producer struct {
	*connection
	frames     [][]byte
	batchBytes int
}

func newProducers(topic string, batch []byte) []producer {
	producers := make([]producer, *connections)
	groups := *partitions / *perRequest
	for index := range producers {
		p := producer{connection: connect(), batchBytes: len(batch)}
		for group := index % groups; group < groups; group += *connections {
			p.frames = append(p.frames, encode(produceRequest(topic, group**perRequest, *perRequest, batch), int32(len(p.frames))))
		}
		producers[index] = p
	}
	return producers
}

// run sends while `more` holds for the number of bytes sent so far.
func (p producer) run(t *tally, more func(sentBytes int) bool) {
	defer p.Close()
	sentAt := make([]time.Time, *inFlight)
	nextOffsets := make([]int64, *partitions)
	response := &kmsg.ProduceResponse{Version: produceVersion}
	window := make(net.Buffers, 0, *inFlight)
	requestBytes := *perRequest * p.batchBytes
	for sent, answered := 0, 0; ; answered++ {
		// Replies that arrived together are replaced with one write.
		if p.reader.Buffered() == 0 && more(sent*requestBytes) {
			frames, now := window, time.Now()
			for ; sent < answered+*inFlight; sent++ {
				frames = append(frames, p.frames[sent%len(p.frames)])
				sentAt[sent%*inFlight] = now
			}
			must(frames.WriteTo(p.Conn))
		}
		if answered == sent {
			return
		}
		p.receive(response, int32(answered%len(p.frames)))
		results := response.Topics[0].Partitions
		require(len(results) == *perRequest, "a reply lacks partitions")
		for index := range results {
			result := &results[index]
			succeed(result.ErrorCode)
			require(result.BaseOffset >= nextOffsets[result.Partition], "an offset was given twice")
			nextOffsets[result.Partition] = result.BaseOffset + int64(*records)
		}
		t.add(sentAt[answered%*inFlight], *perRequest**records, requestBytes)
	}
}

func storedCount(topic string) (count int64) {
	for _, end := range listOffsets(admin, topic, *partitions, latest) {
		succeed(end.ErrorCode)
		count += end.Offset
	}
	return count
}

// filledTopic makes a topic with about this many bytes in each partition.
func filledTopic(bytesPerPartition int) string {
	topic := createTopic(*partitions)
	for _, p := range newProducers(topic, buildBatch(time.Now().UnixMilli(), noKey)) {
		p.run(new(tally), func(sentBytes int) bool { return sentBytes < bytesPerPartition**partitions / *connections })
	}
	return topic
}

func produce() func() figures {
	batch := buildBatch(time.Now().UnixMilli(), noKey)
	return func() figures {
		topic := createTopic(*partitions)
		defer deleteTopic(topic)
		// The first write makes a partition's files.
		produceOnce(topic, *partitions, batch)
		before := storedCount(topic)
		producers := newProducers(topic, batch)
		result := measure(len(producers), func(worker int, t *tally) {
			producers[worker].run(t, func(sentBytes int) bool { return t.running() && sentBytes < maxWrittenBytes/len(producers) })
		})
		require(storedCount(topic)-before == result.Count, "the topic does not hold what was acknowledged")
		return result
	}
}
