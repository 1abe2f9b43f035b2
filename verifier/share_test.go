package verifier

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/did"
)

const (
	crowdMemory = 8 << 20
	crowdBody   = 512 << 10
)

// A crowd is many callers that upload to one verifier, in a synctest bubble.
type crowd struct {
	*rig
	body      string
	documents sync.Map
	uploads   sync.WaitGroup

	mu      sync.Mutex
	answers map[string]int
}

func newCrowd(t *testing.T) *crowd {
	c := &crowd{body: text(crowdBody), answers: map[string]int{}}
	c.rig = newRig(t, func(_ *rig, config *Config) {
		config.MaxBodySize = crowdMemory / 4
		config.Logger = slog.New(slog.DiscardHandler)
		config.Resolver = resolveFunc(func(id did.DID) (*did.Document, error) {
			document, _ := c.documents.Load(id)
			return document.(*did.Document), nil
		})
	})
	c.v.bodyMemory = newBodyMemory(crowdMemory)

	return c
}

func (c *crowd) caller(location string) *did.Identity {
	identity := must(did.Create(did.Template{Location: location}))
	c.documents.Store(identity.Document.ID(), identity.Document)

	return identity
}

// A pace says how many bytes arrive next, and after what pause.
type pace func(sent int) (size int, pause time.Duration)

func steady(perSecond int) pace {
	return func(int) (int, time.Duration) { return perSecond / 4, time.Second / 4 }
}

func dripping(sent int) (int, time.Duration) {
	if sent < crowdBody*6/10 {
		return pieceSize, 0
	}

	return 1, 9 * time.Second
}

// upload starts a request. Its answer is counted under its status, with "unread" if the
// verifier never asked for the body.
func (c *crowd) upload(label string, from *did.Identity, declared int64, next pace) {
	request := c.request(draft{body: c.body, key: from.Request.Key, keyID: from.Request.ID})
	body, sent := request.Body, 0

	request.ContentLength = declared
	request.Body = io.NopCloser(readFunc(func(p []byte) (int, error) {
		size, pause := next(sent)
		time.Sleep(pause)

		n, err := body.Read(p[:min(len(p), size)])
		sent += n

		return n, err
	}))

	c.uploads.Go(func() {
		answer := label + " " + strconv.Itoa(c.serve(request).Code)
		if sent == 0 {
			answer += " unread"
		}

		c.mu.Lock()
		defer c.mu.Unlock()
		c.answers[answer]++
	})
}

func (c *crowd) finish() map[string]int {
	c.uploads.Wait()
	c.wantBudget(crowdMemory)

	if memory := c.v.bodyMemory; len(memory.held.byCaller)+len(memory.held.byDomain)+len(memory.waiting) > 0 {
		c.Errorf("left over: %+v", memory)
	}

	return c.answers
}

func TestSlowUploadsLeaveRoomForOthers(t *testing.T) {
	oneDID := func(int) string { return "slow.test/a" }
	manyDIDs := func(i int) string { return fmt.Sprintf("slow.test/%d", i) }
	subdomains := func(i int) string { return fmt.Sprintf("%d.slow.test/a", i) }
	manyDomains := func(i int) string { return fmt.Sprintf("slow%d.test/a", i) }

	for name, tt := range map[string]struct {
		slow     func(int) string
		pace     pace
		declared int64
		honest   string
	}{
		"one DID drips":                    {oneDID, dripping, crowdBody, "slow.test/honest"},
		"one DID keeps the rate":           {oneDID, steady(8 << 10), crowdBody, "slow.test/honest"},
		"one DID declares no length":       {oneDID, steady(8 << 10), -1, "slow.test/honest"},
		"its neighbours drip":              {manyDIDs, dripping, crowdBody, "slow.test/honest"},
		"subdomains keep the rate":         {subdomains, steady(8 << 10), crowdBody, "honest.test/a"},
		"its neighbours keep the rate":     {manyDIDs, steady(4 << 10), crowdBody, "slow.test/honest"},
		"its neighbours declare no length": {manyDIDs, steady(8 << 10), -1, "slow.test/honest"},
		"many domains keep the rate":       {manyDomains, steady(4 << 10), crowdBody, "honest.test/a"},
		"many domains drip":                {manyDomains, dripping, crowdBody, "honest.test/a"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, slow := newCrowd(t), map[string]*did.Identity{}
				for i := range 30 {
					location := tt.slow(i)
					if slow[location] == nil {
						slow[location] = c.caller(location)
					}
					c.upload("slow", slow[location], tt.declared, tt.pace)
				}

				honest := c.caller(tt.honest)
				for range 5 {
					time.Sleep(4 * time.Second)
					c.upload("honest", honest, crowdBody, steady(1<<20))
				}

				if got := c.finish(); got["honest 200"] != 5 {
					t.Errorf("answers: %v", got)
				}
			})
		})
	}
}

