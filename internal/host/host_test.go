package host

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/testenv"
)

func TestInvites(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, bob := create("alice", did.E1), create("bob", did.E1)
	withdrawn, invite := r.invite("Alice"), r.invite(" https://ID.test/alice/ ")
	r.want(hosting.CodeNeedInvite, first(alice, ""))
	r.want(codeInvite, first(alice, withdrawn))
	r.want(codeInvite, first(bob, invite))
	r.want(codeInvite, first(bob, testenv.Must(Invite(r.dir, "bob", -time.Second)).Secret))
	u := signed(alice.Document, alice.Request, 0)
	u.Invite = invite
	r.want(codeKey, u)
	for _, text := range []string{"<html>", strings.Replace(u.Document, "{", `{"edited": 1,`, 1)} {
		u.Document = text
		r.want(codeDocument, u)
	}
	r.want(codeDocument, first(testenv.Must(did.Create(did.Template{Location: "other.test/alice"})), invite))

	// No refusal has spent it. Success does, though a crash keeps its file.
	file := r.folder.inviteFile(digest(invite))
	kept := testenv.Must(os.ReadFile(file))
	r.want("", first(alice, invite+"\r\n"))
	testenv.Check(os.WriteFile(file, kept, 0o600))
	testenv.Check(os.WriteFile(r.folder.accountsDir()+"/.torn.tmp", []byte("{"), 0o600))
	r.reopen()
	r.serves(alice.Document)
	r.want(codeInvite, first(bob, invite))
	r.want(codePathTaken, first(create("alice", did.E1), invite))
	if items := testenv.Must(List(r.dir)); len(items) != 1 || items[0].Status != Active {
		t.Errorf("listed %v", items)
	}
}

func TestPathIsNeverGivenAgain(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, _ := r.join("alice")
	r.want("", signed(revise(alice, did.Revision{Deactivate: true}), alice.Binding, 1))
	r.want(codeFinal, signed(changed(alice), alice.Binding, 2))
	r.want(codeFinal, signed(testenv.Must(alice.Document.Succeed()).Document, alice.Binding, 2))
	for _, profile := range []did.Profile{did.E1, did.K1, did.Plain, did.Web} {
		r.want(codePathTaken, first(create("ALICE", profile), r.invite("other")))
	}
	shadow := strings.Join(alice.Document.ID().Segments(), "/")
	for _, path := range []string{"Alice", "id.test:443/alice", shadow, shadow + "/x", "alice/did.json/x", "/.Well-Known/x", "did:web:id.test:%61lice", ""} {
		if _, err := Invite(r.dir, path, time.Hour); err == nil {
			t.Errorf("invited %q", path)
		}
	}
	key := strings.ReplaceAll(string(create("x", did.Web).Document.JSON()), "id.test:x", "id.test:"+strings.ReplaceAll(shadow, "/", ":"))
	r.want(codeDocument, hosting.Upload{Document: key})
}

func TestUpdates(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, recovery := r.join("alice")
	bob, _ := r.join("bob")
	second, third := changed(alice), changed(alice)
	r.want(codeKey, signed(second, alice.Request, 1))
	r.want(codeKey, signed(second, recovery, 1))
	r.want(codeKey, signed(revise(alice, did.Revision{Deactivate: true}), recovery, 1))
	r.want(codeKey, signed(second, bob.Binding, 1))
	r.want(codeSignature, signed(second, did.Credential{ID: alice.Binding.ID, Key: alice.Request.Key}, 1))
	r.want("", signed(second, alice.Binding, 1))
	r.want("", signed(second, alice.Binding, 1))
	r.want("", signed(third, alice.Binding, 2))
	r.reopen()
	r.want(hosting.CodeStale, signed(second, alice.Binding, 1))
	r.want(hosting.CodeStale, first(alice, ""))
	r.serves(third)

	// With no fingerprint the binding key can change, by the stored key's word.
	old, next := create("", did.Plain), create("", did.Plain)
	r.want("", first(old, r.invite("/")))
	r.want(codeSignature, signed(next.Document, did.Credential{ID: old.Binding.ID, Key: next.Binding.Key}, 1))
	r.want("", signed(next.Document, old.Binding, 1))
	r.want("", signed(changed(next), next.Binding, 2))
}

