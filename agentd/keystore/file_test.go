package keystore

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd/internal/agefile"
	"github.com/didwba/didwba/internal/testenv"
)

func TestFileUnlock(t *testing.T) {
	config, key := FileConfig{Dir: filepath.Join(t.TempDir(), "keys"), WorkFactor: 2}, newKey()
	f := NewFile(config)
	wantOnly(t, f.Put(t.Context(), "a", key), ErrNewPassphrase)
	wantOnly(t, f.Unlock(""), ErrNewPassphrase)
	wantOnly(t, f.Unlock("  "), ErrNewPassphrase)
	testenv.Check(f.Unlock(" " + passphrase + " ")) // a passphrase file could not hold these spaces
	testenv.Check(f.Put(t.Context(), "a", key))

	f = NewFile(config)
	wantOnly(t, f.Unlock("wrong"), ErrWrongPassphrase)
	wantOnly(t, f.Unlock(""), ErrWrongPassphrase)
	wantOnly(t, errOf(f.Get(t.Context(), "a")), ErrNeedPassphrase)
	if err := f.Unlock(passphrase); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, f.Unlock("wrong"), ErrWrongPassphrase)
	wantKey(t, f, "a", key)
}

func TestNewerStoreIsRefusedAndLeftAlone(t *testing.T) {
	f := NewFile(FileConfig{Dir: t.TempDir(), WorkFactor: 2})
	newer := testenv.Must(agefile.Seal([]byte("# didwba file store 2\n"), passphrase, 2))
	testenv.Check(os.WriteFile(f.masterPath(), newer, 0o600))
	if err := f.Unlock(passphrase); err == nil || !strings.Contains(err.Error(), "this version of didwba") {
		t.Errorf("got %v", err)
	}
	if !bytes.Equal(testenv.Must(os.ReadFile(f.masterPath())), newer) {
		t.Error("the file changed")
	}
}

func TestPassphraseFile(t *testing.T) {
	dir, key := t.TempDir(), newKey()
	testenv.Check(unlocked(dir).Put(t.Context(), "a", key))
	for text, want := range map[string]error{
		passphrase:                        nil,
		passphrase + "\n":                 nil,
		"\ufeff" + passphrase + "\r\n":    nil,
		"\r\n \t" + passphrase + " \r\n ": nil,
		passphrase + "s":                  ErrWrongPassphrase,
		passphrase + "\n" + passphrase:    ErrNeedPassphrase,
		"\ufeff\r\n":                      ErrNeedPassphrase,
	} {
		path := filepath.Join(t.TempDir(), "passphrase")
		f := NewFile(FileConfig{Dir: dir, PassphraseFile: path})
		wantOnly(t, errOf(f.Get(t.Context(), "a")), ErrNeedPassphrase) // not there yet
		testenv.Check(os.WriteFile(path, []byte(text), 0o600))
		if want == nil {
			wantKey(t, f, "a", key)
			continue
		}
		_, err := f.Get(t.Context(), "a")
		wantOnly(t, err, want)
		if got := fmt.Sprint(err); !strings.Contains(got, path) || strings.Contains(got, passphrase) {
			t.Errorf("%q: %s must name the file and not quote it", text, got)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	const secret = "AGE-SECRET-KEY-1QQQ"
	damages := map[string]func([]byte) []byte{
		"empty":             func([]byte) []byte { return nil },
		"cut in the header": func(b []byte) []byte { return b[:40] },
		"cut at the end":    func(b []byte) []byte { return b[:len(b)-1] },
		"flipped bit":       func(b []byte) []byte { b[len(b)-1] ^= 1; return b },
		"CRLF":              func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"plain text":        func([]byte) []byte { return []byte(secret + "\n") },
		"text in a header":  func([]byte) []byte { return []byte("age-encryption.org/v1\n" + secret + "\n") },
	}
	for _, file := range []string{masterName, "a" + keySuffix} {
		for name, damage := range damages {
			dir := t.TempDir()
			testenv.Check(unlocked(dir).Put(t.Context(), "a", newKey()))
			path := filepath.Join(dir, file)
			damaged := damage(testenv.Must(os.ReadFile(path)))
			testenv.Check(os.WriteFile(path, damaged, 0o600))

			f := NewFile(FileConfig{Dir: dir})
			err := f.Unlock(passphrase)
			if err == nil {
				_, err = f.Get(t.Context(), "a")
			}
			if got := fmt.Sprint(err); !strings.Contains(got, path+" is damaged") || strings.Contains(got, secret) {
				t.Errorf("%s, %s: got %s", file, name, got)
			}
			if !bytes.Equal(testenv.Must(os.ReadFile(path)), damaged) {
				t.Errorf("%s, %s: the file was replaced", file, name)
			}
		}
	}
}

func TestLostMasterIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(unlocked(dir).Put(t.Context(), "a", newKey()))
	testenv.Check(os.Remove(filepath.Join(dir, masterName)))
	f := NewFile(FileConfig{Dir: dir})
	wantOnly(t, f.Unlock(passphrase), ErrMissing)
	wantOnly(t, f.Put(t.Context(), "b", newKey()), ErrMissing)
	if files := testenv.Must(os.ReadDir(dir)); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}
