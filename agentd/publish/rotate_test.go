package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier"
)

// The verifier's cache runs on a clock 50 times as fast, and the rotation keeps pace.
func TestRotationsFailNoRequest(t *testing.T) {
	const speed = 50
	forEachTarget(t, func(r *rig) {
		first, start := r.create(did.E1), time.Now()
		v := r.verifier(r.resolver(func() time.Time { return start.Add(time.Since(start) * speed) }))
		var inFlight sync.RWMutex // a stalled test machine must not outlast the grace
		var passed atomic.Int64
		var traffic sync.WaitGroup
		ctx, stop := context.WithCancel(r.t.Context())
		for range 2 {
			traffic.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
					inFlight.RLock()
					if _, refusal := v.Verify(r.signed(r)); refusal != nil {
						r.t.Error(refusal.Reason())
						stop()
					}
					inFlight.RUnlock()
					passed.Add(1)
				}
			})
		}
		keys := map[string]bool{first.KeyID: true}
		p := r.publisher()
		p.refetchInterval = refetchInterval / speed
		p.config.WrapDaemonCall = func(ctx context.Context, call func(context.Context) error) error {
			inFlight.Lock()
			inFlight.Unlock() //nolint:staticcheck,gocritic // only waits
			return call(ctx)
		}
		for range 20 {
			result, err := p.Rotate(r.t.Context(), first.Name, RotateOptions{Grace: DefaultGrace / speed})
			after := result.After
			keys[after.KeyID] = true
			if err != nil || after.DID != first.DID {
				r.t.Errorf("got %s, %v", after.DID, err)
			}
		}
		stop()
		traffic.Wait()
		listed := len(r.live(first.DID).Methods())
		if len(keys) != 21 || passed.Load() < 20 || listed != 2 || r.heldKeys(2) != 2 {
			r.t.Errorf("%d keys signed %d requests, and %d are listed", len(keys), passed.Load(), listed)
		}
	})
}

func TestLeakedKeyAndItsTokensEnd(t *testing.T) {
	forEachTarget(t, func(r *rig) {
		name, start := r.create(did.E1).Name, time.Now()
		var ahead time.Duration
		now := func() time.Time { return start.Add(ahead) }
		busy, quiet := r.verifier(r.resolver(now)), r.verifier(r.resolver(now))
		earn := func(v *verifier.Verifier) *http.Request {
			answer := httptest.NewRecorder()
			v.Middleware(http.NotFoundHandler()).ServeHTTP(answer, r.signed(r))
			request := httptest.NewRequest(http.MethodGet, api+"/", nil)
			request.Header.Set("Authorization", "Bearer "+regexp.MustCompile(`access_token="([^"]+)"`).FindStringSubmatch(answer.Header().Get("Authentication-Info"))[1])
			return request
		}
		stolen := map[*verifier.Verifier][]*http.Request{busy: {earn(busy), r.signed(r)}, quiet: {earn(quiet), r.signed(r)}}
		publisher := r.publisher()
		publisher.refetchInterval = time.Hour
		testenv.Must(publisher.Rotate(r.t.Context(), name, RotateOptions{Now: true, Grace: time.Hour}))
		if _, refusal := busy.Verify(r.signed(r)); refusal != nil {
			r.t.Errorf("the new key: %s", refusal.Reason())
		}
		// One verifier has met the new key. The other hears nothing until its cache ends.
		for _, v := range []*verifier.Verifier{busy, quiet} {
			for _, request := range stolen[v] {
				if _, refusal := v.Verify(request); refusal == nil {
					r.t.Errorf("after %s, %v passed", ahead, request.Header)
				}
			}
			ahead = time.Minute
		}
	})
}

