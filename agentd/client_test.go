package agentd_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func TestDialFollowsTheEnvironment(t *testing.T) {
	socket, _, cleanUp := stage()
	defer cleanUp()
	home, empty := filepath.Dir(socket), testenv.ShortDir(t)
	for _, c := range []struct{ home, socket, identity, want string }{
		{" " + home + " ", "", "", "<nil>"},
		{empty, socket + "\r", " Alice ", "<nil>"},
		{home, "", "bob", `no identity is named "bob"`},
		{empty, "", "", "didwba agentd start"},
		{home, agentd.SocketIn(empty), "", "not running at " + empty},
	} {
		t.Setenv("DIDWBA_HOME", c.home)
		t.Setenv("DIDWBA_SOCK", c.socket)
		t.Setenv("DIDWBA_IDENTITY", c.identity)
		agent, err := agentd.Dial(t.Context(), agentd.DialConfig{})
		if err == nil {
			agent.Close()
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestDialKeepsItsIdentity(t *testing.T) {
	socket, _, cleanUp := stage()
	defer cleanUp()
	t.Setenv("DIDWBA_IDENTITY", "")
	agent := testenv.Must(agentd.Dial(t.Context(), agentd.DialConfig{Socket: socket}))
	defer agent.Close()
	testenv.Must(agent.Create(t.Context(), agentd.CreateRequest{Location: "example.com/bob"}))
	if identity, err := agent.Identity(t.Context()); err != nil || identity.Name != "alice" {
		t.Errorf("got %q, %v", identity.Name, err)
	}
}

func TestDialAnotherProgram(t *testing.T) {
	socket := agentd.SocketIn(testenv.ShortDir(t))
	listener := testenv.Must(net.Listen("unix", socket))
	defer listener.Close()
	go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()
	_, err := agentd.Dial(t.Context(), agentd.DialConfig{Socket: socket})
	if errors.Is(err, agentd.ErrNotRunning) || !strings.Contains(fmt.Sprint(err), "not as a didwba daemon would") {
		t.Errorf("got %v", err)
	}
}