func TestHonestCrowdWaitsOrIsRefusedBeforeItUploads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		for i := range 60 {
			c.upload("honest", c.caller("example.test/"+strconv.Itoa(i)), crowdBody, steady(64<<10))
		}

		// 17 fit at once, and each takes 8 seconds, so a second 17 start within the wait.
		if got, want := c.finish(), map[string]int{"honest 200": 34, "honest 503 unread": 26}; !maps.Equal(got, want) {
			t.Errorf("answers %v, want %v", got, want)
		}
	})
}

func TestSlowCallersWhoRetryDoNotKeepEachOtherFromFinishing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		for i := range 4 {
			c.upload("first", c.caller("example.test/first"+strconv.Itoa(i)), crowdBody, steady(16<<10))
		}

		for i := range 160 {
			time.Sleep(time.Second / 4)
			c.upload("later", c.caller("example.test/"+strconv.Itoa(i)), crowdBody, steady(16<<10))
		}

		if got := c.finish(); got["first 200"] != 4 {
			t.Errorf("answers: %v", got)
		}
	})
}

func TestSlowUploadDoesNotYieldToThoseWhoHoldMore(t *testing.T) {
	for name, location := range map[string]func(int) string{
		"one DID of its domain":      func(int) string { return "slow.test/busy" },
		"the DIDs of another domain": func(i int) string { return "busy.test/" + strconv.Itoa(i) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, busy := newCrowd(t), map[string]*did.Identity{}
				for i := range 40 {
					if busy[location(i)] == nil {
						busy[location(i)] = c.caller(location(i))
					}
					c.upload("busy", busy[location(i)], crowdBody, steady(40<<10))
				}

				time.Sleep(time.Second)
				c.upload("slow", c.caller("slow.test/a"), crowdBody, steady(8<<10))

				if got := c.finish(); got["slow 200"] != 1 {
					t.Errorf("answers: %v", got)
				}
			})
		})
	}
}

func TestLeastRateWithNoShortage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		alice := c.caller("example.test/alice")

		c.upload("slow", alice, crowdBody, steady(1<<10))
		c.upload("dripping", alice, crowdBody, dripping)

		c.body = text(1000)
		c.upload("small and dripping", alice, 1000, func(int) (int, time.Duration) { return 1, 20 * time.Second })

		want := map[string]int{"slow 200": 1, "dripping 408": 1, "small and dripping 408": 1}
		if got := c.finish(); !maps.Equal(got, want) {
			t.Errorf("answers %v, want %v", got, want)
		}
	})
}

func TestSmallBodyNeverWaits(t *testing.T) {
	g := newRig(t, nil)
	g.v.bodyMemory = newBodyMemory(0)

	g.expect(draft{body: text(pieceSize)}, 200, "")
	g.expect(draft{body: text(pieceSize), tamper: func(r *http.Request) { r.ContentLength = -1 }}, 200, "")
}

func TestOneOwnerCannotFillTheStore(t *testing.T) {
	const limit = 64 * shardCount
	hourly := []Quota{{Rate: Rate{1, time.Hour}}}

	for name, tt := range map[string]struct {
		flood  func(i int) Charge
		honest string
	}{
		"a DID's nonces": {
			func(i int) Charge { return Charge{Caller: didOf("flood.test:a"), Nonce: strconv.Itoa(i)} },
			"flood.test:honest",
		},
		"a domain's nonces": {
			func(i int) Charge { return Charge{Caller: didOf(strconv.Itoa(i) + ".flood.test"), Nonce: "n"} },
			"honest.test",
		},
		"a domain's quota windows": {
			func(i int) Charge { return Charge{Caller: didOf("flood.test:" + strconv.Itoa(i)), Quotas: hourly} },
			"honest.test",
		},
	} {
		store, now := newMemoryStore(limit), time.Now()
		store.counters.limit = limit

		var last error
		for i := range 4 * limit {
			charge := tt.flood(i)
			charge.Now = now
			last = store.Spend(t.Context(), charge)
		}

		honest := store.Spend(t.Context(), Charge{Caller: didOf(tt.honest), Nonce: "n", Quotas: hourly, Now: now})
		if last == nil || honest != nil || store.ready(now) != nil {
			t.Errorf("%s: the flood got %v, and the honest caller %v", name, last, honest)
		}
	}
}

func TestFullStoreIsNotReady(t *testing.T) {
	g := newRig(t, nil)
	store := g.v.config.Store.(*memoryStore)
	store.counters.limit = 1

	must(0, g.v.Ready(t.Context()))
	must(0, store.Spend(t.Context(), Charge{Quotas: []Quota{{"pool", Rate{1, time.Minute}}}, Now: g.now}))
	if err := g.v.Ready(t.Context()); !errors.Is(err, errWindowsFull) {
		t.Errorf("while full: %v", err)
	}

	g.now = g.now.Add(time.Minute)
	must(0, g.v.Ready(t.Context()))
}

func didOf(name string) did.DID { return must(did.Parse("did:wba:" + name)) }
