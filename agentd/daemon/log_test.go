package daemon

import (
	"fmt"
	"iter"
	"maps"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/audit"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

func TestLogFilters(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	bob := r.create("example.com/bob")
	g, guest := r.grant(agentd.Terms{Identity: "bob", Methods: []string{"GET"}})
	testenv.Must(guest.Sign(ctx, signer.Request{Method: http.MethodGet, URL: origin + "/a?b"}))
	wantCode(t, errOf(guest.Sign(ctx, signer.Request{Method: http.MethodPut, URL: origin})), agentd.CodeForbidden, "")
	testenv.Check(r.Revoke(ctx, g.ID))
	r.restart()
	for q, want := range map[agentd.LogQuery]string{
		{}:                                 "new new grant sign signforbidden revoke",
		{Identity: "ALICE"}:                "new",
		{Identity: bob.DID.String()}:       "new grant sign signforbidden revoke",
		{Grant: g.ID, Last: 2}:             "signforbidden revoke",
		{Action: "sign", Last: 9}:          "sign signforbidden",
		{Refused: true}:                    "signforbidden",
		{Since: time.Now().Add(time.Hour)}: "",
		{Since: time.Now().Add(-time.Hour), Identity: "alice"}: "new",
	} {
		var got []string
		for _, e := range r.events(q) {
			got = append(got, e.Action+string(e.Error))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: got %v, want %s", q, got, want)
		}
	}
	got := r.events(agentd.LogQuery{Action: "sign"})[0]
	want := agentd.Event{Time: got.Time, Action: "sign", Identity: "bob", Grant: g.ID, UID: os.Geteuid(), PID: os.Getpid(), Method: "GET", Origin: origin, Path: "/a"}
	if runtime.GOOS == "linux" && got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLogHoldsNoSecretAndNoForgedLine(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	_, guest := r.grant(agentd.Terms{Allow: []string{origin + "/v1"}})
	const forged = "\"}\n{\"v\":1,\"action\":\"forged\"}\n\x1b[A\u009bA"
	requests := []signer.Request{{Method: forged, URL: origin}, {Method: "GET", URL: origin + "/v1/\u009bA", Nonce: "SECRET"}}
	for _, url := range []string{origin + "/v1?SECRET", origin + "?SECRET", origin + "/#SECRET", origin + "/?SECRET x", "https://u:SECRET@example.com", "SECRET"} {
		requests = append(requests, signer.Request{Method: http.MethodGet, URL: url})
	}
	for _, request := range requests {
		for _, c := range []*agentd.Client{r.Client, guest, r.as(forged)} {
			_, _ = c.Sign(ctx, request) // signed or refused, it is one line
		}
	}
	testenv.Must(r.Backup(ctx, agentd.BackupRequest{Passphrase: "SECRET"}))
	wantCode(t, r.Unlock(ctx, "SECRET"), agentd.CodeWrongPassphrase, "")
	log := strings.Join(slices.Collect(maps.Values(files(r.path("audit")))), "")
	want := 4 + 3*len(requests)
	if strings.Contains(log, "SECRET") || strings.ContainsAny(log, "\x1b\u009b") || strings.Count(log, "\n") != want || len(r.events(agentd.LogQuery{})) != want {
		t.Errorf("want %d clean lines, got %q", want, log)
	}
}

func TestFollow(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	testenv.Must(r.Sign(ctx, get))
	next, stop := iter.Pull2(r.Log(ctx, agentd.LogQuery{Follow: true, Last: 1}))
	defer stop()
	want := func(action string) {
		if e, err, _ := next(); e.Action != action || err != nil {
			t.Fatalf("got %+v, %v; want %q", e, err, action)
		}
	}
	want("sign")
	testenv.Check(r.Lock(ctx))
	testenv.Check(r.Unlock(ctx, ""))
	want("lock")
	want("unlock")
	testenv.Check(r.Stop(ctx))
	want("") // the end
}

func TestManySignersBesideStalledClients(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	g, _ := r.grant(agentd.Terms{})
	for range 2000 { // more than a socket buffers
		event := agentd.Event{Detail: strings.Repeat("x", 500)}
		testenv.Check(r.daemon.audit.Append(audit.Share{FileSize: 16 << 20}, event, false))
	}
	sockets := []string{r.config.Socket, g.Socket}
	for _, socket := range sockets {
		for _, text := range []string{"", "POST /v1/si", "POST /v1/sign HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{", "GET /v1/log?follow=true HTTP/1.1\r\nHost: x\r\n\r\n"} {
			stalled := testenv.Must(net.Dial("unix", socket))
			defer stalled.Close()
			fmt.Fprint(stalled, text)
		}
	}
	const clients, each = 64, 5
	var group sync.WaitGroup
	for i := range clients {
		c := r.through(sockets[i%2], "")
		group.Go(func() {
			for n := range each {
				wantIs(t, errOf(c.Sign(t.Context(), signer.Request{Method: http.MethodGet, URL: fmt.Sprint(origin, "/", i, "/", n)})), nil)
			}
		})
	}
	group.Wait()
	// Had the signers waited for the stalled clients to time out, those would be here as refusals.
	log, paths := r.events(agentd.LogQuery{Action: "sign"}), map[string]bool{}
	for _, e := range log {
		paths[e.Path] = true
	}
	if len(log) != clients*each || len(paths) != clients*each {
		t.Errorf("%d lines for %d paths, want %d", len(log), len(paths), clients*each)
	}
}
