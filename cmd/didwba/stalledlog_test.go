//go:build unix

package main

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

// startWithPipedLog runs a server until it listens, and returns the unread rest of its log.
func startWithPipedLog(t *testing.T, args ...string) (server *process, log *os.File) {
	log, logEnd, err := os.Pipe()
	testenv.Check(err)
	t.Cleanup(func() { log.Close() })

	cmd := exec.Command("didwba", args...)
	cmd.Env = newUser(t).env
	cmd.Stderr = logEnd
	testenv.Check(cmd.Start())
	logEnd.Close()

	server = &process{Process: cmd.Process, exited: make(chan struct{})}
	t.Cleanup(server.kill)

	go func() {
		server.err = cmd.Wait()
		close(server.exited)
	}()

	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listeningLine.FindStringSubmatch(lines.Text()); match != nil {
			server.port = match[1]

			return server, log
		}
	}

	t.Fatalf("didwba %q did not listen", args)

	return nil, nil
}

func TestAGatewayOutlivesTheReaderOfItsLog(t *testing.T) {
	const requests = 200 // their lines are more than a pipe holds

	for _, reader := range []string{"stalls", "exits", "returns at the end"} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()

			server, log := startWithPipedLog(t,
				"gateway", "--origin", "https://"+publicHost, "--listen", "0", "--forward-auth", "--allow", "*")
			if reader == "exits" {
				log.Close()
			}

			client := &http.Client{Timeout: 20 * time.Second}
			for range requests {
				response, err := client.Get("http://127.0.0.1:" + server.port + "/" + strings.Repeat("x", 900))
				if err != nil {
					t.Fatalf("no answer: %.60v", err)
				}
				response.Body.Close()
			}

			testenv.Check(server.Signal(syscall.SIGTERM))

			if reader == "returns at the end" {
				logged := 0
				for lines := bufio.NewScanner(log); lines.Scan(); {
					logged += strings.Count(lines.Text(), "msg=request")
				}

				if logged != requests {
					t.Errorf("%d of %d requests were logged", logged, requests)
				}
			}

			if err := server.wait(); err != nil {
				t.Errorf("the gateway ended with: %v", err)
			}
		})
	}
}
