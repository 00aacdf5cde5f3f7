package main

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const latest = -1

var (
	admin      *connection
	liveTopics = map[string]bool{}
)

func uniqueName() string {
	return "load-" + strings.ToLower(rand.Text()[:8])
}

// createTopic returns once every partition is served.
func createTopic(partitionCount int) string {
	name := uniqueName()
	request := &kmsg.CreateTopicsRequest{Version: 5, TimeoutMillis: int32(patience.Milliseconds())}
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: int32(partitionCount), ReplicationFactor: 1}}
	succeed(call[*kmsg.CreateTopicsResponse](admin, request).Topics[0].ErrorCode)
	liveTopics[name] = true
	waitUntil("the topic is served", func() bool {
		return !slices.ContainsFunc(listOffsets(admin, name, partitionCount, latest), func(found listedOffset) bool {
			return found.ErrorCode != 0
		})
	})
	return name
}

func deleteTopic(name string) {
	request := &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{name}, TimeoutMillis: int32(patience.Milliseconds())}
	succeed(call[*kmsg.DeleteTopicsResponse](admin, request).Topics[0].ErrorCode)
	delete(liveTopics, name)
}

func configure(kind kmsg.ConfigResourceType, name string, settings map[string]string) {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
	for key, value := range settings {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value})
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
	succeed(call[*kmsg.IncrementalAlterConfigsResponse](admin, request).Resources[0].ErrorCode)
}

type listedOffset = kmsg.ListOffsetsResponseTopicPartition

func listOffsets(c *connection, topic string, partitionCount int, timestamp int64) []listedOffset {
	wanted := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for partition := range int32(partitionCount) {
		wanted.Partitions = append(wanted.Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: timestamp})
	}
	request := &kmsg.ListOffsetsRequest{Version: 6, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{wanted}}
	return call[*kmsg.ListOffsetsResponse](c, request).Topics[0].Partitions
}

// createManyTopics spreads the partitions over topics of 100.
func createManyTopics() (names []string) {
	const partitionsPerTopic = 100
	for range *partitions / partitionsPerTopic {
		names = append(names, createTopic(partitionsPerTopic))
	}
	return names
}

func metadata() func() figures {
	request := &kmsg.MetadataRequest{Version: 12}
	for _, name := range createManyTopics() {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return func() figures {
		return repeat(1, func(int) {
			listed := 0
			for _, topic := range call[*kmsg.MetadataResponse](admin, request).Topics {
				listed += len(topic.Partitions)
			}
			require(listed == *partitions, "Metadata lists %d partitions", listed)
		})
	}
}

// createTopics makes topics one after another, each ready for use before the next.
func createTopics() func() figures {
	return func() figures {
		defer func() {
			for topic := range liveTopics {
				deleteTopic(topic)
			}
		}()
		return measure(1, func(_ int, t *tally) {
			for range 100 {
				started := time.Now()
				createTopic(*partitions)
				t.add(started, 1, 0)
			}
		})
	}
}
