package main

import "github.com/twmb/franz-go/pkg/kmsg"

// commit has a group for each connection, which commits one offset at a time.
func commit() func() figures {
	topic, committers := createTopic(1), connectMany(*connections)
	var requests []*kmsg.OffsetCommitRequest
	send := func(worker int) int16 {
		requests[worker].Topics[0].Partitions[0].Offset++
		return call[*kmsg.OffsetCommitResponse](committers[worker], requests[worker]).Topics[0].Partitions[0].ErrorCode
	}
	for worker := range committers {
		offset := kmsg.OffsetCommitRequestTopic{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1}}}
		group := uniqueName()
		requests = append(requests, &kmsg.OffsetCommitRequest{Version: 8, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{offset}})
		waitUntil("the coordinator is ready", func() bool {
			call[*kmsg.FindCoordinatorResponse](admin, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: group})
			return send(worker) == 0
		})
	}
	return func() figures {
		result := repeat(len(committers), func(worker int) { succeed(send(worker)) })
		for _, request := range requests {
			stored := call[*kmsg.OffsetFetchResponse](admin, &kmsg.OffsetFetchRequest{Version: 7, Group: request.Group})
			require(stored.Topics[0].Partitions[0].Offset == request.Topics[0].Partitions[0].Offset, "a commit was lost")
		}
		return result
	}
}
