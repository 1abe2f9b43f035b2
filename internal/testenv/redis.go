package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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
	s := &RedisServer{t: t, dir: t.TempDir(), args: extraArgs}
	t.Cleanup(s.Kill)
	// Another process can take a free port before the server does.
	for range 5 {
		s.port, s.busPort = FreePort(), FreePort()
		s.Addr = "127.0.0.1:" + s.port
		s.URL = "redis://" + s.Addr
		if s.start() {
			return s
		}
	}
	t.Fatalf("redis-server did not start:\n%s", s.log())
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
func (s *RedisServer) Signal(sig os.Signal) { Check(s.process.Signal(sig)) }

// Do runs a command on a server that has no password or TLS.
func (s *RedisServer) Do(command ...string) valkey.ValkeyResult {
	client := Must(valkey.NewClient(valkey.ClientOption{InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true}))
	defer client.Close()
	return client.Do(s.t.Context(), client.B().Arbitrary(command...).Build())
}

func (s *RedisServer) start() (ready bool) {
	s.t.Helper()
	// The default bus port, 10000 above the other, may be taken or out of range.
	args := slices.Concat([]string{"--bind", "127.0.0.1", "--port", s.port, "--cluster-port", s.busPort, "--save", ""}, s.args)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], RedisPort, s.port)
	}
	cmd := exec.Command(Program(s.t, "redis-server"), args...) //nolint:gosec,noctx // a fixed program, ended by Kill
	log := Must(os.Create(filepath.Join(s.dir, "log")))
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	Check(cmd.Start())
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // "killed"
		close(exited)
	}()
	s.await("start", func() bool {
		select {
		case <-exited:
			return true
		default:
			ready = bytes.Contains(s.log(), []byte("Ready to accept connections"))
			return ready
		}
	})
	return ready
}

func (s *RedisServer) log() []byte { return Must(os.ReadFile(filepath.Join(s.dir, "log"))) }

func (s *RedisServer) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for redis-server to %s:\n%s", what, s.log())
		}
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
		first, last := i*slots/len(nodes), (i+1)*slots/len(nodes)-1
		Check(node.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(first), strconv.Itoa(last)).Error())
		Check(node.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1)).Error())
		for _, other := range nodes[:i] {
			Check(node.Do("CLUSTER", "MEET", "127.0.0.1", other.port, other.busPort).Error())
		}
		nodes[i] = node
	}
	for _, node := range nodes {
		node.await("join the cluster", func() bool {
			return strings.Contains(Must(node.Do("CLUSTER", "INFO").ToString()), "cluster_state:ok")
		})
	}
	return nodes
}
