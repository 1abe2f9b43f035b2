package daemon

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func TestAnotherUserIsRefused(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	testenv.Check(os.Chmod(r.config.Home, 0o755))
	testenv.Check(os.Chmod(r.config.Socket, 0o666))
	for _, route := range []string{"sign", "stop"} {
		wantCode(t, exchange(dialAs(t, nobody, r.config.Socket), route, signGet), agentd.CodeForbidden, "not open to uid 65534")
	}
	wantIs(t, errOf(r.Sign(t.Context(), get)), nil)
	if log := r.events(agentd.LogQuery{Refused: true}); len(log) != 2 || log[0].UID != nobody || log[0].PID != os.Getpid() {
		t.Errorf("the log does not name the user: %+v", log)
	}
}

func TestGrantToAnotherUser(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	g, _ := r.grant(agentd.Terms{UID: new(nobody)})
	testenv.Check(os.Chmod(filepath.Dir(g.Socket), 0o755))
	wantIs(t, exchange(dialAs(t, nobody, g.Socket), "sign", signGet), nil)
	wantCode(t, exchange(dialAs(t, nobody, g.Socket), "backup", `{"passphrase":"x"}`), agentd.CodeForbidden, "only signs")
	wantCode(t, exchange(dialAs(t, nobody-1, g.Socket), "sign", signGet), agentd.CodeForbidden, "not open to uid")
	if log := r.events(agentd.LogQuery{Action: "sign"}); len(log) != 1 || log[0].UID != nobody {
		t.Errorf("got %+v", log)
	}
}

const nobody = 65534

// dialAs connects as another user: the kernel notes who a peer is at that moment.
func dialAs(t *testing.T, uid int, socket string) net.Conn {
	if os.Geteuid() != 0 || syscall.Seteuid(uid) != nil {
		t.Skip("only root can be another user")
	}
	_, closed := os.Stat(socket)
	conn, err := net.Dial("unix", socket)
	testenv.Check(syscall.Seteuid(0))
	if closed != nil {
		t.Skip("the temporary folder is closed to other users:", closed)
	}
	return testenv.Must(conn, err)
}
