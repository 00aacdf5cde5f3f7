// Command kfake runs franz-go's in-memory broker as one node on the loopback port that is its argument.
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	port, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	settings := map[string]string{"log.cleaner.backoff.ms": "50"}
	if _, err := kfake.NewCluster(kfake.Ports(port), kfake.BrokerConfigs(settings)); err != nil {
		log.Fatal(err)
	}
	select {}
}
