package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/valkey-io/valkey-go"
)

// RedisPort stands for the server's port in the arguments of [Redis].
const RedisPort = "<port>"

// A RedisServer is a real redis-server on loopback, which saves nothing.
type RedisServer struct {
	URL  string // redis://Addr
	Addr string // 127.0.0.1:PORT

	t             testing.TB
	dir           string
	port, busPort string
	args          []string
	process       *os.Process
	exited        chan struct{}
}

// Redis starts a server, which ends with the test. extraArgs override its settings.
func Redis(t testing.TB, extraArgs ...string) *RedisServer {
	t.Helper()

	server := &RedisServer{t: t, dir: t.TempDir(), args: extraArgs}
	t.Cleanup(server.Kill)

	// Another process can take a free port before the server does.
	for range 5 {
		server.port = FreePort()
		server.busPort = FreePort()
		server.Addr = "127.0.0.1:" + server.port
		server.URL = "redis://" + server.Addr

		if server.start() {
			return server
		}
	}

	t.Fatalf("redis-server did not start:\n%s", server.log())

	return nil
}

// Kill ends the server as a crash would.
func (s *RedisServer) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // it may have ended
		<-s.exited
	}
}

// Start starts a killed server again, empty, on the same port.
func (s *RedisServer) Start() {
	s.t.Helper()

	if !s.start() {
		s.t.Fatalf("redis-server did not start again:\n%s", s.log())
	}
}

// Signal sends the server a signal.
func (s *RedisServer) Signal(signal os.Signal) {
	Check(s.process.Signal(signal))
}

// Do runs a command on a server that has no password or TLS.
func (s *RedisServer) Do(command ...string) valkey.ValkeyResult {
	client := Must(valkey.NewClient(valkey.ClientOption{
		InitAddress:       []string{s.Addr},
		ForceSingleClient: true,
		DisableCache:      true,
	}))
	defer client.Close()

	return client.Do(s.t.Context(), client.B().Arbitrary(command...).Build())
}

// start runs the server, and reports whether it became ready before it exited.
func (s *RedisServer) start() (ready bool) {
	s.t.Helper()
	s.spawn()

	s.await("start", func() bool {
		select {
		case <-s.exited:
			return true
		default:
			ready = bytes.Contains(s.log(), []byte("Ready to accept connections"))

			return ready
		}
	})

	return ready
}

func (s *RedisServer) spawn() {
	// The default port of the cluster bus, 10000 above the main one, may be taken or out of range.
	args := []string{"--bind", "127.0.0.1", "--port", s.port, "--cluster-port", s.busPort, "--save", ""}
	for _, arg := range s.args {
		args = append(args, strings.ReplaceAll(arg, RedisPort, s.port))
	}

	log := Must(os.Create(filepath.Join(s.dir, "log")))
	defer log.Close()

	cmd := exec.Command(Program(s.t, "redis-server"), args...) //nolint:gosec,noctx // a fixed program, ended by Kill
	cmd.Dir = s.dir
	cmd.Stdout = log
	cmd.Stderr = log
	Check(cmd.Start())

	exited := make(chan struct{})
	s.process = cmd.Process
	s.exited = exited

	go func() {
		_ = cmd.Wait() // "killed"
		close(exited)
	}()
}

func (s *RedisServer) log() []byte {
	return Must(os.ReadFile(filepath.Join(s.dir, "log")))
}

func (s *RedisServer) await(what string, done func() bool) {
	s.t.Helper()

	if !poll(done) {
		s.t.Fatalf("gave up waiting for redis-server to %s:\n%s", what, s.log())
	}
}

// RedisCluster starts a cluster of three, which ends with the test, and returns its URL.
func RedisCluster(t testing.TB) (url string) {
	t.Helper()

	nodes := RedisNodes(t)

	return nodes[0].URL + "?addr=" + nodes[1].Addr + "&addr=" + nodes[2].Addr
}

// RedisNodes is [RedisCluster] for a test that needs the nodes themselves.
func RedisNodes(t testing.TB) []*RedisServer {
	t.Helper()

	const slots = 16384

	nodes := make([]*RedisServer, 3)

	for i := range nodes {
		node := Redis(t, "--cluster-enabled", "yes")
		nodes[i] = node

		firstSlot := i * slots / len(nodes)
		lastSlot := (i+1)*slots/len(nodes) - 1
		Check(node.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(firstSlot), strconv.Itoa(lastSlot)).Error())
		Check(node.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1)).Error())

		for _, other := range nodes[:i] {
			Check(node.Do("CLUSTER", "MEET", "127.0.0.1", other.port, other.busPort).Error())
		}
	}

	for _, node := range nodes {
		node.await("join the cluster", func() bool {
			info := Must(node.Do("CLUSTER", "INFO").ToString())

			return strings.Contains(info, "cluster_state:ok")
		})
	}

	return nodes
}
