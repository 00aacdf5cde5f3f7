// Package round is the command loop of the Go programs. driver.py describes the commands.
package round

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
)

// Pair is a record's key and value, or a header's name and value.
type Pair struct{ Key, Value []byte }

// Arguments is what a program is started with.
type Arguments struct {
	Address, Topic, Group string
	Settings              map[string]string
}

// Program is one client's way to obey the commands.
type Program interface {
	Create(partitionCount int) error
	Produce(codec string, headers, records []Pair) error
	Consume(stop context.Context) error
}

// ParseArguments reads the command line.
func ParseArguments() Arguments {
	settings := map[string]string{}
	for _, setting := range splitPairs(os.Args[4:], "=") {
		settings[string(setting.Key)] = string(setting.Value)
	}
	return Arguments{os.Args[1], os.Args[2], os.Args[3], settings}
}

// Serve obeys commands until stdin ends.
func Serve(program Program) {
	commands := bufio.NewScanner(os.Stdin)
	commands.Buffer(nil, 1<<26)
	fmt.Println("ready")
	for commands.Scan() {
		switch words := strings.Fields(commands.Text()); words[0] {
		case "create":
			partitionCount, err := strconv.Atoi(words[1])
			Must(err)
			Must(program.Create(partitionCount))
			fmt.Println("created")
		case "produce":
			headers := splitPairs(strings.Split(words[2], ","), "=")
			Must(program.Produce(words[1], headers, splitPairs(words[3:], ":")))
			fmt.Println("produced")
		case "consume":
			stop, cancel := context.WithCancel(context.Background())
			go func() {
				commands.Scan()
				cancel()
			}()
			Must(program.Consume(stop))
			fmt.Println("closed")
		default:
			log.Fatalf("unknown command %q", words[0])
		}
	}
	Must(commands.Err())
}

// Must ends the program on an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// SayOwns reports the member's whole assignment.
func SayOwns[Partition any](partitions []Partition) {
	fmt.Println("owns", strings.Trim(fmt.Sprint(partitions), "[]"))
}

// SayRecord reports a record that was consumed and committed.
func SayRecord(partition int, offset int64, record Pair, headers []Pair) {
	var named []string
	for _, header := range headers {
		named = append(named, fmt.Sprintf("%s=%s", header.Key, header.Value))
	}
	fmt.Printf("record %d %d %s %s %s\n", partition, offset, record.Key, record.Value, strings.Join(named, ","))
}

func splitPairs(texts []string, separator string) (pairs []Pair) {
	for _, text := range texts {
		key, value, _ := strings.Cut(text, separator)
		pairs = append(pairs, Pair{[]byte(key), []byte(value)})
	}
	return pairs
}