func TestOneRacerWins(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, _ := r.join("alice")
	invite := r.invite("bob")
	for _, racer := range []func() hosting.Upload{
		func() hosting.Upload { return signed(changed(alice), alice.Binding, 1) },
		func() hosting.Upload { return first(create("bob", did.E1), invite) },
	} {
		var group sync.WaitGroup
		won := make(chan string, 8)
		for range cap(won) {
			u := racer()
			group.Go(func() {
				if r.post(u).Code == http.StatusOK {
					won <- u.Document
				}
			})
		}
		group.Wait()
		if len(won) != 1 {
			t.Fatalf("%d won", len(won))
		}
		r.serves(testenv.Must(did.ParseDocument([]byte(<-won))))
	}
}

func TestSuccession(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, recovery := r.join("alice")
	lost, next := testenv.Must(alice.Document.Succeed()), testenv.Must(alice.Document.Succeed())
	r.want(codeKey, signed(lost.Document, alice.Request, 1))
	r.want(codeSuccession, signed(create("Alice", did.E1).Document, alice.Binding, 1))
	r.want(codeSuccession, signed(superseded(alice, lost, alice.Binding), alice.Binding, 1))
	r.want("", signed(lost.Document, alice.Binding, 1))
	r.want(codeSuccession, signed(changed(lost), lost.Binding, 1))
	r.want(codeSuccession, signed(next.Document, lost.Binding, 1))
	r.want(hosting.CodeStale, signed(next.Document, recovery, 1))
	r.want("", signed(next.Document, recovery, 2))
	r.reopen()
	r.status(lost.Document.ID().URL(), http.StatusGone)
	r.want(codeKey, signed(lost.Document, alice.Binding, 3))
	r.want(codeKey, signed(revise(alice, did.Revision{Remove: []string{recovery.ID}}), alice.Binding, 3))
	r.want(codeKey, signed(revise(alice, did.Revision{Deactivate: true}), alice.Binding, 3))
	r.want(codeSuccession, signed(superseded(alice, lost, alice.Binding), alice.Binding, 3))
	r.want(codeDocument, signed(superseded(alice, next, alice.Request), recovery, 3))
	final := superseded(alice, next, recovery)
	r.want("", signed(final, recovery, 3))
	r.serves(final)
	r.want(codeFinal, signed(lost.Document, alice.Binding, 4))
	r.want("", signed(changed(next), next.Binding, 1))
}

