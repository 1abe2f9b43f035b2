package signproxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func TestOverrideHeadersAreDropped(t *testing.T) {
	r := newRig(t, echo)

	answer := r.send("GET /SECRET/", "", "X-Kept: yes",
		"X-HTTP-Method-Override: dropped", "X-Original-URL: dropped", "x_rewrite_url: dropped", "X.Http.Method: dropped")

	r.has(answer, "200 OK", "X-Kept:[yes]")
	r.lacks(answer, "dropped")
}

func TestMethodFieldIsHeldToTheGrant(t *testing.T) {
	const (
		form     = "application/x-www-form-urlencoded"
		json     = "application/json"
		deleting = `{"_method":"DELETE"}`
	)

	limited := agentd.Terms{Methods: []string{"GET", "POST", "PUT"}}
	approving := agentd.Terms{Approve: agentd.ApproveWrites}
	ownersSocket := &agentd.Error{Code: agentd.CodeNotFound}

	for name, c := range map[string]struct {
		terms                 agentd.Terms
		lookup                error
		line, mediaType, body string
		status                string
	}{
		"in the query":       {terms: limited, line: "GET /SECRET/?%5Fmethod=delete", status: "403"},
		"in a form":          {terms: limited, line: "POST /SECRET/", mediaType: form, body: "_method=DELETE", status: "403"},
		"in JSON":            {terms: limited, line: "POST /SECRET/", mediaType: json, body: deleting, status: "403"},
		"past an approval":   {terms: approving, line: "GET /SECRET/?_method=POST", status: "403"},
		"with no daemon":     {lookup: agentd.ErrNotRunning, line: "GET /SECRET/?_method=PUT", status: "503"},
		"an allowed method":  {terms: limited, line: "POST /SECRET/?_method=PUT", status: "200"},
		"another field":      {terms: limited, line: "GET /SECRET/?payment_method=DELETE", status: "200"},
		"an approved write":  {terms: approving, line: "POST /SECRET/?_method=PUT", status: "200"},
		"the owner's socket": {lookup: ownersSocket, line: "POST /SECRET/?_method=DELETE", status: "200"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, echo, func(config *Config) {
				config.Grant = func(context.Context) (agentd.Grant, error) { return agentd.Grant{Terms: c.terms}, c.lookup }
			})

			answer := r.send(c.line, c.body, "Content-Type: "+c.mediaType, fmt.Sprint("Content-Length: ", len(c.body)))
			r.has(answer, "HTTP/1.1 "+c.status)
		})
	}
}

func TestAnotherOriginDoesNotLearnTheBaseURL(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(echo))
	defer other.Close()

	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, other.URL+"/file?a=1&b=%2F", http.StatusFound)
	})

	resp := testenv.Must(http.Get(r.front.URL + "/" + r.proxy.secret + "/download"))
	defer resp.Body.Close()

	seen := string(testenv.Must(io.ReadAll(resp.Body)))
	r.has(seen, "<GET /file?a=1&b=%2F>")
	r.lacks(seen, r.proxy.secret, "Signature")
}

func TestClaimsOfAnotherRouteAreDropped(t *testing.T) {
	r := newRig(t, echo)

	answer := r.send("GET /SECRET/", "", "X-Original-Title: kept",
		"X-Original-URI: dropped", "X_Original_Method: dropped", "X-Forwarded-Uri: dropped",
		"X-Forwarded-Method: dropped", "X-Forwarded-Prefix: dropped", "X-Envoy-Original-Path: dropped")

	r.has(answer, "200 OK", "X-Original-Title:[kept]")
	r.lacks(answer, "dropped")
}
