// Command load puts one workload on a broker, checks every reply, and prints each trial's figures as a line of JSON.
//
// It sends requests that it has encoded beforehand, so that the broker is the limit. scripts/bench runs it.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"
	"time"
)

var (
	address    = flag.String("address", "localhost:9092", "the broker")
	authority  = flag.String("tls-authority", "", "use TLS, and trust the certificate in this file")
	brokerPID  = flag.Int("pid", os.Getpid(), "the process whose processor time and memory to report")
	warmUp     = flag.Duration("warm-up", 0, "how long to run trials that do not count")
	trialCount = flag.Int("trials", 1, "how many trials count")
	trialTime  = flag.Duration("trial", time.Second, "the longest that a trial takes")

	connections = flag.Int("connections", 1, "")
	partitions  = flag.Int("partitions", 1, "in the topic")
	perRequest  = flag.Int("per-request", 1, "partitions in a produce request")
	inFlight    = flag.Int("in-flight", 5, "produce requests on a connection")
	records     = flag.Int("records", 1, "in a batch")
	recordBytes = flag.Int("record-bytes", 100, "in a record's value")
	codec       = flag.String("codec", "none", "")
	fillBytes   = flag.Int("fill-bytes", 128<<20, "the least that the command fill leaves in each partition")
	idleCount   = flag.Int("idle-consumers", 0, "connections that keep a fetch waiting on an empty topic")
	slowReader  = flag.Bool("slow-reader", false, "add a consumer that is far behind and reads slowly")
)

// A workload prepares the broker, and returns the function that runs one trial.
var workloads = map[string]func() func() figures{
	"produce":        produce,
	"fetch":          fetch,
	"read-committed": readCommitted,
	"time-lookup":    timeLookup,
	"compaction":     compaction,
	"commit":         commit,
	"assign":         assign,
	"metadata":       metadata,
	"create-topics":  createTopics,
	"round-trip":     roundTrip,
	"transactions":   transactions,
	"share":          share,
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	admin = connect()
	if flag.Arg(0) == "fill" {
		filledTopic(*fillBytes)
		return
	}
	prepare, known := workloads[flag.Arg(0)]
	require(known, "there is no workload named %q", flag.Arg(0))
	trial := prepare()
	addBystanders()
	for started := time.Now(); time.Since(started) < *warmUp; {
		trial()
	}
	for range *trialCount {
		check(json.NewEncoder(os.Stdout).Encode(trial()))
	}
	bystandersDismissed.Store(true)
	for topic := range liveTopics {
		deleteTopic(topic)
	}
}

func require(condition bool, format string, arguments ...any) {
	if !condition {
		log.Fatalf(format, arguments...)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
