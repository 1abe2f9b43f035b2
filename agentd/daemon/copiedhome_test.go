package daemon

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

// A keyringHome is a stopped home, with one identity whose keys are in the keyring.
type keyringHome struct {
	*rig
	alice   agentd.Identity
	entries []storeEntry
}

// eachKeyringHome runs a test on a home whose state names its folder, and on one
// whose state does not.
func eachKeyringHome(t *testing.T, test func(*testing.T, keyringHome)) {
	testenv.Keyring(t).Use()

	for name, named := range map[string]bool{"named": true, "unnamed": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.config.DefaultStore = agentd.StoreKeyring
			r.start()
			time.Sleep(2 * fileClockLag) // as it takes to start a command

			alice := r.create("example.com/alice")
			testenv.Check(r.Stop(t.Context()))

			if !named {
				r.editState(func(s *state) { s.Home = homeRecord{} })
			}
			test(t, keyringHome{r, alice, r.daemon.state.get().heldEntries()})
		})
	}
}

func (r *rig) editState(change func(*state)) {
	s := testenv.ReadJSON[state](r.path(stateFileName))
	change(&s)
	write(r.path(stateFileName), string(testenv.Must(json.Marshal(s))))
}

// after runs a command with r's home and a new path, and returns a rig for that.
func (r *rig) after(program string, flags ...string) *rig {
	next := newRig(r.t)
	next.config.DefaultStore = r.config.DefaultStore
	next.config.Home = filepath.Join(testenv.ShortDir(r.t), "home")

	arguments := slices.Concat(flags, []string{r.config.Home, next.config.Home})
	testenv.Check(exec.Command(testenv.Program(r.t, program), arguments...).Run())

	return next
}

func (r *rig) removeAlice() {
	alice := testenv.Must(r.as("alice").Identity(r.t.Context()))
	if removed := testenv.Must(r.Remove(r.t.Context(), alice.DID)); removed.Problem != "" {
		r.t.Error(removed.Problem)
	}
}

func (r *rig) wantStored(entries []storeEntry, want bool) {
	r.t.Helper()

	for _, entry := range entries {
		_, err := testenv.Must(r.daemon.keys.store(entry.Store)).Get(r.t.Context(), entry.Entry)
		if (err == nil) != want {
			r.t.Errorf("%v: got %v, want stored to be %t", entry, err, want)
		}
	}
}

func TestCopiedHomeDeletesOnlyItsOwnEntries(t *testing.T) {
	eachKeyringHome(t, func(t *testing.T, original keyringHome) {
		for _, flags := range []string{"-R", "-Rp"} {
			copied := original.after("cp", flags).start()
			wantSigns(t, copied, original.alice.Document)
			own := copied.daemon.state.get().heldEntries()

			copied.removeAlice()
			copied.wantStored(own, false)
			copied.wantStored(original.entries, true)
		}

		wantSigns(t, original.start(), original.alice.Document)
		original.removeAlice()
		original.wantStored(original.entries, false)
	})
}

func TestCopiedHomeOutlivesARemovalInTheOriginal(t *testing.T) {
	eachKeyringHome(t, func(t *testing.T, original keyringHome) {
		copied := original.after("cp", "-Rp").start()
		original.start().removeAlice()

		copied.restart()
		wantSigns(t, copied, original.alice.Document)
		copied.wantKeys(2)
	})
}

func TestCopyThatCouldNotReadItsKeysSweepsNoneOfThem(t *testing.T) {
	eachKeyringHome(t, func(t *testing.T, original keyringHome) {
		testenv.Check(lockedFlag(original.config.Home).set())
		copied := original.after("cp", "-Rp")

		// As if it was copied while the original stored a key.
		copied.editState(func(s *state) {
			s.Identities[0].Keys = s.Identities[0].Keys[:1]
			s.Loose = original.entries[1:]
		})

		copied.start().restart()
		copied.removeAlice()
		copied.wantStored(original.entries, true)

		if s := copied.daemon.state.get(); len(s.Loose)+len(s.Borrowed) > 0 {
			t.Errorf("still listed: %v, %v", s.Loose, s.Borrowed)
		}
	})
}

func TestMovedHomeKeepsItsEntriesAndDeletesThem(t *testing.T) {
	eachKeyringHome(t, func(t *testing.T, original keyringHome) {
		copied := original.after("cp", "-Rp")
		moved := original.after("mv")

		// That the first path is empty does not make a copy the original.
		copied.start().removeAlice()

		wantSigns(t, moved.start(), original.alice.Document)
		if held := moved.daemon.state.get().heldEntries(); !slices.Equal(held, original.entries) {
			t.Errorf("got %v, want %v", held, original.entries)
		}

		moved.removeAlice()
		moved.wantStored(original.entries, false)
	})
}

func TestSnapshotWithTheSameFileIDIsACopy(t *testing.T) {
	eachKeyringHome(t, func(_ *testing.T, original keyringHome) {
		snapshot := original.after("cp", "-Rp")
		snapshot.editState(func(s *state) {
			s.Home = homeRecord{Path: original.config.Home, FileID: testenv.Must(fileIDOf(snapshot.config.Home))}
		})

		snapshot.start().removeAlice()
		snapshot.wantStored(original.entries, true)
	})
}

func TestCopiedHomeLeavesALinkedFileStoreAlone(t *testing.T) {
	original := newRig(t)
	symlink(t, t.TempDir(), original.path("keys"))
	alice := original.start().create("example.com/alice")
	testenv.Check(original.Stop(t.Context()))

	original.after("cp", "-RP").start().removeAlice()
	wantSigns(t, original.start(), alice.Document)
}

// The fixture is what users' homes hold. Add others, and never change it.
func TestVersion1BorrowedEntries(t *testing.T) {
	r := newRig(t)
	write(r.path(stateFileName), read("testdata/state-v1-borrowed.json"))
	testenv.Check(os.Mkdir(r.path("keys"), 0o700))
	write(r.path("keys/OWN.key.age"), "")
	write(r.path("keys/BORROWED.key.age"), "")

	testenv.Check(r.start().daemon.sweep(t.Context()))
	if left := files(r.path("keys")); len(left) != 1 || errOf(os.Stat(r.path("keys/BORROWED.key.age"))) != nil {
		t.Errorf("left: %v", left)
	}
}

// A later version of didwba may have put an identity in a store that this version lacks.
func TestUnknownStoreKeepsNoOtherKeysBorrowed(t *testing.T) {
	eachKeyringHome(t, func(t *testing.T, original keyringHome) {
		copied := original.after("cp", "-Rp")
		copied.editState(func(s *state) {
			other := s.Identities[0]
			other.Name = "other"
			other.Store = "unknown"
			s.Identities = slices.Insert(s.Identities, 0, other)
		})

		alice := testenv.Must(copied.start().daemon.state.get().find("alice"))
		for _, key := range alice.Keys {
			if slices.Contains(original.entries, alice.entryOf(key)) {
				t.Errorf("%s is still borrowed", key.ID)
			}
		}
	})
}
