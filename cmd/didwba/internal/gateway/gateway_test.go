package gateway

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func (r *rig) admin(serving context.Context, path string) string {
	w := httptest.NewRecorder()
	r.gateway.Admin(serving).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Result().Status + "\n" + w.Body.String()
}

func TestReload(t *testing.T) {
	r := newRig(t)
	reload := func(policy, secrets string) error {
		save(r.gateway.config.Policy.File, policy)
		save(r.gateway.config.SecretFile, secrets)
		return r.gateway.Reload()
	}
	old, next := strings.Repeat("a", 32), strings.Repeat("b", 32)
	h, _ := r.expect(200, r.get(r.staff, "/x"))
	withToken := r.get(nil, "/x", r.bearer(h))

	for _, bad := range [][2]string{{"levles: []", old}, {"", old}, {testPolicy, ""}, {testPolicy, next + "\nhunter2"}} {
		if err := reload(bad[0], bad[1]); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("reloading %q: %v", bad, err)
		}
		r.expect(200, withToken)
	}
	testenv.Check(reload(testPolicy, "\ufeff"+next+" \r\n\r\n"+old+"\r\n"))
	r.expect(200, withToken)
	testenv.Check(reload(strings.Replace(testPolicy, "denied.test", "staff.test", 1), old))
	r.expect(403, withToken)
	testenv.Check(reload(testPolicy, next))
	r.expect(401, withToken)
	r.contains(r.admin(t.Context(), "/metrics"), `didwba_reloads_total{result="failed"} 4`, `didwba_reloads_total{result="ok"} 3`)
}

func TestLogAndMetrics(t *testing.T) {
	r := newRig(t)
	h, _ := r.expect(200, r.get(r.staff, "/x"))
	r.contains(r.logLine(), "decision=allowed status=200 method=GET path=/x", "did="+r.staff.DID.String(), "key=#", "via=signature permit=staff")
	bearer := r.bearer(h)
	for _, c := range []struct {
		status        int
		request, want string
	}{
		{200, r.get(nil, "/x?secret", bearer), "via=token"},
		{200, r.get(nil, "/open?secret"), "decision=open"},
		{401, r.get(nil, "/x?secret", bearer+"x"), "code=invalid_access_token"},
		{401, r.get(nil, "/x?secret"), `cause="the request is not signed"`},
		{401, strings.Replace(r.get(r.staff, "/x"), "/x", "/x?secret", 1), "code=invalid_signature"},
		{403, r.get(r.denied, "/x?secret"), "denied by denied.test"},
		{400, r.get(nil, "//é?secret"), "decision=refused"},
		{400, r.get(nil, "a:secret@b"), "decision=refused"},
		{401, r.get(nil, "https://user:secret@api.test/x?secret"), "path=/x "},
		{401, r.get(nil, "/x#secret"), "path=/x "},
		{401, r.get(nil, "/%0a\u2028\u0085\"decision=allowed"), `path="/%0a\u2028\u0085\"decision=allowed"`},
		{401, r.get(nil, "/"+strings.Repeat("x", 9000)), "decision=refused"},
	} {
		r.expect(c.status, c.request)
		line := r.logLine()
		r.contains(line, c.want)
		if strings.Contains(line, "secret") || strings.Contains(line, bearer[len(bearer)-20:]) || strings.Count(line, "\n") != 1 || len(line) > 2000 {
			t.Errorf("bad line: %s", line)
		}
	}
	if len(r.lines) > 0 {
		t.Errorf("a line too many: %s", r.logLine())
	}
	metrics := r.admin(t.Context(), "/metrics")
	r.contains(metrics,
		`didwba_requests_total{code="",decision="allowed",via="token"} 1`,
		`didwba_requests_total{code="forbidden_did",decision="refused",via="signature"} 1`,
		`didwba_request_duration_seconds_count{decision="open"} 1`)
	if strings.Contains(metrics, "did:wba") || strings.Contains(metrics, "/open") {
		t.Errorf("a caller chose a label:\n%s", metrics)
	}
}

type remoteStore struct {
	verifier.Store
	down atomic.Bool
}

func (s *remoteStore) Ping(context.Context) error {
	if s.down.Load() {
		return errors.New("down")
	}
	return nil
}

func TestHealthAndReadiness(t *testing.T) {
	store := new(remoteStore)
	r := newRig(t, func(_ *rig, c *Config) { c.Verifier.Store = store })
	serving, drain := context.WithCancel(t.Context())
	r.contains(r.admin(serving, "/readyz"), "200 OK")
	store.down.Store(true)
	r.contains(r.admin(serving, "/readyz"), "503", "unreachable")
	store.down.Store(false)
	drain()
	r.contains(r.admin(serving, "/readyz"), "503", "draining")
	r.contains(r.admin(serving, "/healthz"), "200 OK")
	r.expect(401, r.get(nil, "/metrics"))
}
