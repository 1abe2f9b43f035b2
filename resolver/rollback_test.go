package resolver

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gowebpki/jcs"
	"github.com/mr-tron/base58"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func create(profile did.Profile) *did.Identity {
	return must(did.Create(did.Template{Location: "agents.test/alice", Profile: profile}))
}

// edited returns doc with its members changed, and its proof left as change leaves it.
func edited(doc *did.Document, change func(members, proof map[string]any)) *did.Document {
	var members map[string]any
	testenv.Check(json.Unmarshal(doc.JSON(), &members))

	proof, _ := members["proof"].(map[string]any)
	change(members, proof)

	return must(did.ParseDocument(must(json.Marshal(members))))
}

func unproved(doc *did.Document) *did.Document {
	return edited(doc, func(members, _ map[string]any) { delete(members, "proof") })
}

// provedAt proves doc again with a date, as another implementation would.
func provedAt(doc *did.Document, prover did.Credential, created time.Time) *did.Document {
	hash := func(value any) []byte {
		sum := sha256.Sum256(must(jcs.Transform(must(json.Marshal(value)))))
		return sum[:]
	}

	return edited(doc, func(members, proof map[string]any) {
		delete(members, "proof")
		delete(proof, "proofValue")
		proof["created"] = created.Format(time.RFC3339Nano)

		signature := must(prover.Key.Sign(slices.Concat(hash(proof), hash(members))))
		proof["proofValue"] = base64.RawURLEncoding.EncodeToString(signature)
		members["proof"] = proof
	})
}

// rekeyed returns a version of the identity's first document with a new request key in place of the first.
func rekeyed(identity *did.Identity, created time.Time) *did.Document {
	key := must(did.NewCredential(identity.Document.ID(), "request"))
	revision := did.Revision{Remove: []string{identity.Request.ID}, Authentication: []did.Method{key.Method()}}

	return provedAt(must(identity.Document.Revise(revision, identity.Binding)), identity.Binding, created)
}

// withService returns a version with the first document's keys.
func withService(identity *did.Identity, name string, created time.Time) *did.Document {
	service := did.Service{ID: "#" + name, Types: []string{"Other"}, Endpoint: "https://agents.test/"}
	doc := must(identity.Document.Revise(did.Revision{Services: []did.Service{service}}, identity.Binding))

	return provedAt(doc, identity.Binding, created)
}

func retired(identity *did.Identity, successor did.DID, prover did.Credential) *did.Document {
	return must(identity.Document.Revise(did.Revision{Deactivate: true, Successor: successor}, prover))
}

// offer serves doc once every copy has run out, and checks the outcome.
func (w *web) offer(doc *did.Document, want error) {
	w.Helper()

	w.serve(doc)
	time.Sleep(maxLifetime + staleFor)

	got, err := w.Resolve(w.Context(), doc.ID())
	if !errors.Is(err, want) || err == nil && !got.Equal(doc) {
		w.Fatalf("got %v, want %v", err, want)
	}
}

func TestAnOlderDocumentIsRefused(t *testing.T) {
	for _, profile := range []did.Profile{did.E1, did.K1, did.Plain, did.Web} {
		onWeb(t, func(w *web) {
			alice := create(profile)
			older := withService(alice, "a", time.Now().Add(-time.Hour))
			newer := withService(alice, "b", time.Now().Add(-time.Minute).In(time.FixedZone("", -5*3600)))

			w.offer(newer, nil)
			w.offer(older, ErrRollback)

			w.set(newer.ID(), page{handler: http.NotFound})
			time.Sleep(time.Hour)
			_ = wantError(w.T, w.Resolver, newer.ID(), ErrNotFound, "404")
			w.offer(older, ErrRollback)

			w.cache.InvalidateAll()
			w.offer(older, ErrRollback)

			w.offer(newer, nil)
			w.offer(withService(alice, "a", time.Now()), nil) // the owner goes back, with a new proof
		})
	}
}

func TestAReplacedVersionOfTheSameSecondDoesNotReturn(t *testing.T) {
	onWeb(t, func(w *web) {
		alice := create(did.E1)
		now := time.Now()
		first := withService(alice, "a", now)
		second := withService(alice, "b", now)

		w.offer(first, nil)
		w.offer(second, nil)
		w.offer(first, ErrRollback)

		// The host needs no key to write the signature another way.
		w.offer(edited(first, func(_, proof map[string]any) {
			signature := must(base64.RawURLEncoding.DecodeString(proof["proofValue"].(string)))
			proof["proofValue"] = "z" + base58.Encode(signature[:ed25519.SignatureSize])
		}), ErrRollback)

		third := rekeyed(alice, now)
		w.offer(third, nil)
		w.offer(withService(alice, "unseen", now), ErrRollback)
		w.offer(third, nil)
	})
}

func TestAStaleAnswerDoesNotEndTheNewerCopy(t *testing.T) {
	for _, header := range []string{"Cache-Control: max-age=5", "Cache-Control: no-cache"} {
		onWeb(t, func(w *web) {
			alice := create(did.E1)
			newer := w.serve(rekeyed(alice, time.Now().Add(time.Second)), header)
			must(w.Resolve(w.Context(), newer.ID()))

			w.serve(alice.Document, header)

			for range staleFor / minLifetime {
				time.Sleep(minLifetime)
				if got, err := w.Refresh(w.Context(), newer.ID()); err != nil || !got.Equal(newer) {
					w.Fatalf("%s: got another document, or %v", header, err)
				}
			}

			time.Sleep(minLifetime)
			_ = wantError(w.T, w.Resolver, newer.ID(), ErrRollback, "is dated")
		})
	}
}

