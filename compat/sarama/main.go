// The round, played by sarama.
package main

import (
	"context"
	"log"
	"os"
	"sync"

	"github.com/IBM/sarama"

	"ottla/compat/round"
)

type program struct {
	round.Arguments
	// Each partition has a goroutine, and a commit carries the offsets of them all.
	committing sync.Mutex
}

func main() {
	sarama.Logger = log.New(os.Stderr, "", log.Lmicroseconds)
	round.Serve(&program{Arguments: round.ParseArguments()})
}

func (p *program) Create(partitionCount int) error {
	admin, err := sarama.NewClusterAdmin([]string{p.Address}, sarama.NewConfig())
	round.Must(err)
	defer admin.Close()
	detail := sarama.TopicDetail{NumPartitions: int32(partitionCount), ReplicationFactor: 1}
	return admin.CreateTopic(p.Topic, &detail, false)
}

func (p *program) Produce(codec string, headers, records []round.Pair) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	round.Must(config.Producer.Compression.UnmarshalText([]byte(codec)))
	producer, err := sarama.NewSyncProducer([]string{p.Address}, config)
	round.Must(err)
	defer producer.Close()
	var messages []*sarama.ProducerMessage
	for _, record := range records {
		key, value := sarama.ByteEncoder(record.Key), sarama.ByteEncoder(record.Value)
		message := &sarama.ProducerMessage{Topic: p.Topic, Key: key, Value: value}
		for _, header := range headers {
			message.Headers = append(message.Headers, sarama.RecordHeader(header))
		}
		messages = append(messages, message)
	}
	return producer.SendMessages(messages)
}

func (p *program) Consume(stop context.Context) error {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	group, err := sarama.NewConsumerGroup([]string{p.Address}, p.Group, config)
	round.Must(err)
	// Each call lasts for one generation of the group.
	for stop.Err() == nil {
		round.Must(group.Consume(stop, []string{p.Topic}, p))
	}
	return group.Close()
}

func (p *program) Setup(session sarama.ConsumerGroupSession) error {
	round.SayOwns(session.Claims()[p.Topic])
	return nil
}

func (p *program) Cleanup(sarama.ConsumerGroupSession) error {
	round.SayOwns([]int32{})
	return nil
}

func (p *program) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for {
		select {
		case <-session.Context().Done():
			return nil
		case message, open := <-claim.Messages():
			if !open {
				return nil
			}
			p.commit(session, message)
		}
	}
}

func (p *program) commit(session sarama.ConsumerGroupSession, message *sarama.ConsumerMessage) {
	p.committing.Lock()
	defer p.committing.Unlock()
	session.MarkMessage(message, "")
	session.Commit()
	var headers []round.Pair
	for _, header := range message.Headers {
		headers = append(headers, round.Pair(*header))
	}
	round.SayRecord(int(message.Partition), message.Offset, round.Pair{Key: message.Key, Value: message.Value}, headers)
}
