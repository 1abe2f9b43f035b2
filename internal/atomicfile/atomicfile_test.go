package atomicfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/testenv"
)

func TestWriteReplacesContentAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for text, mode := range map[string]os.FileMode{"a long text": 0o644, "short": 0o600, "": 0o640} {
		testenv.Check(atomicfile.Write(path, []byte(text), mode))
		if got := string(testenv.Must(os.ReadFile(path))); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
		if got := testenv.Must(os.Stat(path)).Mode(); got != mode && runtime.GOOS != "windows" {
			t.Errorf("got %v, want %v", got, mode)
		}
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	for _, name := range []string{"folder", "absent/file"} {
		if err := atomicfile.Write(filepath.Join(dir, name), []byte("x"), 0o600); err == nil || errors.Is(err, atomicfile.ErrUnsynced) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if files := testenv.Must(os.ReadDir(dir)); len(files) != 1 || !files[0].IsDir() {
		t.Errorf("the folder holds %v", files)
	}
}

func TestReadersNeverSeeAPart(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot replace an open file")
	}
	const size = 64 << 10
	path := filepath.Join(t.TempDir(), "file")
	var group sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		group.Go(func() {
			for range 10 {
				testenv.Check(atomicfile.Write(path, []byte(strings.Repeat(letter, size)), 0o600))
				if got := string(testenv.Must(os.ReadFile(path))); len(got) != size || strings.Trim(got, got[:1]) != "" {
					t.Errorf("read %d bytes of a part or a mixture", len(got))
				}
			}
		})
	}
	group.Wait()
}
