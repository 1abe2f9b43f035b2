package verifier

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// A fakeJournal fails while err is set.
type fakeJournal struct {
	recorded []SpentNonce
	err      error
}

func (j *fakeJournal) Record(_ context.Context, spent SpentNonce) error {
	if j.err == nil {
		j.recorded = append(j.recorded, spent)
	}

	return j.err
}

func (j *fakeJournal) DatedFrom(_ context.Context, from time.Time) ([]SpentNonce, error) {
	return slices.DeleteFunc(slices.Clone(j.recorded), func(s SpentNonce) bool { return s.Date.Before(from) }), nil
}

func withJournal(journal Journal) func(*rig, *Config) {
	return func(_ *rig, c *Config) { c.Journal = journal }
}

// A restartable is a rig on the clock of a synctest bubble, whose verifier can be replaced.
type restartable struct {
	*rig
	config Config
}

func newRestartable(t *testing.T, adjust func(*Config)) *restartable {
	r := new(restartable)
	r.rig = newRig(t, func(_ *rig, c *Config) {
		c.Now = time.Now
		c.AllowLegacy = true
		c.Secrets = secrets("a")
		adjust(c)
		r.config = *c
	})

	return r
}

func (r *restartable) restart() {
	r.v = must(New(r.config))
	r.handler = r.v.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

// call signs with a clock that is off by lead, and answers one challenge.
func (r *restartable) call(lead time.Duration, legacy bool) (passed *http.Request, tries int) {
	signed := draft{age: -lead, legacy: legacy}
	for tries = 1; tries <= 2; tries++ {
		r.now = time.Now()
		request := r.request(signed)

		w := r.serve(request)
		if w.Code == http.StatusOK {
			return request, tries
		}
		signed.nonce = nonceOf(w)
	}

	return nil, tries
}

func TestNoSignaturePassesTwiceAcrossRestarts(t *testing.T) {
	rapid.Check(t, func(random *rapid.T) {
		rapid.SyncTest(random, func(random *rapid.T) {
			journal := new(fakeJournal)
			r := newRestartable(t, func(c *Config) {
				c.ServerNonces = rapid.IntRange(0, 3).Draw(random, "server nonces") == 0
				if rapid.Bool().Draw(random, "journal") {
					c.Journal = journal
				}
			})

			var captured []*http.Request
			for range 12 {
				switch rapid.IntRange(0, 4).Draw(random, "step") {
				case 0:
					// A process starts on a whole second.
					time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
					r.restart()
				case 1:
					time.Sleep(time.Duration(rapid.IntRange(1, 40_000).Draw(random, "pause")) * time.Millisecond)
				case 2:
					journal.err = rapid.SampledFrom([]error{nil, errPrivate}).Draw(random, "journal error")
				default:
					lead := time.Duration(rapid.SampledFrom([]int{-90, -1, 0, 1, 3, 5, 6, 30, 60}).Draw(random, "lead")) * time.Second
					request, tries := r.call(lead, rapid.Bool().Draw(random, "legacy"))
					if request == nil || tries > 1 && lead >= 0 && lead <= maxHold && !r.config.ServerNonces {
						random.Fatalf("an honest caller with the lead %s needed %d tries", lead, tries)
					}
					captured = append(captured, request)
				}

				for i, request := range captured {
					if r.serve(request).Code == http.StatusOK {
						random.Fatalf("request %d passed twice", i)
					}
				}
			}
		})
	})
}

func TestJournalSparesALeadingCallerTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal := new(fakeJournal)
		r, start := newRestartable(t, func(c *Config) { c.Journal = journal }), time.Now()

		for _, lead := range []time.Duration{0, time.Second, maxLead} {
			if _, tries := r.call(lead, false); tries != 1 || !time.Now().Equal(start) {
				t.Errorf("a lead of %s took %d tries and %s", lead, tries, time.Since(start))
			}
		}

		if len(journal.recorded) != 2 {
			t.Errorf("the journal has %v, want only those dated ahead", journal.recorded)
		}
	})
}

func TestHeldSignatureStaysSpentForTheNextVerifierOfTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRestartable(t, func(*Config) {})
		captured, _ := r.call(3*time.Second, false)

		r.restart()
		if w := r.serve(captured); w.Code != http.StatusUnauthorized {
			t.Errorf("the replay got %d", w.Code)
		}
	})
}

func TestDrainingVerifierAdmitsNothingDatedAhead(t *testing.T) {
	g := newRig(t, withJournal(new(fakeJournal)))
	g.v.Drain()

	g.expect(draft{}, 200, "")
	g.expect(draft{age: -3 * time.Second}, 503, Unavailable)
}

func TestSignaturePastItsQuotaIsRecordedToo(t *testing.T) {
	journal := new(fakeJournal)
	g := newRig(t, func(_ *rig, c *Config) {
		c.Journal = journal
		c.Authorize = func(Caller, *http.Request) (Permit, error) {
			return Permit{Quotas: []Quota{{Rate: Rate{0, time.Hour}}}}, nil
		}
	})

	g.expect(draft{age: -time.Minute}, 429, QuotaExceeded)
	if len(journal.recorded) != 1 {
		t.Errorf("the journal has %v", journal.recorded)
	}
}

func TestCallersOwnNonceMayLookLikeAChallenge(t *testing.T) {
	const counter = "0000000000000000000000000000000000000000000000000000000000000001"
	newRig(t, nil).expect(draft{nonce: counter}, 200, "")
}
