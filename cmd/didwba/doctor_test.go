package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func TestDoctorOwnFaults(t *testing.T) {
	t.Parallel()
	date := func(off time.Duration) string { return time.Now().Add(off).UTC().Format(http.TimeFormat) }
	moveTo := func(c *clinic, host string) {
		c.must("new", host+"/bob")
		c.env = append(c.env, "DIDWBA_IDENTITY=bob")
	}
	withCertificate := func(life time.Duration) func(*clinic) {
		return func(c *clinic) {
			moveTo(c, c.listen(life, func(string) http.Handler { return http.HandlerFunc(c.serveSite) }))
			c.didwba("publish", "--dir", c.site)
		}
	}
	for name, tc := range map[string]struct {
		stage func(*clinic)
		want  string
	}{
		"healthy":        {func(*clinic) {}, "ok live"},
		"daemon stopped": {func(c *clinic) { c.must("agentd", "stop") }, "ok daemon"},
		"no daemon":      {func(c *clinic) { c.env = append(c.env, "DIDWBA_SOCK="+filepath.Join(c.home, "none")) }, "fail daemon .*not running.*agentd start"},
		"locked daemon":  {func(c *clinic) { c.must("agentd", "lock") }, "fail store .*is locked.*agentd unlock"},
		"locked store": {func(c *clinic) {
			c.must("agentd", "stop")
			c.env = append(c.env, "DIDWBA_PASSPHRASE_FILE=")
		}, "fail store .*store is locked.*agentd unlock"},
		"missing binding key": {func(c *clinic) { c.loseKey("key-1") }, "fail keys the binding key .*missing.*--recovery"},
		"missing request key, still in memory": {func(c *clinic) {
			c.must("sign", "https://api.test/")
			c.loseKey("request")
		}, "fail keys the request key .*missing.*restore"},
		"no such name":    {func(c *clinic) { moveTo(c, "nowhere.test") }, "fail dns there is no such name as nowhere.test .NXDOMAIN"},
		"no address":      {func(c *clinic) { moveTo(c, "empty.test") }, "fail dns empty.test exists, but has no address"},
		"failing DNS":     {func(c *clinic) { moveTo(c, "broken.test") }, "fail dns the DNS server .* fails .*SERVFAIL"},
		"dangling alias":  {func(c *clinic) { moveTo(c, "alias.test") }, "fail dns .*alias of gone.test.*CNAME"},
		"private address": {func(*clinic) {}, "warn dns .*not public, so verifiers refuse it"},
		"never published": {func(c *clinic) { moveTo(c, strings.Replace(c.host, "localhost", "agents.test", 1)) }, "fail http .*404.*never published"},
		"untrusted":       {func(c *clinic) { c.env = append(c.env, "DIDWBA_CA_FILE=") }, "fail tls .*unknown authority.*--ca-file"},
		"other name":      {func(c *clinic) { moveTo(c, "other."+c.host) }, "fail tls .*not other.localhost.*for this name"},
		"expired":         {withCertificate(-time.Hour), "fail tls .*expired.*renew"},
		"expires soon":    {withCertificate(72 * time.Hour), "warn tls .*expires soon"},
		"redirect":        {func(c *clinic) { c.hostDoes(http.RedirectHandler("/www", http.StatusMovedPermanently).ServeHTTP) }, `fail http .*redirect.*301 to "/www"`},
		"404":             {func(c *clinic) { testenv.Check(os.Remove(c.file())) }, "fail http .*HTTP 404.*live before"},
		"503": {func(c *clinic) {
			c.hostDoes(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		}, "fail http .*HTTP 503"},
		"HTML": {func(c *clinic) {
			c.hostDoes(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") })
		}, "fail document .*HTML in place of JSON"},
		"outdated":     {func(c *clinic) { c.undo("service", "add", "AgentDescription", "https://agents.test/ad.json") }, "fail live .*outdated.*didwba publish"},
		"outdated key": {func(c *clinic) { c.undo("rotate", "--now") }, "fail live .*outdated.*refuses the request key"},
		"edited":       {func(c *clinic) { c.edit("{", `{"note": "hello",`) }, "fail proof the document was edited"},
		"clock ahead":  {func(c *clinic) { c.hostSets("Date", date(-10*time.Minute)) }, "fail clock .*m.* ahead of.*NTP"},
		"clock behind": {func(c *clinic) { c.hostSets("Date", date(time.Hour)) }, "fail clock .* behind"},
		"clock adrift": {func(c *clinic) { c.hostSets("Date", date(3*time.Minute)) }, "warn clock .* behind"},
		"cached date":  {func(c *clinic) { c.hostSets("Date", date(-time.Hour), "Age", "3600") }, "ok clock"},
		"headers": {func(c *clinic) {
			c.hostSets("Content-Type", "text/plain", "Access-Control-Allow-Origin", "", "Cache-Control", "max-age=60, s-maxage=86400")
		}, "warn headers .*text/plain.*CORS.*24h"},
		"unfinished rotation": {func(c *clinic) {
			c.hostDoes(http.NotFound)
			c.didwba("rotate", "--wait", "1ms")
			c.serve.Store(nil)
		}, "warn identity .*unfinished rotation"},
		"predecessor": {func(c *clinic) { c.must("rotate", "--binding", "--now") }, "ok predecessors 1 served"},
		"predecessor gone": {func(c *clinic) {
			c.must("rotate", "--binding", "--now")
			testenv.Check(os.Remove(c.file()))
		}, "warn predecessors .*404"},
		"deactivated": {func(c *clinic) { c.must("deactivate", "--yes") }, "fail identity alice is deactivated"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClinic(t)
			tc.stage(c)
			c.expect(tc.want)
		})
	}
}

func TestDoctorOthers(t *testing.T) {
	t.Parallel()
	c := newClinic(t)
	old := c.id.String()
	c.expect("fail dns .*not public.*--allow-private localhost", old)
	c.expect("ok chain", old+"#key", "--allow-private", "localhost")
	c.expect("fail dns .*not public", strings.Replace(old, "localhost", "agents.test", 1))
	c.expect("fail handle there is no such name as nowhere.test", "wba://Alice.nowhere.test")
	next := c.must("rotate", "--binding", "--now")
	c.expect("fail chain .*superseded by "+next+" .verified", old, "--allow-private", "localhost")
}

func TestDoctorServers(t *testing.T) {
	t.Parallel()
	c := newClinic(t)
	plain := c.api(func(*verifier.Config) {})
	c.expect("ok server it admits alice", plain...)
	c.expect("ok server it admits alice .HTTP 404", plain[0]+"/answer/404")
	for want, adjust := range map[string]func(*verifier.Config){
		"it expects another origin .*https://api.test": func(v *verifier.Config) { v.Origins = []string{"https://api.test"} },
		"it refuses the request .*https://localhost:1.*use the port": func(v *verifier.Config) {
			v.Origins = []string{"https://localhost:1"}
		},
		"the key is live.*another origin": func(v *verifier.Config) {
			v.Origins[0] = strings.Replace(v.Origins[0], "https", "http", 1)
		},
		"its clock":                             func(v *verifier.Config) { v.Now = func() time.Time { return time.Now().Add(time.Hour) } },
		"it cannot fetch our .*--allow-private": func(v *verifier.Config) { v.Resolver = cmdline.NewResolver(guard.Config{RootCAs: c.roots}) },
		"its policy .*allow did:wba:": func(v *verifier.Config) {
			v.Authorize = func(verifier.Caller, *http.Request) (verifier.Permit, error) {
				return verifier.Permit{}, errors.New("no")
			}
		},
	} {
		c.expect("fail server "+want, c.api(adjust)...)
	}
	c.expect("fail server a quota .*Retry-After: 17", plain[0]+"/answer/429?Retry-After=17")

	old := c.plainServer(onlyLegacy(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the legacy header was sent") })))
	c.expect("fail server .*only the legacy header", old)
	open := c.plainServer(routes())
	c.expect("warn server it asks for no credentials", open)
	c.expect(`warn server it redirects .*"/x";`, open+"/answer/302?Location=/x?secret")
	c.expect("fail server it does not seem to be a did:wba server .*Basic", open+"/answer/401?WWW-Authenticate=Basic+realm=x")
	c.expect("fail server the server is failing", open+"/answer/502")
	c.expect("fail server there is no such name as nowhere.test", "https://nowhere.test/")
}

func TestDoctorSupersededElsewhere(t *testing.T) {
	t.Parallel()
	c := newClinic(t)
	earlier := filepath.Join(filepath.Dir(c.home), "earlier")
	c.must("agentd", "stop")
	testenv.Check(os.CopyFS(earlier, os.DirFS(c.home)))
	c.must("rotate", "--binding", "--now")
	c.env = append(c.env, "DIDWBA_HOME="+earlier)
	c.expect("fail live .*superseded by")
	c.expect("fail server it knows this DID as superseded .HTTP 409", c.api(func(*verifier.Config) {})...)
}

func TestDoctorLockedKeyring(t *testing.T) {
	t.Parallel()
	keyring, c := testenv.Keyring(t), newClinic(t)
	c.must("agentd", "stop")
	c.env = append(append(c.env, keyring.Env()...), "DIDWBA_STORE=keyring", "DIDWBA_IDENTITY=bob")
	c.must("new", c.host+"/bob")
	keyring.Lock()
	c.expect("fail store .*keyring is locked.*unlock the keyring")
}
