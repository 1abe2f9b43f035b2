package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/signer"
)

// connections is enough to keep a gateway busy.
const connections = 32

// A gateway is the real process, in front of a service that answers with its
// caller's DID and the size of the body.
type gateway struct {
	*site
	address, metrics string
	log              *os.File
}

func (s *site) gateway(flags ...string) *gateway {
	service, listener := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body) // the caller checks it
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, echo(r.Header.Get("X-Didwba-Did"), int(size))) //nolint:gosec // plain text, to our own client
	})}, s.listen()
	go service.Serve(listener) //nolint:errcheck // it ends with Close
	s.cleanup(func() { service.Close() })

	binary := s.didwba()
	g := &gateway{site: s, address: s.freeAddress(), metrics: s.freeAddress()}
	g.log = s.serve(s.command(nil, binary, append([]string{
		"gateway", "--origin", origin, "--listen", g.address, "--metrics-listen", g.metrics, "--upstream", "http://" + listener.Addr().String(),
		"--policy", s.file("policy.yaml", policyFile(10)), "--allow-private", "localhost", "--ca-file", s.file("ca.pem", s.cert.PEM()),
		"--data", s.dir,
	}, flags...)...), "tcp", g.address)
	return g
}

func echo(caller string, size int) string { return caller + " " + strconv.Itoa(size) }

// gauges returns the gateway's metrics of these names.
func (g *gateway) gauges(names ...string) (values []float64) {
	c := g.dial(g.metrics)
	defer c.Close()
	text := must(c.send(head("GET", "/metrics", nil, 0))).body
	for _, name := range names {
		match := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(text)
		if match == nil {
			failf("a system with the metric %s %w", name, errAbsent)
		}
		values = append(values, must(strconv.ParseFloat(match[1], 64)))
	}
	return values
}

// A connection sends requests that were written out beforehand, so that making
// load takes little of the machine.
type connection struct {
	net.Conn
	reader *bufio.Reader
}

func (l *lab) dial(address string) connection {
	conn := must(new(net.Dialer).DialContext(l.ctx, "tcp", address))
	return connection{conn, bufio.NewReader(conn)}
}

func head(method, target string, h http.Header, size int) []byte {
	text := bytes.NewBufferString(method + " " + target + " HTTP/1.1\r\nHost: " + publicHost + "\r\nContent-Length: " + strconv.Itoa(size) + "\r\n")
	check(h.Write(text))
	return append(text.Bytes(), "\r\n"...)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (c connection) send(request ...[]byte) (answer, error) {
	_ = c.SetDeadline(time.Now().Add(time.Minute)) // on a closed connection the rest fails too
	_, errSend := (*net.Buffers)(&request).WriteTo(c.Conn)
	resp, err := http.ReadResponse(c.reader, nil) // a refusal may come before the end of the request
	if err != nil {
		return answer{}, errors.Join(errSend, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body)}, err
}

// A call is a POST, with the DID that the service must be told.
type call struct {
	head, body []byte
	from       string
}

func newCall(target string, h http.Header, body []byte, from string) call {
	return call{head(http.MethodPost, target, h, len(body)), body, from}
}

func (c caller) signedCall(body []byte) call {
	return newCall(orders, c.sign(signer.Digest(body)), body, c.id.String())
}

func (c call) passed(a answer) bool {
	return a.status == http.StatusOK && a.body == echo(c.from, len(c.body))
}

func (c call) mustPass(on connection) answer {
	a := must(on.send(c.head, c.body))
	if !c.passed(a) {
		failf("the gateway answered %d %s", a.status, a.body)
	}
	return a
}

// A load is a side that keeps a gateway busy, and notes the gateway's own CPU time.
type load struct {
	*gateway
	conns   []connection
	next    func() call
	calls   float64
	started float64 // CPU seconds
}

func (g *gateway) load(next func() call) *load {
	conns := repeat(connections, func() connection { return g.dial(g.address) })
	for _, c := range conns {
		g.cleanup(func() { c.Close() })
	}
	return &load{gateway: g, conns: conns, next: next, started: g.cpuSeconds()}
}

func (g *gateway) cpuSeconds() float64 { return g.gauges("process_cpu_seconds_total")[0] }

func (l *load) side() (int, func()) {
	calls := repeat(5*batch, l.next)
	l.calls += float64(len(calls))
	return len(calls), func() {
		share(connections, len(calls), func(worker, i int) { calls[i].mustPass(l.conns[worker]) })
	}
}

func (l *load) cpuPerCall() string { return duration((l.cpuSeconds() - l.started) / l.calls) }

func compareLoads(a, b *load, target float64, rival string) result {
	c := a.compare(a.side, b.side)
	ratio := c[1].over(c[0])
	return result{fmt.Sprintf("≥ %g of its rate %s", target, rival), fmt.Sprintf("%.2f", ratio), ratio >= target,
		fmt.Sprintf("%s against %s; the gateway's CPU, %s a request against %s", c[0].rate(), c[1].rate(), a.cpuPerCall(), b.cpuPerCall())}
}

func gatewayTokensRow(l *lab) result {
	s := l.newSite()
	g, alice, body := s.gateway("--tokens"), s.caller(), kibibytes(1)
	conn := l.dial(g.address)
	defer conn.Close()
	withToken := newCall(orders, bearer(alice.signedCall(nil).mustPass(conn).header), body, alice.id.String())
	open := newCall("/public?page=1", nil, body, "")
	return compareLoads(g.load(func() call { return withToken }), s.gateway().load(func() call { return open }), 0.85, "on an open route")
}

func gatewayRedisRow(l *lab) result {
	redis := l.freeAddress()
	host, port, err := net.SplitHostPort(redis)
	check(err)
	l.serve(l.command(nil, program("redis-server"), "--bind", host, "--port", port, "--dir", l.dir, "--save", ""), "tcp", redis)
	s := l.newSite()
	callers, body := s.callers(connections), kibibytes(1)
	next := func() call { return pick(callers).signedCall(body) }
	return compareLoads(s.gateway("--redis", "redis://"+redis).load(next), s.gateway().load(next), 0.7, "with the in-memory store")
}

// bodiesRow has every upload stop just short of its end, which is the worst case,
// and sends small requests meanwhile.
func bodiesRow(l *lab) result {
	const uploads, small, bound = 200, 100, 1024
	s := l.newSite()
	g, alice, body := s.gateway(), s.caller(), kibibytes(10<<10)
	conns, digest := repeat(uploads+1, func() connection { return l.dial(g.address) }), signer.Digest(body)
	for _, c := range conns {
		defer c.Close()
	}
	upload := call{body: body, from: alice.id.String()}
	share(uploads, uploads, func(_, i int) {
		most := net.Buffers{head(http.MethodPost, orders, alice.sign(digest), len(body)), body[1:]}
		_, _ = most.WriteTo(conns[i].Conn) // a refused one is cut off
	})
	for range small {
		alice.signedCall(kibibytes(1)).mustPass(conns[uploads])
	}
	peak := g.gauges("process_resident_memory_bytes")[0] / (1 << 20)
	var passed atomic.Int64
	share(uploads, uploads, func(_, i int) {
		if a, err := conns[i].send(body[:1]); upload.passed(a) {
			passed.Add(1)
		} else if err == nil && a.status != http.StatusServiceUnavailable {
			failf("an upload got %d %s", a.status, a.body)
		}
	})
	return result{"< 1 GiB; small requests pass", fmt.Sprintf("%.0f MiB", peak), peak < bound,
		fmt.Sprintf("%d passed and the rest were refused; all %d small requests passed while they stalled", passed.Load(), small)}
}