// Each call to the daemon fails in turn, before and after it takes effect. So does
// each read-back. The daemon is then restarted.
func TestInterruptedRotationResumes(t *testing.T) {
	for name, kind := range map[string]struct {
		profile did.Profile
		agentd.RotateRequest
		recover bool
	}{
		"request":  {profile: did.E1},
		"now":      {profile: did.E1, RotateRequest: agentd.RotateRequest{Now: true}},
		"binding":  {profile: did.E1, RotateRequest: agentd.RotateRequest{Binding: true}},
		"k1":       {profile: did.K1, RotateRequest: agentd.RotateRequest{Binding: true, Now: true}},
		"in place": {profile: did.Web, RotateRequest: agentd.RotateRequest{Binding: true}},
		"recovery": {profile: did.E1, recover: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forEachTarget(t, func(r *rig) {
				for failAt, interrupted := 1, true; interrupted; failAt++ {
					before, request := r.create(kind.profile), kind.RotateRequest
					if kind.recover {
						request.Recovery = r.addRecovery(before.Name)
					}
					p := r.publisher()
					points := 0
					fails := func() bool { points++; return points == failAt }
					p.config.WrapDaemonCall = func(ctx context.Context, call func(context.Context) error) error {
						if fails() {
							return errStaged
						}
						if err := call(ctx); err != nil || !fails() {
							return err
						}
						return errStaged
					}
					_, err := r.rotate(p, before.Name, request)
					interrupted = errors.Is(err, errStaged)
					if !interrupted {
						testenv.Check(err)
					}
					testenv.Check(r.Stop(r.t.Context()))
					r.start()
					when := fmt.Sprint("after a failure at point ", failAt)
					r.wantSigns(before.Name, when)

					after := testenv.Must(r.rotate(r.publisher(), before.Name, request))
					r.wantSigns(before.Name, when+" and a second run")
					if _, listed := r.live(before.DID).AuthenticationKey(before.KeyID); listed || after.Rotation != nil || !after.Live {
						r.t.Fatalf("%s: the old key is listed: %t; %+v", when, listed, after)
					}
					testenv.Must(r.Remove(r.t.Context(), after.DID))
				}
				if got := r.heldKeys(0); got != 0 || r.made < 10 {
					r.t.Errorf("%d keys are left after %d runs", got, r.made)
				}
			})
		})
	}
}

func TestDaemonWaitsToSeeTheDocument(t *testing.T) {
	r := newRig(t, false)
	before := r.create(did.E1)
	p := r.publisher()
	p.config.Target.Dir = t.TempDir() // which nothing serves
	if _, err := r.rotate(p, before.Name, agentd.RotateRequest{}); !errors.Is(err, ErrNotLive) {
		t.Fatal(err)
	}
	for _, step := range []agentd.Step{agentd.StepAnnounce, agentd.StepGrace, agentd.StepRetire} {
		if _, err := r.Advance(t.Context(), before.Name, step); agentd.CodeOf(err) != agentd.CodeConflict {
			t.Errorf("%s: %v", step, err)
		}
	}
	r.wantSigns(before.Name, "unpublished")

	// A leak overtakes the rotation, and drops both of its keys.
	after := testenv.Must(r.rotate(r.publisher(), before.Name, agentd.RotateRequest{Now: true}))
	if keys := r.live(before.DID).Authentication(); len(keys) != 2 || keys[1].ID != after.KeyID || r.heldKeys(2) != 2 {
		t.Errorf("got %v", keys)
	}
}

func TestSuccessorKeepsServicesAndHandle(t *testing.T) {
	forEachTarget(t, func(r *rig) {
		ctx, first := r.t.Context(), r.create(did.E1)
		testenv.Must(r.SetService(ctx, agentd.ServiceRequest{ID: "handle", Type: did.HandleService, Endpoint: "https://localhost/.well-known/handle/al"}))
		testenv.Must(r.publisher().Publish(ctx, first.Name))
		old, last := r.signed(r), first
		for range 2 {
			last = testenv.Must(r.rotate(r.publisher(), first.Name, agentd.RotateRequest{Binding: true}))
		}
		chain := testenv.Must(r.resolver(nil).Follow(ctx, first.DID))
		services := chain.Current.Services()
		if chain.Assurance != resolver.Verified || len(chain.Hops) != 2 || chain.Current.ID() != last.DID || len(services) != 1 || services[0].ID != last.DID.String()+"#handle" {
			r.t.Errorf("got %+v with %+v", chain, services)
		}
		if _, refusal := r.verifier(r.resolver(nil)).Verify(old); refusal == nil || refusal.Status != http.StatusConflict {
			r.t.Errorf("the old DID got %+v", refusal)
		}
		resp := testenv.Must((&http.Client{Transport: r.trust.Transport()}).Get(r.site.URL + "/.well-known/handle/al"))
		defer resp.Body.Close()
		var record did.HandleRecord
		testenv.Check(json.NewDecoder(resp.Body).Decode(&record))
		if record.DID != last.DID || record.Generation != "3" {
			r.t.Errorf("got %+v", record)
		}
		testenv.Must(r.publisher().Publish(ctx, first.Name)) // with predecessors whose keys are gone
		if got := r.heldKeys(2); got != 2 {
			r.t.Errorf("%d keys are held", got)
		}
	})
}

