package daemon

import (
	"net"
	"os"
	"strings"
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
		// The kernel notes who a peer is when it connects.
		if os.Geteuid() != 0 || syscall.Seteuid(65534) != nil {
			t.Skip("only root can be another user")
		}
		conn, err := net.Dial("unix", r.config.Socket)
		testenv.Check(syscall.Seteuid(0))
		if err != nil {
			t.Skip("the temporary folder is closed to other users:", err)
		}
		wantCode(t, exchange(conn, route, `{"method":"GET","url":"https://example.com/"}`), agentd.CodeForbidden, "owner only")
	}
	wantIs(t, errOf(r.Sign(t.Context(), get)), nil)
	if log := read(r.path("log")); !strings.Contains(log, "uid=65534") {
		t.Errorf("the log does not name the user: %s", log)
	}
}
