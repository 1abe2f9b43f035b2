package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"time"
)

// busyConnections is enough to keep a gateway busy.
const busyConnections = 32

const mebibyte = 1 << 20

// A gateway is the real process, in front of a service that answers with [serviceReply].
type gateway struct {
	*site
	address        string
	metricsAddress string
	log            *os.File
}

// startGateway starts a gateway that admits the site's callers.
func (s *site) startGateway(extraFlags ...string) *gateway {
	serviceURL := s.startService()
	binary := s.didwba()
	gateway := &gateway{site: s, address: s.freeAddress(), metricsAddress: s.freeAddress()}

	args := []string{
		"gateway",
		"--origin", publicOrigin,
		"--listen", gateway.address,
		"--metrics-listen", gateway.metricsAddress,
		"--upstream", serviceURL,
		"--policy", s.writeFile("policy.yaml", policyFile(10)),
		"--allow-private", "localhost",
		"--ca-file", s.writeFile("ca.pem", s.certificate.PEM()),
		"--data", s.dir,
	}
	command := s.command(nil, binary, append(args, extraFlags...)...)
	gateway.log = s.startServer(command, "tcp", gateway.address)

	return gateway
}

// startService starts the service behind a gateway, in this process, and returns its URL.
func (l *lab) startService() string {
	handler := func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body) // the caller checks the size
		reply := serviceReply(r.Header.Get("X-Didwba-Did"), int(size))

		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, reply) //nolint:gosec // plain text, to our own client
	}

	listener := l.listen()
	server := &http.Server{Handler: http.HandlerFunc(handler), ReadHeaderTimeout: time.Minute}

	go server.Serve(listener) //nolint:errcheck // it ends with Close
	l.cleanup(func() { server.Close() })

	return "http://" + listener.Addr().String()
}

// serviceReply says who called the service, and how much of a body arrived.
func serviceReply(callerDID string, bodySize int) string {
	return callerDID + " " + strconv.Itoa(bodySize)
}

// metrics is the text of a gateway's /metrics page.
type metrics string

func (g *gateway) readMetrics() metrics {
	conn := g.dial(g.metricsAddress)
	defer conn.Close()

	page := must(conn.exchange(requestHead(http.MethodGet, "/metrics", nil, 0)))

	return metrics(page.body)
}

// value returns a metric that has no labels, or skips the row.
func (m metrics) value(name string) float64 {
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(string(m))
	if match == nil {
		skipFor("a system with the metric " + name)
	}

	return must(strconv.ParseFloat(match[1], 64))
}

func (m metrics) cpuSeconds() float64 { return m.value("process_cpu_seconds_total") }

func (m metrics) residentMiB() float64 { return m.value("process_resident_memory_bytes") / mebibyte }

// A gatewayLoad keeps a gateway busy, and counts the gateway's own CPU time.
type gatewayLoad struct {
	gateway  *gateway
	conns    []connection
	nextPost func() post

	postsSent       int
	startCPUSeconds float64
}

func (g *gateway) newLoad(nextPost func() post) *gatewayLoad {
	conns := generate(busyConnections, func() connection { return g.dial(g.address) })
	for _, conn := range conns {
		g.cleanup(func() { conn.Close() })
	}

	return &gatewayLoad{gateway: g, conns: conns, nextPost: nextPost, startCPUSeconds: g.readMetrics().cpuSeconds()}
}

// prepareRound is a [workload].
func (l *gatewayLoad) prepareRound() (int, func()) {
	posts := generate(5*batchSize, l.nextPost)
	l.postsSent += len(posts)

	return len(posts), func() {
		inParallel(len(l.conns), len(posts), func(worker, i int) { posts[i].mustPass(l.conns[worker]) })
	}
}

func (l *gatewayLoad) cpuPerPost() string {
	spent := l.gateway.readMetrics().cpuSeconds() - l.startCPUSeconds

	return formatSeconds(spent / float64(l.postsSent))
}

// compareLoads holds if load reaches minShare of the baseline's rate. baselineName ends the target's sentence.
func (l *lab) compareLoads(load, baseline *gatewayLoad, minShare float64, baselineName string) result {
	loadCost, baselineCost := l.compare(load.prepareRound, baseline.prepareRound)
	share := baselineCost.ratioTo(loadCost)

	detail := fmt.Sprintf("%s against %s; the gateway's CPU, %s a request against %s",
		loadCost.rate(), baselineCost.rate(), load.cpuPerPost(), baseline.cpuPerPost())

	return result{
		target:   fmt.Sprintf("≥ %g of its rate %s", minShare, baselineName),
		measured: fmt.Sprintf("%.2f", share),
		holds:    share >= minShare,
		detail:   detail,
	}
}

func gatewayTokensRow(lab *lab) result {
	site := lab.newSite()
	gateway := site.startGateway("--tokens")
	alice := site.newCaller()
	body := kibibytes(1)

	conn := lab.dial(gateway.address)
	defer conn.Close()

	token := bearerHeader(alice.signedPost(nil).mustPass(conn).header)
	tokenPost := newPost(ordersTarget, token, body, alice.id.String())
	withTokens := gateway.newLoad(func() post { return tokenPost })

	openPost := newPost("/public?page=1", nil, body, "")
	onOpenRoute := site.startGateway().newLoad(func() post { return openPost })

	return lab.compareLoads(withTokens, onOpenRoute, 0.85, "on an open route")
}

func gatewayRedisRow(lab *lab) result {
	redisURL := lab.startRedis()

	site := lab.newSite()
	callers := site.newCallers(busyConnections)
	body := kibibytes(1)
	nextPost := func() post { return pickRandom(callers).signedPost(body) }

	withRedis := site.startGateway("--redis", redisURL).newLoad(nextPost)
	inMemory := site.startGateway().newLoad(nextPost)

	return lab.compareLoads(withRedis, inMemory, 0.7, "with the in-memory store")
}

// startRedis starts a Redis server that saves nothing, and returns its URL.
func (l *lab) startRedis() string {
	address := l.freeAddress()

	host, port, err := net.SplitHostPort(address)
	check(err)

	command := l.command(nil, findProgram("redis-server"), "--bind", host, "--port", port, "--dir", l.dir, "--save", "")
	l.startServer(command, "tcp", address)

	return "redis://" + address
}
