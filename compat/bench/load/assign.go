package main

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// assign times the join of a 500th member, whose reply waits for a new assignment of all partitions.
func assign() func() figures {
	const memberCount = 500
	group, topics := uniqueName(), createManyTopics()
	heartbeat := func(member string, epoch int32) {
		request := &kmsg.ConsumerGroupHeartbeatRequest{
			Version: 1, Group: group, MemberID: member, MemberEpoch: epoch, RebalanceTimeoutMillis: int32(patience.Milliseconds()),
			SubscribedTopicNames: topics, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
		}
		succeed(call[*kmsg.ConsumerGroupHeartbeatResponse](admin, request).ErrorCode)
	}
	targetSize := func(member string) (size int) {
		request := &kmsg.ConsumerGroupDescribeRequest{Groups: []string{group}}
		for _, described := range call[*kmsg.ConsumerGroupDescribeResponse](admin, request).Groups[0].Members {
			for _, topic := range described.TargetAssignment.TopicPartitions {
				if described.MemberID == member {
					size += len(topic.Partitions)
				}
			}
		}
		return size
	}
	for range memberCount - 1 {
		heartbeat(uniqueName(), 0)
	}
	return func() figures {
		member := uniqueName()
		result := measure(1, func(_ int, t *tally) {
			started := time.Now()
			heartbeat(member, 0)
			t.add(started, 1, 0)
		})
		require(targetSize(member) == *partitions/memberCount, "the new member was not assigned its share")
		heartbeat(member, -1)
		return result
	}
}