func TestHandles(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, _ := r.join("agents/alice")
	bob, _ := r.join("bob")
	r.invite("agents/carol")
	r.status(handlePrefix+"al", http.StatusNotFound)
	bare := alice.Document
	alice.Document = withHandle(alice, "al")
	r.want("", signed(alice.Document, alice.Binding, 1))
	r.record(bare.ID(), did.HandleActive, "1")
	alice.Document = revise(alice, did.Revision{Remove: []string{bare.ID().String() + "#handle"}})
	r.want("", signed(alice.Document, alice.Binding, 2))
	r.record(bare.ID(), did.HandleSuspended, "2")
	for _, local := range []string{"al", "alice", "carol", "by-did"} {
		r.want(codeHandleTaken, signed(withHandle(bob, local), bob.Binding, 1))
	}
	alice.Document = withHandle(alice, "al")
	r.want("", signed(alice.Document, alice.Binding, 3))
	next := testenv.Must(alice.Document.Succeed())
	r.want("", signed(next.Document, alice.Binding, 4))
	r.record(bare.ID(), did.HandleActive, "3")
	r.want("", signed(superseded(alice, next, alice.Binding), alice.Binding, 5))
	r.reopen()
	r.record(next.Document.ID(), did.HandleActive, "4")
	r.want("", signed(revise(next, did.Revision{Deactivate: true}), next.Binding, 1))
	if w := r.do(http.MethodGet, handlePrefix+"al", nil); w.Code != http.StatusGone || !strings.Contains(w.Body.String(), `"message"`) {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
	r.want(codeHandleTaken, signed(withHandle(bob, "al"), bob.Binding, 1))
}

func TestServing(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, _ := r.join("alice")
	url := alice.Document.ID().URL()
	head := r.do(http.MethodHead, url, nil).Header()
	for name, want := range map[string]string{"Content-Type": "application/json", "Cache-Control": "max-age=60", "Access-Control-Allow-Origin": "*", "X-Content-Type-Options": "nosniff"} {
		if got := head.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	conditional := func() int {
		w, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
		request.Header.Set("If-None-Match", head.Get("ETag"))
		r.ServeHTTP(w, request)
		return w.Code
	}
	got := [4]int{conditional(), r.do(http.MethodOptions, url, nil).Code, r.do(http.MethodPut, url, nil).Code}
	r.want("", signed(changed(alice), alice.Binding, 1))
	got[3] = conditional()
	if got != [4]int{304, 204, 405, 200} {
		t.Errorf("statuses %v", got)
	}
}

func TestLimits(t *testing.T) {
	r := openRig(t, t.TempDir())
	now := time.Now()
	r.now, r.changes.perMinute = func() time.Time { return now }, 1
	alice, recovery := r.join("alice")
	r.want(codeLimit, hosting.Upload{Document: strings.Repeat(" ", maxDocumentSize+1)})
	r.want(codeLimit, hosting.Upload{Invite: strings.Repeat(" ", maxUploadSize)})
	r.want(codeRate, signed(changed(alice), alice.Binding, 1))
	r.want("", signed(testenv.Must(alice.Document.Succeed()).Document, recovery, 1))
	for range attemptsPerMinute {
		r.post(hosting.Upload{})
	}
	r.want(codeRate, hosting.Upload{})
	now = now.Add(time.Minute)
	r.want("", signed(changed(alice), alice.Binding, 2))
}

func TestFailedWriteChangesNothing(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, invite := create("alice", did.E1), r.invite("alice")
	testenv.Check(os.Remove(r.folder.accountsDir()))
	r.want(codeInternal, first(alice, invite))
	r.status(alice.Document.ID().URL(), http.StatusNotFound)
	r.reopen()
	r.want("", first(alice, invite))
}

func TestFormat(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(os.CopyFS(dir, os.DirFS("testdata/v1")))
	r := openRig(t, dir)
	items := testenv.Must(List(dir))
	if len(items) != 4 || [4]Status{items[0].Status, items[1].Status, items[2].Status, items[3].Status} != [4]Status{Superseded, Active, Announced, Invited} {
		t.Fatalf("listed %v", items)
	}
	r.status(items[0].DID.URL(), http.StatusOK)
	r.record(items[1].DID, did.HandleActive, "2")
	testenv.Check(r.Close())

	files := append(testenv.Must(filesIn(r.folder.invitesDir(), ".json")), r.folder.manifestFile(), r.folder.accountFile(stablePathOf(items[0].DID)))
	for _, file := range files {
		good := testenv.Must(os.ReadFile(file))
		for text, want := range map[string]string{`{"version": 3}`: "upgrade didwba", `{"vers`: "damaged"} {
			testenv.Check(os.WriteFile(file, []byte(text), 0o600))
			if _, err := Open(config(dir)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", file, err, want)
			}
			if !bytes.Equal(testenv.Must(os.ReadFile(file)), []byte(text)) {
				t.Errorf("%s was changed", file)
			}
		}
		testenv.Check(os.WriteFile(file, good, 0o600))
	}
}

func TestOnePathIsBounded(t *testing.T) {
	r := openRig(t, t.TempDir())
	r.changes.perMinute = 1000
	alice, _ := r.join("alice")
	var version uint64
	for version = 1; version <= maxHandles; version++ {
		r.want("", signed(withHandle(alice, fmt.Sprint("h", version)), alice.Binding, version))
	}
	r.want(codeLimit, signed(withHandle(alice, "more"), alice.Binding, version))

	for range maxChainLength - 1 {
		next := testenv.Must(alice.Document.Succeed())
		r.want("", signed(next.Document, alice.Binding, version))
		r.want("", signed(superseded(alice, next, alice.Binding), alice.Binding, version+1))
		alice, version = next, 1
	}
	r.want(codeLimit, signed(testenv.Must(alice.Document.Succeed()).Document, alice.Binding, version))
}
