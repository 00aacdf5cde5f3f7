package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A trial that writes stops here, so that it fits in the memory of kfake and in the page cache.
const maxWrittenBytes = 1 << 30

type figures struct {
	Count        int64   `json:"count"`
	Bytes        int64   `json:"bytes"`
	Seconds      float64 `json:"seconds"`
	CPUSeconds   float64 `json:"cpu_seconds"`
	P50Seconds   float64 `json:"p50_seconds"`
	P99Seconds   float64 `json:"p99_seconds"`
	PeakMemoryKB int     `json:"peak_memory_kb"`
}

// A tally is what one worker has done in a trial.
type tally struct {
	count, bytes int64
	latencies    []time.Duration
	deadline     time.Time
}

func (t *tally) running() bool {
	return time.Now().Before(t.deadline)
}

func (t *tally) add(sent time.Time, count, bytes int) {
	t.latencies = append(t.latencies, time.Since(sent))
	t.count += int64(count)
	t.bytes += int64(bytes)
}

// measure runs workers side by side until all have returned.
func measure(workerCount int, work func(worker int, t *tally)) figures {
	// Earlier trials' files would otherwise be written out during this one.
	unix.Sync()
	check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", *brokerPID), []byte("5"), 0)) // Resets the peak.
	tallies := make([]tally, workerCount)
	var workers sync.WaitGroup
	cpuBefore, started := brokerCPU(), time.Now()
	for worker := range tallies {
		tallies[worker].deadline = started.Add(*trialTime)
		workers.Go(func() { work(worker, &tallies[worker]) })
	}
	workers.Wait()
	result := figures{Seconds: time.Since(started).Seconds(), CPUSeconds: (brokerCPU() - cpuBefore).Seconds()}

	var latencies []time.Duration
	for _, t := range tallies {
		result.Count += t.count
		result.Bytes += t.bytes
		latencies = append(latencies, t.latencies...)
	}
	slices.Sort(latencies)
	result.P50Seconds = latencies[len(latencies)/2].Seconds()
	result.P99Seconds = latencies[len(latencies)*99/100].Seconds()
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", *brokerPID)))
	result.PeakMemoryKB = must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
	return result
}

// repeat is a trial in which each worker does one thing at a time.
func repeat(workerCount int, step func(worker int)) figures {
	return measure(workerCount, func(worker int, t *tally) {
		for t.count == 0 || t.running() {
			started := time.Now()
			step(worker)
			t.add(started, 1, 0)
		}
	})
}

func brokerCPU() time.Duration {
	var now unix.Timespec
	// This is the id that clock_getcpuclockid gives on Linux.
	check(unix.ClockGettime(int32(^*brokerPID<<3|2), &now))
	return time.Duration(now.Nano())
}