func TestRecoveryWithNothingElse(t *testing.T) {
	forEachTarget(t, func(r *rig) {
		ctx, lost := r.t.Context(), r.create(did.E1)
		replaced := r.addRecovery(lost.Name)
		request := agentd.RotateRequest{Recovery: r.addRecovery(lost.Name)}
		backup := testenv.Must(r.Backup(ctx, agentd.BackupRequest{Passphrase: passphrase}))
		watcher := r.resolver(nil)
		live := string(testenv.Must(watcher.Resolve(ctx, lost.DID)).JSON())

		r.newMachine()
		if _, err := r.Rotate(ctx, agentd.RotateRequest{Recovery: replaced, Document: live}); !strings.Contains(fmt.Sprint(err), "does not list this recovery key") {
			r.t.Errorf("an earlier recovery key: %v", err)
		}
		after := testenv.Must(r.rotate(r.publisher(), lost.Name, request))
		r.wantSigns(lost.Name, "recovered")
		testenv.Must(watcher.Refresh(ctx, lost.DID))
		if chain := testenv.Must(watcher.Follow(ctx, lost.DID)); chain.Assurance != resolver.RecoveryVerified || chain.Current.ID() != after.DID {
			r.t.Errorf("got %+v", chain)
		}
		restored := testenv.Must(r.Restore(ctx, agentd.RestoreRequest{File: backup.File, Passphrase: passphrase}))
		if restored[0].Outcome != agentd.RestoreKept || restored[0].DID != after.DID {
			r.t.Errorf("the lost machine's backup: %+v", restored)
		}

		// The key serves the successor too, once its own keys are gone.
		for _, file := range testenv.Must(filepath.Glob(filepath.Join(r.config.Home, "keys", "*.key.age"))) {
			testenv.Check(os.Remove(file))
		}
		if _, err := r.Rotate(ctx, agentd.RotateRequest{Binding: true}); agentd.CodeOf(err) != agentd.CodeKeyMissing {
			r.t.Errorf("with no binding key: %v", err)
		}
		testenv.Must(r.rotate(r.publisher(), lost.Name, agentd.RotateRequest{Recovery: request.Recovery}))
		r.wantSigns(lost.Name, "recovered again")
	})
}

func TestOldBackupDoesNotRollBack(t *testing.T) {
	forEachTarget(t, func(r *rig) {
		ctx, first := r.t.Context(), r.create(did.E1)
		backup := testenv.Must(r.Backup(ctx, agentd.BackupRequest{Passphrase: passphrase}))
		second := testenv.Must(r.rotate(r.publisher(), first.Name, agentd.RotateRequest{Now: true}))
		r.newMachine()
		testenv.Must(r.Restore(ctx, agentd.RestoreRequest{File: backup.File, Passphrase: passphrase}))
		if _, err := r.publisher().Publish(ctx, first.Name); !errors.Is(err, ErrUnknownVersion) || string(r.live(first.DID).JSON()) != second.Document {
			r.t.Errorf("got %v", err)
		}
		testenv.Must(r.rotate(r.publisher(), first.Name, agentd.RotateRequest{Now: true}))
		r.wantSigns(first.Name, "after taking over")
		if _, listed := r.live(first.DID).AuthenticationKey(second.KeyID); listed {
			r.t.Error("the lost machine's key is still listed")
		}
	})
}
