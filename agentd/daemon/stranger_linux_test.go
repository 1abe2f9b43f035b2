package daemon

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func (r *rig) grantToNobody() agentd.Grant {
	r.create("example.com/alice")
	g, _ := r.grant(agentd.Terms{UID: new(nobody), Allow: []string{origin + "/v1"}})
	testenv.Check(os.Chmod(filepath.Dir(g.Socket), 0o755))

	return g
}

func TestAnotherAccountPushesOutOnlyItsOwnRecords(t *testing.T) {
	r := newRig(t).start()
	g := r.grantToNobody()
	wantCode(t, exchange(dialAs(t, nobody, g.Socket), "sign", signGet), agentd.CodeForbidden, "outside")
	wantCode(t, exchange(dialAs(t, nobody-1, g.Socket), "sign", signGet), agentd.CodeForbidden, "not open")

	const flood = 1000
	for range flood {
		wantCode(t, exchange(dialAs(t, nobody-2, g.Socket), "sign", signGet), agentd.CodeForbidden, "not open")
	}

	kept := map[int]int{}
	for _, e := range r.events(agentd.LogQuery{Refused: true}) {
		kept[e.UID]++
	}
	if kept[nobody] != 1 || kept[nobody-1] != 1 || kept[nobody-2] == flood {
		t.Errorf("refusals by uid: %v", kept)
	}
}

func TestOtherAccountsShareAFewConnections(t *testing.T) {
	r := newRig(t).start()
	g := r.grantToNobody()

	var last net.Conn
	for n := range maxStrangerConnections + 1 {
		last = dialAs(t, nobody-1-n, g.Socket)
		defer last.Close()
	}
	_, _ = io.WriteString(last, "GET / HTTP/1.1\r\nHost: agentd\r\n\r\n") // the read tells
	if _, err := last.Read(make([]byte, 1)); err == nil {
		t.Error("one connection too many was served")
	}

	wantIs(t, exchange(dialAs(t, nobody, g.Socket), "sign", `{"method":"GET","url":"`+origin+`/v1"}`), nil)
}
