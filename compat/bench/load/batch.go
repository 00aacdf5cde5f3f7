package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Positions in a record batch.
const (
	lengthAt          = 8
	lengthEnd         = 12
	crcAt             = 17
	attributesAt      = 21
	lastOffsetDeltaAt = 23
	recordCountAt     = 57
	headerBytes       = 61
)

var (
	random = rand.New(rand.NewPCG(1, 2))
	codecs = map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
)

// value is JSON-like text, which compresses about as well as real events.
func value() []byte {
	var text []byte
	for len(text) < *recordBytes {
		text = fmt.Appendf(text, `{"order":%d,"customer":"c-%d","status":%q,"currency":"EUR","amount":%d,"country":"DE"}`,
			random.IntN(1e8), random.IntN(1e4), []string{"placed", "paid", "shipped"}[random.IntN(3)], random.IntN(1e5))
	}
	return text[:*recordBytes]
}

func noKey(int) []byte { return nil }

// buildBatch makes a batch of the size and codec that the flags give.
func buildBatch(timestamp int64, key func(index int) []byte) []byte {
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, LastOffsetDelta: int32(*records - 1), NumRecords: int32(*records),
		FirstTimestamp: timestamp, MaxTimestamp: timestamp, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	for index := range *records {
		record := kmsg.Record{OffsetDelta: int32(index), Key: key(index), Value: value()}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // A length of 0 takes one byte.
		batch.Records = record.AppendTo(batch.Records)
	}
	if *codec != "none" {
		chosen, known := codecs[*codec]
		require(known, "there is no codec named %q", *codec)
		compressed, kind := must(kgo.DefaultCompressor(chosen)).Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = compressed, int16(kind)
	}
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthEnd))
	binary.BigEndian.PutUint32(encoded[crcAt:], crc32.Checksum(encoded[attributesAt:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded
}

// nextBatch splits off the first batch, if it is whole, and gives its offsets.
func nextBatch(batches []byte) (first, end int64, batch, rest []byte) {
	if len(batches) < headerBytes {
		return 0, 0, nil, nil
	}
	size := lengthEnd + int(binary.BigEndian.Uint32(batches[lengthAt:]))
	if size > len(batches) {
		return 0, 0, nil, nil
	}
	first = int64(binary.BigEndian.Uint64(batches))
	return first, first + int64(binary.BigEndian.Uint32(batches[lastOffsetDeltaAt:])) + 1, batches[:size], batches[size:]
}
