package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Only a failing run waits this long.
const patience = 2 * time.Minute

// A connection speaks flexible versions only.
type connection struct {
	net.Conn
	reader *bufio.Reader
	reply  []byte
}

func connect() *connection {
	socket := must(net.Dial("tcp", *address))
	if *authority != "" {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(*authority)))
		socket = tls.Client(socket, &tls.Config{RootCAs: roots, ServerName: "localhost"})
	}
	check(socket.SetDeadline(time.Now().Add(*warmUp + time.Duration(*trialCount)**trialTime + 2*patience)))
	return &connection{Conn: socket, reader: bufio.NewReader(socket)}
}

func connectMany(count int) []*connection {
	all := make([]*connection, count)
	for index := range all {
		all[index] = connect()
	}
	return all
}

func encode(request kmsg.Request, correlationID int32) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("load")).AppendRequest(nil, request, correlationID)
}

// receive reads a reply, which borrows from the connection until the next one is read.
func (c *connection) receive(response kmsg.Response, correlationID int32) {
	size := int(binary.BigEndian.Uint32(must(c.reader.Peek(4))))
	c.reply = slices.Grow(c.reply[:0], 4+size)[:4+size]
	must(io.ReadFull(c.reader, c.reply))
	require(int32(binary.BigEndian.Uint32(c.reply[4:])) == correlationID, "a reply is out of order")
	check(response.ReadFrom(c.reply[9:]))
}

func call[R kmsg.Response](c *connection, request kmsg.Request) R {
	must(c.Write(encode(request, 0)))
	response := request.ResponseKind()
	c.receive(response, 0)
	return response.(R)
}

func succeed(errorCode int16) {
	check(kerr.ErrorForCode(errorCode))
}

func waitUntil(what string, condition func() bool) {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require(time.Now().Before(deadline), "waited in vain until %s", what)
	}
}
