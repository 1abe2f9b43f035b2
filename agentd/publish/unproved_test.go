package publish

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// serve puts a document at its URL, as anyone with access to the web server can.
func (r *rig) serve(doc *did.Document) {
	op := testenv.Must(r.publisher().newOperation(agentd.Identity{DID: doc.ID()}))
	testenv.Check(op.openStore().put(r.t.Context(), doc))
}

func withoutProof(doc *did.Document) *did.Document {
	var members map[string]json.RawMessage
	testenv.Check(json.Unmarshal(doc.JSON(), &members))
	delete(members, "proof")

	return testenv.Must(did.ParseDocument(testenv.Must(json.Marshal(members))))
}

// withStranger returns doc with a stranger's key and service, and no proof.
func withStranger(doc *did.Document) *did.Document {
	stranger := testenv.Must(did.NewCredential(doc.ID(), "stranger"))

	var members map[string]any
	testenv.Check(json.Unmarshal(withoutProof(doc).JSON(), &members))

	// Revise checks its result against the DID, so the additions are made to one with no fingerprint.
	id := doc.ID().String()
	members["id"] = doc.ID().Stable().String()
	unbound := testenv.Must(did.ParseDocument(testenv.Must(json.Marshal(members))))
	unbound = testenv.Must(unbound.Revise(did.Revision{
		Authentication: []did.Method{stranger.Method()},
		Services:       []did.Service{{ID: id + "#stranger", Types: []string{"Page"}, Endpoint: api}},
	}, stranger))

	testenv.Check(json.Unmarshal(withoutProof(unbound).JSON(), &members))
	members["id"] = id

	return testenv.Must(did.ParseDocument(testenv.Must(json.Marshal(members))))
}

// recoverAnew recovers on a machine that lacks the identity.
func (r *rig) recoverAnew(recovery *agentd.Recovery) error {
	r.newMachine()
	_, err := r.rotate(r.publisher(), "", agentd.RotateRequest{Recovery: recovery, Now: true})

	return err
}

func TestRecoveryFollowsNoSuccessorThatTheHostChose(t *testing.T) {
	for _, proof := range []string{"none", "by a key that the host added"} {
		t.Run(proof, func(t *testing.T) {
			r := newRig(t, false)
			identity := r.create(did.E1)
			recovery := r.addRecovery(identity.Name)
			genuine := r.live(identity.DID)

			// The host needs no key of ours to list our recovery key in a successor of its own.
			chosen := testenv.Must(genuine.Succeed())
			hostKey := testenv.Must(did.NewCredential(identity.DID, "recovery"))
			ended := testenv.Must(genuine.Revise(did.Revision{
				Assertion: []did.Method{hostKey.Method()}, Deactivate: true, Successor: chosen.Document.ID(),
			}, hostKey))
			if proof == "none" {
				ended = withoutProof(ended)
			}

			r.serve(chosen.Document)
			r.serve(ended)

			request := agentd.RotateRequest{Recovery: recovery, Now: true}
			if _, err := r.rotate(r.publisher(), identity.Name, request); !saysUnproved(err) {
				t.Errorf("on the identity's machine: %v", err)
			}

			if err := r.recoverAnew(recovery); !saysUnproved(err) {
				t.Errorf("on a new machine: %v", err)
			}

			r.serve(genuine)
			testenv.Check(r.recoverAnew(recovery))
			r.wantSigns(identity.Name, "once the file was put back")
		})
	}
}

func saysUnproved(err error) bool {
	return errors.Is(err, ErrUnproved) || agentd.CodeOf(err) == agentd.CodeConflict
}

func TestRecoveryStartsFromNoUnprovedK1Document(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.K1)
	recovery := r.addRecovery(identity.Name)
	r.serve(withStranger(r.live(identity.DID)))

	if err := r.recoverAnew(recovery); !saysUnproved(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestPublishRestoresTheProofOfASupersession(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.E1)
	testenv.Must(r.rotate(r.publisher(), identity.Name, agentd.RotateRequest{Binding: true, Now: true}))
	r.serve(withoutProof(r.live(identity.DID)))

	testenv.Must(r.publisher().Publish(t.Context(), identity.Name))

	if _, err := r.resolver(nil).Follow(t.Context(), identity.DID); err != nil {
		t.Error(err)
	}
}

