package gateway

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// cachingNginx returns the command for an nginx whose cache keeps all that it may.
func cachingNginx(program, dir, servers string) *exec.Cmd {
	save(filepath.Join(dir, "nginx.conf"), `daemon off; master_process off; pid pid; error_log stderr; events {}
		http { access_log off; client_body_temp_path body; proxy_temp_path proxy;
		fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
		proxy_cache_path cache keys_zone=shared:1m; proxy_cache shared; proxy_cache_valid any 1m;`+servers+"}")

	return exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
}

// putCacheInFront sends the rig's requests through a caching nginx.
func (r *rig) putCacheInFront() {
	address := "127.0.0.1:" + testenv.FreePort()
	server := "server { listen %s; location / { proxy_pass http://%s; proxy_set_header Host $http_host; } }"

	cmd := cachingNginx(testenv.Program(r.T, "nginx"), r.TempDir(), fmt.Sprintf(server, address, r.addr))
	cmd.Stderr = os.Stderr
	testenv.Check(cmd.Start())
	r.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // "killed"

	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			r.addr = address

			return
		}
	}

	r.Fatal("nginx never listened")
}

// checkSharedCache asks for pages that name their caller, with the headers that the query lists.
func (r *rig) checkSharedCache() {
	r.routes.HandleFunc("/do/me", func(w http.ResponseWriter, request *http.Request) {
		maps.Copy(w.Header(), request.URL.Query())

		fmt.Fprint(w, request.Header.Get(headerLevel))
	})

	read := func(agent *verifiertest.Agent, target string) string {
		response, _ := r.open(r.get(agent, target))

		return fmt.Sprint(response.StatusCode, " ", string(testenv.Must(io.ReadAll(response.Body))))
	}

	for _, headers := range []string{
		"", "Cache-Control=max-age=60", "Cache-Control=s-maxage=60", `Cache-Control=private="A",max-age=60`,
		"Expires=" + url.QueryEscape(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)),
		"X-Accel-Expires=60", "X-Accel-Expires=60&Cache-Control=no-store",
	} {
		target := "/do/me?" + strings.ReplaceAll(headers, `"`, "%22")

		r.contains(read(nil, target), "401 ")
		r.equal("the first answer to "+target, read(r.staff, target), "200 staff")
		r.equal("the next answer to "+target, read(r.guest, target), "200 guest")
		r.contains(read(nil, target), "401 ")
	}

	const public = "/do/me?Cache-Control=public,max-age=60"

	read(r.staff, public)
	r.equal("a public answer", read(r.guest, public), "200 staff")
}

func withoutTokens(_ *rig, c *Config) { c.Verifier.TokenLifetime = 0 }

func TestASharedCacheKeepsOnlyPublicAnswers(t *testing.T) {
	r := newRig(t, reservingDelete, withoutTokens)
	r.putCacheInFront()
	r.checkSharedCache()
}

func TestASharedCacheNeverKeepsAToken(t *testing.T) {
	r := newRig(t)
	r.putCacheInFront()
	r.routes.HandleFunc("/do/page", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Accel-Expires", "60")
		w.Header().Set("Cache-Control", "public, max-age=60")
	})

	response, _ := r.open(r.get(r.staff, "/do/page"))
	r.bearer(response.Header)
	r.expect(401, r.get(nil, "/do/page"))
}

func TestCachingOfTokenCallersAndOpenRoutes(t *testing.T) {
	r := newRig(t)
	r.routes.HandleFunc("/do/unchanged", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "max-age=60")
		w.WriteHeader(http.StatusNotModified)
	})

	signed, _ := r.expect(200, r.get(r.staff, "/x"))
	unchanged, _ := r.expect(304, r.get(nil, "/do/unchanged", r.bearer(signed)))
	r.equal("Cache-Control of a 304", unchanged.Get("Cache-Control"), "private, max-age=60")

	open, _ := r.expect(200, r.get(nil, "/open"))
	r.equal("Cache-Control on an open route", open.Get("Cache-Control"), "")
}

func TestTheNginxExampleSharesNoAnswerAndPassesNoClaim(t *testing.T) {
	program := testenv.Program(t, "nginx")
	example := frontProxy{language: "nginx", command: func(dir, _, example string) *exec.Cmd {
		// nginx caches only what it buffers.
		return cachingNginx(program, dir, strings.Replace(example, "proxy_buffering off;", "", 1))
	}}

	r := example.start(t, false)
	save(r.gateway.config.Policy.File, methodPolicy)
	testenv.Check(r.gateway.Reload())
	r.checkSharedCache()

	signed, _ := r.expect(200, r.get(r.staff, "/x"))
	r.routes.HandleFunc("/do/cdn", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("CDN-Cache-Control", "max-age=60")
	})

	response, _ := r.open(r.get(nil, "/do/cdn", r.bearer(signed)))
	r.equal("Cache-Control", response.Header.Get("Cache-Control"), "private")
	r.equal("CDN-Cache-Control", response.Header.Get("CDN-Cache-Control"), "")

	r.equal("the claims that arrive", fmt.Sprint(r.claimsThatArrive(claimedByCallers)), "[]")
}
