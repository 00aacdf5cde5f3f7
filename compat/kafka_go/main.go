// The round, played by kafka-go.
package main

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"ottla/compat/round"
)

var subscribedPartition = regexp.MustCompile(`partition:(\d+)`)

type program struct{ round.Arguments }

func main() { round.Serve(program{round.ParseArguments()}) }

func (p program) Create(partitionCount int) error {
	connection, err := kafka.Dial("tcp", p.Address)
	round.Must(err)
	defer connection.Close()
	return connection.CreateTopics(kafka.TopicConfig{Topic: p.Topic, NumPartitions: partitionCount, ReplicationFactor: 1})
}

func (p program) Produce(codec string, headers, records []round.Pair) error {
	writer := &kafka.Writer{
		Addr:         kafka.TCP(p.Address),
		Topic:        p.Topic,
		Balancer:     &kafka.Hash{},
		RequiredAcks: kafka.RequireAll,
		BatchTimeout: 10 * time.Millisecond,
	}
	defer writer.Close()
	round.Must(writer.Compression.UnmarshalText([]byte(codec)))
	var messages []kafka.Message
	for _, record := range records {
		message := kafka.Message{Key: record.Key, Value: record.Value}
		for _, header := range headers {
			message.Headers = append(message.Headers, kafka.Header{Key: string(header.Key), Value: header.Value})
		}
		messages = append(messages, message)
	}
	return writer.WriteMessages(context.Background(), messages...)
}

func (p program) Consume(stop context.Context) error {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:     []string{p.Address},
		Topic:       p.Topic,
		GroupID:     p.Group,
		Logger:      kafka.LoggerFunc(reportAssignment),
		ErrorLogger: kafka.LoggerFunc(log.Printf),
	})
	for {
		message, err := reader.FetchMessage(stop)
		if stop.Err() != nil {
			return reader.Close()
		}
		round.Must(err)
		round.Must(reader.CommitMessages(context.Background(), message))
		var headers []round.Pair
		for _, header := range message.Headers {
			headers = append(headers, round.Pair{Key: []byte(header.Key), Value: header.Value})
		}
		round.SayRecord(message.Partition, message.Offset, round.Pair{Key: message.Key, Value: message.Value}, headers)
	}
}

// A Reader tells of its assignment only in its log.
func reportAssignment(format string, arguments ...any) {
	if !strings.HasPrefix(format, "subscribed to topics and partitions") {
		return
	}
	var partitions []string
	for _, match := range subscribedPartition.FindAllStringSubmatch(fmt.Sprintf(format, arguments...), -1) {
		partitions = append(partitions, match[1])
	}
	round.SayOwns(partitions)
}
