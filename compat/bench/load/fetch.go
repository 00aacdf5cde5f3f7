package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetchRequest asks for 1 MiB from each of the partitions that start at `first`, without a session.
func fetchRequest(topic string, first int, offsets ...int64) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MaxBytes = 12, 50<<20
	wanted := kmsg.FetchRequestTopic{Topic: topic}
	for index, offset := range offsets {
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = int32(first+index), offset, 1<<20
		wanted.Partitions = append(wanted.Partitions, partition)
	}
	request.Topics = []kmsg.FetchRequestTopic{wanted}
	return request
}

// readInCircles is a trial in which each consumer reads its partitions from start to end, again and again.
func readInCircles(topic string, isolationLevel int8, inspect func(*kmsg.FetchResponseTopicPartition)) func() figures {
	consumers := connectMany(*connections)
	share := *partitions / *connections
	return func() figures {
		return measure(len(consumers), func(worker int, t *tally) {
			offsets := make([]int64, share)
			for t.running() {
				started, count, size := time.Now(), int64(0), 0
				request := fetchRequest(topic, worker*share, offsets...)
				request.IsolationLevel = isolationLevel
				for _, fetched := range call[*kmsg.FetchResponse](consumers[worker], request).Topics[0].Partitions {
					succeed(fetched.ErrorCode)
					inspect(&fetched)
					offset := &offsets[int(fetched.Partition)-worker*share]
					for first, end, batch, rest := nextBatch(fetched.RecordBatches); batch != nil; first, end, batch, rest = nextBatch(rest) {
						require(first == *offset, "a fetch skips or repeats offsets")
						*offset, count, size = end, count+end-first, size+len(batch)
					}
					*offset %= fetched.HighWatermark
				}
				require(count > 0, "a fetch is empty")
				t.add(started, int(count), size)
			}
		})
	}
}

func fetch() func() figures {
	// Filling with small batches takes a request for each.
	topic := filledTopic(min(*records**recordBytes*12_000, 32<<20))
	return readInCircles(topic, 0, func(*kmsg.FetchResponseTopicPartition) {})
}

func readCommitted() func() figures {
	topic := createTopic(1)
	client := transactionalClient(topic)
	defer client.Close()
	for number := range 2000 {
		transact(client, *records, number%2 == 1)
	}
	return readInCircles(topic, 1, func(fetched *kmsg.FetchResponseTopicPartition) {
		require(len(fetched.AbortedTransactions) > 0 || len(fetched.RecordBatches) < 4**records**recordBytes, "aborts are not listed")
	})
}

func timeLookup() func() figures {
	const batchCount = 5000
	topic, start := createTopic(1), time.Now().UnixMilli()-batchCount
	for index := range int64(batchCount) {
		produceOnce(topic, 1, buildBatch(start+index, noKey))
	}
	return func() figures {
		return repeat(1, func(int) {
			index := random.Int64N(batchCount)
			found := listOffsets(admin, topic, 1, start+index)[0]
			require(found.Offset == index*int64(*records), "a lookup by time is wrong")
		})
	}
}

// compaction times the cleaning of a partition in which each key has been written five times.
func compaction() func() figures {
	const batchesPerPass, passes = 200, 5
	var batches [][]byte
	for number := range batchesPerPass {
		batches = append(batches, buildBatch(time.Now().UnixMilli()-1000, func(index int) []byte {
			return fmt.Appendf(nil, "key-%d-%d", number, index)
		}))
	}
	return func() figures {
		topic := createTopic(1)
		defer deleteTopic(topic)
		size := 0
		for index := range passes * batchesPerPass {
			produceOnce(topic, 1, batches[index%batchesPerPass])
			size += len(batches[index%batchesPerPass])
		}
		// The active segment is never compacted, so one more write starts another.
		configure(kmsg.ConfigResourceTypeTopic, topic, map[string]string{"segment.ms": "1"})
		time.Sleep(200 * time.Millisecond)
		produceOnce(topic, 1, buildBatch(time.Now().UnixMilli(), func(int) []byte { return []byte("last") }))
		return measure(1, func(_ int, t *tally) {
			started := time.Now()
			configure(kmsg.ConfigResourceTypeTopic, topic, map[string]string{"cleanup.policy": "compact"})
			waitUntil("only the last pass is left", func() bool {
				request := fetchRequest(topic, 0, 0)
				request.Topics[0].Partitions[0].PartitionMaxBytes = 1
				first, _, batch, _ := nextBatch(call[*kmsg.FetchResponse](admin, request).Topics[0].Partitions[0].RecordBatches)
				return first == int64((passes-1)*batchesPerPass**records) && binary.BigEndian.Uint32(batch[recordCountAt:]) == uint32(*records)
			})
			t.add(started, passes*batchesPerPass**records, size)
		})
	}
}

var bystandersDismissed atomic.Bool

// addBystanders starts the consumers that a workload should not notice.
func addBystanders() {
	if *idleCount > 0 {
		request := fetchRequest(createTopic(1), 0, 0)
		request.MinBytes, request.MaxWaitMillis = 1, 500
		for _, consumer := range connectMany(*idleCount) {
			go func() {
				for !bystandersDismissed.Load() {
					call[*kmsg.FetchResponse](consumer, request)
				}
			}()
		}
	}
	if *slowReader {
		topic, consumer := filledTopic(32<<20), connect()
		request := fetchRequest(topic, 0, make([]int64, *partitions)...)
		go func() {
			for !bystandersDismissed.Load() {
				must(consumer.Write(encode(request, 0)))
				for left := 4 + int64(binary.BigEndian.Uint32(must(consumer.reader.Peek(4)))); left > 0; time.Sleep(10 * time.Millisecond) {
					left -= must(io.CopyN(io.Discard, consumer.reader, min(left, 64<<10)))
				}
			}
		}()
	}
}
