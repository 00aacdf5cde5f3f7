package recipes

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func startOttla(t *testing.T) string {
	broker := exec.Command("ottla", "serve", "--json", "--ephemeral", "--listen=localhost:0",
		"--exit-with-parent", "--topic=orders")
	output, _ := broker.StdoutPipe()
	if err := broker.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { broker.Process.Kill(); broker.Wait() })
	var ready struct {
		Servers string `json:"bootstrap_servers"`
	}
	if err := json.NewDecoder(output).Decode(&ready); err != nil {
		t.Fatal(err)
	}
	return ready.Servers
}

func TestAnOrderIsStored(t *testing.T) {
	client, _ := kgo.NewClient(kgo.SeedBrokers(startOttla(t)))
	defer client.Close()
	order, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("tea")}).First()
	if err != nil || order.Offset != 0 {
		t.Fatal(order, err)
	}
}
