package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func open(t *testing.T, dir string) *Log {
	l := testenv.Must(Open(dir))
	t.Cleanup(func() { l.Close() })
	return l
}

var unnamed = Share{FileSize: 1 << 20}

func (l *Log) add(pid int) { l.addTo(unnamed, pid) }

func (l *Log) addTo(share Share, pid int) {
	testenv.Check(l.Append(share, agentd.Event{Action: "sign", PID: pid}, false))
}

func (l *Log) firstFile() string { return filePath(l.dir, "", 1) }

func (r *Reader) events() (events []agentd.Event) {
	testenv.Check(r.Read(func(e agentd.Event) { events = append(events, e) }))
	return events
}

func wantPIDs(t *testing.T, r *Reader, want ...int) {
	t.Helper()
	var got []int
	for _, e := range r.events() {
		got = append(got, e.PID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSizeIsBoundedAndAFollowerMissesNothing(t *testing.T) {
	const fileSize, longestLine = 1000, 100
	dir := t.TempDir()
	l := open(t, dir)
	follower := l.NewReader()
	for pid := 0; pid < 500; pid += 2 {
		l.addTo(Share{FileSize: fileSize}, pid)
		l.addTo(Share{FileSize: fileSize}, pid+1)
		wantPIDs(t, follower, pid, pid+1)
	}
	var total int64
	for _, file := range testenv.Must(os.ReadDir(dir)) {
		total += testenv.Must(os.Stat(filepath.Join(dir, file.Name()))).Size()
	}
	kept := open(t, dir).NewReader().events()
	if total > filesPerShare*(fileSize+longestLine) || total < (filesPerShare-1)*fileSize || kept[0].PID != 500-len(kept) {
		t.Errorf("%d bytes hold %d events, from %d on", total, len(kept), kept[0].PID)
	}
}

func TestTornLineLosesNothingElse(t *testing.T) {
	l := open(t, t.TempDir())
	l.add(1)
	l.add(2)
	testenv.Check(l.Close())
	if err := l.Append(unnamed, agentd.Event{}, true); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a closed log gave %v", err)
	}
	whole := testenv.Must(os.ReadFile(l.firstFile()))
	for end := len(whole) / 2; end < len(whole)-1; end += 7 {
		testenv.Check(os.WriteFile(l.firstFile(), whole[:end], 0o600))
		again := open(t, l.dir)
		follower := again.NewReader()
		wantPIDs(t, follower, 1)
		again.add(3)
		wantPIDs(t, follower, 3)
		wantPIDs(t, again.NewReader(), 1, 3)
	}
}

func TestLogGoesOnAfterItIsCleared(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows deletes no open file")
	}
	l := open(t, t.TempDir())
	follower := l.NewReader()
	l.add(1)
	wantPIDs(t, follower, 1)
	testenv.Check(os.Truncate(l.firstFile(), 0))
	l.add(2)
	wantPIDs(t, follower, 2)
	testenv.Check(os.RemoveAll(l.dir))
	wantPIDs(t, follower)
	l.add(3)
	wantPIDs(t, follower, 3)
}

func TestClientTextStaysText(t *testing.T) {
	l := open(t, t.TempDir())
	text := "é\x1b[2J\u009b2J\u202e\x7f\xff\"}\r\n{\"v\":1,\"action\":\"forged\"}\n" + strings.Repeat("é", 1<<16)
	event := agentd.Event{Identity: text, Method: text, Origin: text, Path: text, Detail: text}
	testenv.Check(l.Append(unnamed, event, true))
	stored := strings.TrimSuffix(string(testenv.Must(os.ReadFile(l.firstFile()))), "\n")
	if len(stored) > 6*maxText || strings.ContainsFunc(stored, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("stored as %.200q", stored)
	}
	got := l.NewReader().events()
	if len(got) != 1 || !strings.HasPrefix(got[0].Path, "é%1B[2J%C2%9B2J%E2%80%AE%7F") || !strings.HasSuffix(got[0].Path, "é...") {
		t.Errorf("got %+v", got)
	}
}

// The fixture is what users' logs hold. Add others, and never change it.
func TestVersion1Log(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(os.CopyFS(dir, os.DirFS("testdata/v1")))
	l := open(t, dir)
	testenv.Check(l.Append(unnamed, agentd.Event{Time: time.Now(), PID: 9}, false))
	wantPIDs(t, l.NewReader(), 1, 2, 3, 9) // not the line of a later version, nor the torn one
	want := agentd.Event{
		Time: time.Date(2026, 12, 25, 20, 0, 2, 5e8, time.UTC), Action: "sign", Error: agentd.CodeForbidden, Identity: "alice", Grant: "0a1b2c3d",
		UID: 1001, PID: 3, Method: "POST", Origin: "https://api.example.com", Path: "/v2", Legacy: true, Detail: "the URL is outside this grant",
	}
	if got := l.NewReader().events()[2]; got != want {
		t.Errorf("got %+v", got)
	}
}
