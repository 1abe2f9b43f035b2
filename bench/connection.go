package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/didwba/didwba/signer"
)

const exchangeTimeout = time.Minute

// A connection sends HTTP/1.1 requests that were written out beforehand, so that making load
// takes little of the machine.
type connection struct {
	net.Conn
	reader *bufio.Reader
}

func (l *lab) dial(address string) connection {
	conn := must(new(net.Dialer).DialContext(l.ctx, "tcp", address))

	return connection{Conn: conn, reader: bufio.NewReader(conn)}
}

// An answer is a response that has been read to its end.
type answer struct {
	status int
	header http.Header
	body   string
}

// write sends parts of a request.
func (c connection) write(parts ...[]byte) error {
	_ = c.SetDeadline(time.Now().Add(exchangeTimeout)) // on a closed connection the write fails too

	buffers := net.Buffers(parts)
	_, err := buffers.WriteTo(c.Conn)

	return err
}

// exchange sends a request, or the rest of one, and reads the answer.
func (c connection) exchange(parts ...[]byte) (answer, error) {
	// A refusal may come before the end of the request, so there can be an answer after a failed write.
	writeErr := c.write(parts...)

	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return answer{}, errors.Join(writeErr, err)
	}
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)

	return answer{status: response.StatusCode, header: response.Header, body: string(body)}, err
}

// requestHead returns all of a request but its body.
func requestHead(method, target string, header http.Header, bodySize int) []byte {
	var head bytes.Buffer

	fmt.Fprintf(&head, "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", method, target, publicHost, bodySize)
	check(header.Write(&head))
	head.WriteString("\r\n")

	return head.Bytes()
}

// A post is a request for the gateway, ready to send.
type post struct {
	head []byte
	body []byte
	// callerDID is what the gateway must tell the service.
	callerDID string
}

func newPost(target string, header http.Header, body []byte, callerDID string) post {
	return post{head: requestHead(http.MethodPost, target, header, len(body)), body: body, callerDID: callerDID}
}

func (c caller) signedPost(body []byte) post {
	return newPost(ordersTarget, c.sign(signer.Digest(body)), body, c.id.String())
}

// reachedService reports whether an answer shows that the service got the whole post, from the right caller.
func (p post) reachedService(got answer) bool {
	return got.status == http.StatusOK && got.body == serviceReply(p.callerDID, len(p.body))
}

// mustPass sends the post, and ends the row unless it reaches the service.
func (p post) mustPass(conn connection) answer {
	got := must(conn.exchange(p.head, p.body))
	if !p.reachedService(got) {
		failf("the gateway answered %d %s", got.status, got.body)
	}

	return got
}
