package keystore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/zalando/go-keyring"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func wantAllToFail(t *testing.T, s Store, kind error, text string) {
	t.Helper()
	for _, err := range []error{errOf(s.Get(t.Context(), "a")), errOf(s.Get(t.Context(), "absent")), s.Put(t.Context(), "a", newKey()), s.Delete(t.Context(), "a")} {
		wantOnly(t, err, kind)
		if !strings.Contains(fmt.Sprint(err), text) {
			t.Errorf("%v does not say %q", err, text)
		}
	}
}

func TestKeyringRecovers(t *testing.T) {
	service := testenv.Keyring(t)
	service.Use()
	s, key := NewKeyring(), newKey()
	testenv.Check(s.Put(t.Context(), "a", key))

	service.Lock()
	wantAllToFail(t, s, ErrLocked, "locked")
	service.Restart()
	wantKey(t, s, "a", key)

	service.Stop()
	wantAllToFail(t, s, ErrUnreachable, "no Secret Service")
	service.Restart()
	wantKey(t, s, "a", key)
}

func TestNoBus(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a system whose keyring is on D-Bus")
	}
	dir := t.TempDir()
	testenv.Check(os.WriteFile(filepath.Join(dir, "dbus-launch"), []byte("#!/bin/sh\n: >\"$0.ran\"\n"), 0o700))
	t.Setenv("PATH", dir)
	for name, address := range map[string]string{"stale": "unix:path=" + filepath.Join(dir, "gone"), "unset": "", "autolaunch": "autolaunch:"} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(fmt.Sprint("/run/user/", os.Getuid())); name != "stale" && !errors.Is(err, fs.ErrNotExist) {
				t.Skip("with no address, godbus would find the user's own bus")
			}
			t.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
			wantAllToFail(t, NewKeyring(), ErrUnreachable, "no D-Bus session")
			if _, err := os.Stat(filepath.Join(dir, "dbus-launch.ran")); err == nil {
				t.Error("a bus was launched")
			}
		})
	}
}

func TestUnansweredCallsAreAbandonedAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, started, answer := NewKeyring(), make(chan struct{}, 2*maxKeyringCalls), make(chan struct{})
		hang := func() (string, error) {
			started <- struct{}{}
			<-answer
			panic("a reply of the wrong shape")
		}
		for range cap(started) {
			ctx, cancel := context.WithTimeout(t.Context(), keyringTimeout)
			if _, err := k.await(ctx, hang); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
			cancel()
		}
		if len(started) != maxKeyringCalls {
			t.Errorf("%d calls are under way", len(started))
		}
		close(answer)
		if _, err := k.await(t.Context(), hang); !strings.Contains(fmt.Sprint(err), "cut off") {
			t.Errorf("got %v", err)
		}
	})
}

// The fixture is what users' keyrings hold. Add to it, and never change it.
func TestVersion1Entries(t *testing.T) {
	fixtures := testenv.ReadJSON[[]struct{ Text, Thumbprint string }]("testdata/entries-v1.json")
	load := func(t *testing.T, get func(text string) (*did.PrivateKey, error)) {
		for _, f := range fixtures {
			key := testenv.Must(get(f.Text))
			signature := testenv.Must(key.Sign([]byte("hello")))
			if key.Public().Thumbprint() != f.Thumbprint || !key.Public().Verify([]byte("hello"), signature) || encodeEntry(key) != f.Text {
				t.Errorf("key %s changed", f.Thumbprint)
			}
		}
	}
	load(t, decodeEntry)
	t.Run("keyring", func(t *testing.T) {
		testenv.Keyring(t).Use()
		load(t, func(text string) (*did.PrivateKey, error) {
			testenv.Check(keyring.Set("didwba", "A1", text))
			return NewKeyring().Get(t.Context(), "A1")
		})
	})
}

func TestDamagedEntries(t *testing.T) {
	const secret = "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2U"
	for text, want := range map[string]string{
		"":                                       "damaged",
		secret:                                   "damaged",
		"didwba-key-1:" + secret:                 "damaged",
		"didwba-key-1:RSA:" + secret:             "damaged",
		"didwba-key-1:Ed25519:" + secret[:40]:    "damaged",
		"didwba-key-1:Ed25519:" + secret + "!":   "damaged",
		"didwba-key-2:Ed25519:" + secret + ":xx": "newer didwba",
	} {
		if got := fmt.Sprint(errOf(decodeEntry(text))); !strings.Contains(got, want) || strings.Contains(got, secret[:8]) {
			t.Errorf("%q: got %s", text, got)
		}
	}
}
