package datafile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func spent(nonce string, date time.Time) verifier.SpentNonce {
	alice := testenv.Must(did.Parse("did:wba:example.com:alice"))
	return verifier.SpentNonce{Caller: alice, Nonce: nonce, Date: time.UnixMilli(date.UnixMilli())}
}

// record outlasts a busy disk, which Record does not.
func record(f *File, nonce verifier.SpentNonce) error {
	outcome := make(chan error, 1)
	add := func(tx *bbolt.Tx) error { return addNonce(tx, nonce) }
	testenv.Check(f.enqueue(queuedChange{apply: add, outcome: outcome}))

	return <-outcome
}

// openCopy returns the result of opening a folder whose file has this content.
func openCopy(t *testing.T, content []byte) (*File, error) {
	dir := t.TempDir()
	testenv.Check(os.WriteFile(filepath.Join(dir, fileName), content, 0o600))

	return Open(t.Context(), dir)
}

func TestVersion1Opens(t *testing.T) {
	f := testenv.Must(openCopy(t, testenv.Must(os.ReadFile("testdata/version1.db"))))
	date := time.Date(2100, 1, 2, 3, 4, 5, 6e6, time.UTC)
	want := []verifier.SpentNonce{spent("first", date), spent("with a space", date.Add(time.Second))}

	if got := testenv.Must(f.DatedFrom(t.Context(), date)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := testenv.Must(f.DatedFrom(t.Context(), date.Add(time.Millisecond))); !slices.Equal(got, want[1:]) {
		t.Errorf("got %v, want %v", got, want[1:])
	}
}

func TestGatewaysShareOneFile(t *testing.T) {
	dir, date := filepath.Join(t.TempDir(), "new", "folder"), time.Now().Add(time.Hour)

	var gateways sync.WaitGroup
	var recorded atomic.Int64
	for range 3 {
		gateways.Go(func() {
			f := testenv.Must(Open(t.Context(), dir))
			for i := range 20 {
				gateways.Go(func() {
					if err := record(f, spent(strconv.Itoa(i), date)); err == nil {
						recorded.Add(1)
					} else if !errors.Is(err, verifier.ErrReplay) {
						t.Error(err)
					}
				})
			}
		})
	}
	gateways.Wait()

	kept := testenv.Must(testenv.Must(Open(t.Context(), dir)).DatedFrom(t.Context(), time.Now()))
	if files := testenv.Must(os.ReadDir(dir)); recorded.Load() != 20 || len(kept) != 20 || len(files) != 1 {
		t.Errorf("%d nonces were new and %d are kept, in %v", recorded.Load(), len(kept), files)
	}
}

func TestExpiredNoncesMakeRoom(t *testing.T) {
	f, now := testenv.Must(Open(t.Context(), t.TempDir())), time.Now()
	live := spent("live 1", now.Add(time.Hour))
	testenv.Check(record(f, spent("oldest", now.Add(-2*nonceRetention))))
	testenv.Check(f.update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte(nonceBucket)).SetSequence(maxNonceBytes)
	}))

	testenv.Check(record(f, live))
	if err := record(f, spent("live 2", live.Date)); !errors.Is(err, errNoncesFull) {
		t.Errorf("past the limit: %v", err)
	}
	if got := testenv.Must(f.DatedFrom(t.Context(), time.Time{})); !slices.Equal(got, []verifier.SpentNonce{live}) {
		t.Errorf("kept %v", got)
	}
}

func TestDamagedOrNewerFileIsRefusedAndLeftAlone(t *testing.T) {
	good := testenv.Must(os.ReadFile("testdata/version1.db"))

	for advice, contents := range map[string][][]byte{
		"newer didwba": {bytes.ReplaceAll(good, []byte("version1"), []byte("version2"))},
		"move it away": {
			[]byte(strings.Repeat("text", 9000)),
			good[:100],
			good[:9000],
			slices.Concat(good[:8192], make([]byte, len(good)-8192)),
		},
	} {
		for _, content := range contents {
			dir := t.TempDir()
			path := filepath.Join(dir, fileName)
			testenv.Check(os.WriteFile(path, content, 0o600))

			_, err := Open(t.Context(), dir)
			if err == nil || errors.Is(err, ErrNoPlace) || !strings.Contains(err.Error(), advice) {
				t.Errorf("%d bytes: got %v, want %q", len(content), err, advice)
			}
			if !bytes.Equal(testenv.Must(os.ReadFile(path)), content) {
				t.Errorf("%d bytes: the file was changed", len(content))
			}
		}
	}
}