func TestAProofDatedFarAheadLocksNobodyOut(t *testing.T) {
	onWeb(t, func(w *web) {
		alice := create(did.E1)
		tomorrow := time.Now().Add(24 * time.Hour)
		ahead := rekeyed(alice, tomorrow)

		w.offer(ahead, nil)
		w.offer(alice.Document, ErrRollback)
		w.offer(rekeyed(alice, tomorrow.Add(-time.Second)), ErrRollback)

		w.offer(rekeyed(alice, time.Now()), nil) // the clock has been set right
		w.offer(ahead, ErrRollback)

		time.Sleep(48 * time.Hour)
		w.offer(ahead, ErrRollback)
	})
}

func TestADroppedKeyDoesNotReturnWithoutAProof(t *testing.T) {
	onWeb(t, func(w *web) {
		alice := create(did.Web)

		w.offer(alice.Document, nil)
		w.offer(unproved(rekeyed(alice, time.Now())), nil)
		w.offer(alice.Document, ErrRollback)
		w.offer(unproved(withService(alice, "a", time.Now())), ErrRollback)
		w.offer(unproved(rekeyed(alice, time.Now())), nil)
	})
}

func TestStrippingTheProofHidesNoRollback(t *testing.T) {
	onWeb(t, func(w *web) {
		alice := create(did.K1)

		w.offer(unproved(alice.Document), nil)
		w.offer(withService(alice, "a", time.Now()), nil)
		w.offer(unproved(alice.Document), ErrRollback)
	})
}

func TestUnprovedDocumentsChangeFreelyOtherwise(t *testing.T) {
	onWeb(t, func(w *web) {
		alice := create(did.Plain)
		one := unproved(alice.Document)

		added := did.Revision{Authentication: []did.Method{must(did.NewCredential(one.ID(), "next")).Method()}}
		two := unproved(must(alice.Document.Revise(added, alice.Binding)))
		byHand := edited(alice.Document, func(members, _ map[string]any) { members["note"] = "the proof is stale" })

		for _, doc := range []*did.Document{one, two, one, two, byHand, alice.Document, byHand, one} {
			w.offer(doc, nil)
		}
	})
}

func TestADeactivatedDIDStaysDeactivated(t *testing.T) {
	for _, profile := range []did.Profile{did.E1, did.K1, did.Plain} {
		onWeb(t, func(w *web) {
			alice := create(profile)

			w.offer(retired(alice, did.DID{}, alice.Binding), nil)
			w.cache.InvalidateAll()

			w.offer(alice.Document, ErrRollback)
			w.offer(withService(alice, "later", time.Now()), ErrRollback)
			w.offer(retired(alice, create(profile).Document.ID(), alice.Binding), ErrConflict)
		})
	}
}

func TestWhoseDeactivationIsFinal(t *testing.T) {
	withRecovery := func(alice *did.Identity) did.Credential {
		key := must(did.NewCredential(alice.Document.ID(), "recovery"))
		alice.Document = must(alice.Document.Revise(did.Revision{Assertion: []did.Method{key.Method()}}, alice.Binding))

		return key
	}

	t.Run("a known recovery key's", func(t *testing.T) {
		onWeb(t, func(w *web) {
			alice := create(did.E1)
			key := withRecovery(alice)

			w.offer(alice.Document, nil)
			w.offer(retired(alice, create(did.E1).Document.ID(), key), nil)
			w.offer(rekeyed(alice, time.Now()), ErrRollback)
		})
	})

	t.Run("an unknown key's, until the owner proves a later document", func(t *testing.T) {
		onWeb(t, func(w *web) {
			alice := create(did.E1)
			key := withRecovery(alice)
			time.Sleep(time.Minute)

			w.offer(retired(alice, create(did.E1).Document.ID(), key), nil)
			w.offer(alice.Document, ErrRollback)
			w.offer(rekeyed(alice, time.Now()), nil)
		})
	})

	t.Run("the host's, where no key speaks for the DID", func(t *testing.T) {
		for _, profile := range []did.Profile{did.K1, did.Web} {
			onWeb(t, func(w *web) {
				alice := create(profile)

				w.offer(unproved(retired(alice, did.DID{}, alice.Binding)), nil)
				w.offer(unproved(alice.Document), ErrRollback)
			})
		}
	})

	t.Run("not the host's, for an e1 DID", func(t *testing.T) {
		onWeb(t, func(w *web) {
			alice := create(did.E1)

			w.offer(alice.Document, nil)
			w.offer(unproved(retired(alice, did.DID{}, alice.Binding)), nil)
			w.offer(alice.Document, nil)
		})
	})
}

func TestAnUnprovedSuccessorIsNotInForce(t *testing.T) {
	onWeb(t, func(w *web) {
		alice := create(did.E1)
		id := alice.Document.ID()
		chosen := w.serve(create(did.E1).Document).ID()
		w.serve(unproved(retired(alice, chosen, alice.Binding)))

		chain, err := w.Follow(w.Context(), id)
		if err == nil || !strings.Contains(err.Error(), id.URL()) || chain.Current != nil {
			w.Errorf("got %+v and %v", chain, err)
		}
		if len(chain.Hops) != 1 || chain.Hops[0] != (Hop{id, chosen, ProviderAsserted}) {
			w.Errorf("the claim is lost: %+v", chain)
		}

		if _, err := w.FollowFresh(w.Context(), id, chosen); err == nil {
			w.Error("a fresh walk follows it")
		}
		if latest := w.Latest(id); latest != id {
			w.Errorf("the hint is %s", latest)
		}
	})
}