func TestAnEditAtTheHostNeverGetsTheOwnersProof(t *testing.T) {
	rotate := func(request agentd.RotateRequest) func(*rig, *Publisher) error {
		return func(r *rig, p *Publisher) error {
			_, err := r.rotate(p, "", request)

			return err
		}
	}

	waysOut := map[string]func(*rig, *Publisher) error{
		"replace": func(r *rig, p *Publisher) error {
			p.config.Replace = true
			_, err := p.Publish(r.t.Context(), "")

			return err
		},
		"new request key": rotate(agentd.RotateRequest{Now: true}),
		"new keys":        rotate(agentd.RotateRequest{Now: true, Binding: true}),
		"deactivation": func(r *rig, p *Publisher) error {
			identity := testenv.Must(r.Identity(r.t.Context()))
			_, err := p.Deactivate(r.t.Context(), identity.DID)

			return err
		},
	}

	for _, profile := range []did.Profile{did.Plain, did.Web} {
		for name, wayOut := range waysOut {
			t.Run(string(profile)+" "+name, func(t *testing.T) {
				r := newRig(t, false)
				identity := r.create(profile)
				r.serve(withStranger(r.live(identity.DID)))
				publisher := r.publisher()

				_, errChange := publisher.SetService(t.Context(), "", Service{ID: "page", Type: "Page", Endpoint: api})
				errRoutine := rotate(agentd.RotateRequest{})(r, publisher)
				_, errPublish := publisher.Publish(t.Context(), "")
				for _, err := range []error{errChange, errRoutine, errPublish} {
					if !errors.Is(err, ErrEdited) {
						t.Errorf("got %v, want %v", err, ErrEdited)
					}
				}

				testenv.Check(wayOut(r, publisher))

				text := testenv.Must(os.ReadFile(testenv.Must(fileIn(r.target.Dir, identity.DID.URL()))))
				if strings.Contains(string(text), "stranger") {
					t.Errorf("the edit was kept:\n%s", text)
				}
			})
		}
	}
}

func TestUndoingAnEditRevivesNoDroppedKey(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.Plain)
	anyKey := testenv.Must(did.NewCredential(identity.DID, "any"))
	edited := testenv.Must(r.live(identity.DID).Revise(did.Revision{Remove: []string{identity.KeyID}}, anyKey))
	r.serve(withoutProof(edited))

	publisher := r.publisher()
	publisher.config.Replace = true
	if _, err := publisher.Publish(t.Context(), identity.Name); !errors.Is(err, ErrEdited) {
		t.Errorf("got %v, want %v", err, ErrEdited)
	}

	testenv.Must(r.rotate(publisher, identity.Name, agentd.RotateRequest{Now: true}))
	r.wantSigns(identity.Name, "after the rotation")

	if _, listed := r.live(identity.DID).AuthenticationKey(identity.KeyID); listed {
		t.Error("the dropped key is back")
	}
}

func TestAnOldBackupEndsAPlainDIDThatHasNewKeys(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.Plain)
	backup := testenv.Must(r.Backup(t.Context(), agentd.BackupRequest{Passphrase: passphrase}))
	testenv.Must(r.rotate(r.publisher(), identity.Name, agentd.RotateRequest{Binding: true, Now: true}))
	rotated := r.live(identity.DID)

	r.newMachine()
	testenv.Must(r.Restore(t.Context(), agentd.RestoreRequest{File: backup.File, Passphrase: passphrase}))

	testenv.Must(r.publisher().Deactivate(t.Context(), identity.DID))

	if ended := r.live(identity.DID); !ended.Deactivated() || !proofDate(ended).After(proofDate(rotated)) {
		t.Errorf("want a later, deactivated document, and got:\n%s", ended.JSON())
	}
}
