package keystore

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// eachStore runs a test on both stores. open returns a new handle on the same keys.
func eachStore(t *testing.T, test func(t *testing.T, open func() Store)) {
	t.Run("keyring", func(t *testing.T) {
		testenv.Keyring(t).Use()
		test(t, func() Store { return NewKeyring() })
	})
	t.Run("file", func(t *testing.T) {
		dir := t.TempDir()
		test(t, func() Store { return unlocked(dir) })
	})
}

const passphrase = "correct horse"

func unlocked(dir string) *File {
	f := NewFile(FileConfig{Dir: dir, WorkFactor: 2})
	testenv.Check(f.Unlock(passphrase))
	return f
}

func newKey() *did.PrivateKey { return testenv.Must(did.GenerateKey(did.Ed25519)) }

func wantKey(t *testing.T, s Store, entry string, want *did.PrivateKey) {
	t.Helper()
	if got, err := s.Get(t.Context(), entry); err != nil {
		t.Errorf("Get(%s): %v", entry, err)
	} else if !got.Public().Equal(want.Public()) || !bytes.Equal(got.Secret(), want.Secret()) {
		t.Errorf("Get(%s) returned another key", entry)
	}
}

// wantOnly checks that err is of one kind and of no other.
func wantOnly(t *testing.T, err, want error) {
	t.Helper()
	for _, kind := range []error{ErrLocked, ErrUnreachable, ErrMissing, ErrNeedPassphrase, ErrNewPassphrase, ErrWrongPassphrase} {
		if errors.Is(err, kind) != errors.Is(want, kind) {
			t.Errorf("got %v, want only %v", err, want)
			return
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestKeysLastUntilDeleted(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		s, bystander := open(), newKey()
		testenv.Check(s.Put(t.Context(), "other", bystander))
		for _, curve := range []did.Curve{did.Ed25519, did.Secp256k1, did.P256} {
			key := testenv.Must(did.GenerateKey(curve))
			wantOnly(t, errOf(s.Get(t.Context(), "A1")), ErrMissing)
			testenv.Check(s.Put(t.Context(), "A1", key))
			wantKey(t, open(), "A1", key)
			for range 2 {
				if err := s.Delete(t.Context(), "A1"); err != nil {
					t.Error(err)
				}
			}
		}
		wantKey(t, s, "other", bystander)
	})
}

func TestBadEntryNames(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		s := open()
		for _, name := range []string{"", "../a", "a/b", "a b", "a\nb", "\u212a"} {
			for _, err := range []error{s.Put(t.Context(), name, newKey()), errOf(s.Get(t.Context(), name)), s.Delete(t.Context(), name)} {
				if !strings.Contains(fmt.Sprint(err), "bad entry name") {
					t.Errorf("%q: got %v", name, err)
				}
			}
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		s := open()
		var group sync.WaitGroup
		for i := range 40 {
			group.Go(func() {
				entry, key := fmt.Sprint("entry", i), newKey()
				if err := s.Put(t.Context(), entry, key); err != nil {
					t.Error(err)
				}
				wantKey(t, s, entry, key)
				if err := s.Delete(t.Context(), entry); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	})
}

func TestMain(m *testing.M) {
	// A test that forgets its own keyring must not find the user's.
	testenv.Check(os.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+os.DevNull+"/none"))
	m.Run()
}
