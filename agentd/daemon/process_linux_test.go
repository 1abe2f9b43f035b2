package daemon

import (
	"bufio"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// spawn starts [runChild] on r's home, and returns once it listens.
func (r *rig) spawn(as *syscall.Credential) (pid int, kill func()) {
	cmd := exec.Command(testenv.Must(os.Executable()), childFlag, r.config.Home, r.config.File.PassphraseFile)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Credential: as}
	testenv.Must(cmd.StdinPipe())
	out := testenv.Must(cmd.StdoutPipe())
	testenv.Check(cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill() // it may be gone
		_ = cmd.Wait()
	}
	r.t.Cleanup(kill)
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		r.t.Fatal("the daemon did not start")
	}
	r.Client = r.as("")
	return cmd.Process.Pid, kill
}

// folderFor writes a new identity as another tool would.
func folderFor(dir, location string) string {
	made := testenv.Must(did.Create(did.Template{Location: location}))
	write(filepath.Join(dir, "did.json"), string(made.Document.JSON()))
	for name, c := range map[string]did.Credential{"a.pem": made.Request, "b.pem": made.Binding} {
		der := testenv.Must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(c.Key.Secret())))
		write(filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	}
	return dir
}

// facts are the identities by name, and the grants as "name socket". It tries each grant.
func (r *rig) facts() (facts []string) {
	for _, identity := range testenv.Must(r.List(r.t.Context())) {
		facts = append(facts, identity.Name)
	}
	for _, g := range testenv.Must(r.Grants(r.t.Context())) {
		facts = append(facts, g.Identity+" "+g.Socket)
		wantIs(r.t, errOf(r.through(g.Socket, "").Sign(r.t.Context(), get)), nil)
	}
	return facts
}

// prepare returns an operation that can succeed, and the facts before and after it.
// pair is a backup of r1 and r2.
func (r *rig) prepare(kind, name, scratch string, pair agentd.RestoreRequest) (run func() error, before, after []string) {
	ctx := r.t.Context()
	list := testenv.Must(r.List(ctx))
	for i, identity := range list { // which keeps the home small, and gives a restore work to do
		if i < len(list)-3 || kind == "restore" && identity.Name[0] == 'r' {
			testenv.Must(r.Remove(ctx, identity.DID))
		}
	}
	if len(list) == 0 {
		list = append(list, r.create("example.com/first-"+name))
	}
	last, before := list[len(list)-1], r.facts()
	after = slices.Clone(before)
	switch kind {
	case "new":
		return func() error { return errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/" + name})) }, before, append(after, name)
	case "import":
		request := agentd.ImportRequest{Dir: folderFor(scratch, "example.com/"+name)}
		return func() error { return errOf(r.Import(ctx, request)) }, before, append(after, name)
	case "restore":
		return func() error { return errOf(r.Restore(ctx, pair)) }, before, append(after, "r1", "r2")
	case "grant":
		terms := agentd.Terms{Identity: last.Name, Socket: filepath.Join(scratch, name), Allow: []string{origin}}
		return func() error { return errOf(r.Grant(ctx, terms)) }, before, append(after, last.Name+" "+terms.Socket)
	}
	after = slices.DeleteFunc(after, func(fact string) bool { return strings.Fields(fact)[0] == last.Name })
	return func() error { return errOf(r.Remove(ctx, last.DID)) }, before, after
}

func backupOfPair(t *testing.T) agentd.RestoreRequest {
	source := newRig(t).start()
	source.create("example.com/r1")
	source.create("example.com/r2")
	return source.backup()
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// wantWholeKeys checks the home of a daemon that is dead: each identity has
// its keys, and the state knows of every key that is stored.
func (r *rig) wantWholeKeys() {
	s, config := testenv.Must(openState(r.path("state.json"))).get(), r.config.File
	config.Dir = r.path("keys")
	keys := newKeychain(config, 0)
	for _, record := range s.Identities {
		for _, key := range record.Keys {
			wantIs(r.t, errOf(keys.load(r.t.Context(), &record, key)), nil)
		}
	}
	for _, path := range testenv.Must(filepath.Glob(r.path("keys/*.key.age"))) {
		if entry := (storeEntry{agentd.StoreFile, strings.TrimSuffix(filepath.Base(path), ".key.age")}); !slices.Contains(append(s.heldEntries(), s.Loose...), entry) {
			r.t.Errorf("nothing knows of %s", path)
		}
	}
}

func TestKillsLoseNothing(t *testing.T) {
	r, pair, scratch := newRig(t), backupOfPair(t), testenv.ShortDir(t)
	random, kinds := rand.New(rand.NewPCG(1, 1)), []string{"new", "import", "grant", "restore", "remove"}
	windows, outcomes := slices.Repeat([]float64{float64(5 * time.Millisecond)}, len(kinds)), map[string]int{}
	_, kill := r.spawn(nil)
	for round := range 200 {
		kind, window := kinds[round%len(kinds)], &windows[round%len(kinds)]
		run, before, after := r.prepare(kind, fmt.Sprint("n", round), scratch, pair)
		answer := make(chan error)
		go func() { answer <- run() }()
		time.Sleep(time.Duration(random.Float64() * *window))
		kill()
		err := <-answer
		r.wantWholeKeys()
		_, kill = r.spawn(nil)

		// The window follows this machine's speed, so that kills fall all over the operation.
		switch got := r.facts(); {
		case agentd.CodeOf(err) != "" || !sameSet(got, after) && (err == nil || !sameSet(got, before)):
			t.Fatalf("kill %d, in %s (%v): got %q, from %q to %q", round, kind, err, got, before, after)
		case err == nil:
			outcomes["acknowledged"]++
			*window *= 0.6
		case sameSet(got, after):
			outcomes["done unanswered"]++
		default:
			outcomes["not done"]++
			*window *= 1.3
		}
	}
	t.Log(outcomes)
	if outcomes["acknowledged"] == 0 || outcomes["not done"] == 0 {
		t.Error("the kills did not fall on both sides of the answer")
	}
	for _, identity := range testenv.Must(r.List(t.Context())) {
		wantSigns(t, r.as(identity.Name), testenv.Must(r.as(identity.Name).Identity(t.Context())).Document)
		testenv.Must(r.Remove(t.Context(), identity.DID))
	}
	eventually(t, "the sweep", func() bool { return !strings.Contains(read(r.path("state.json")), "loose") })
	kill() // a second sweep could be writing the state
	r.spawn(nil)
	if left := slices.Sorted(maps.Keys(r.holdings())); !slices.Equal(left, []string{"agentd.lock", "keys/master.age", "latches-v1/locked.ready", "state.json"}) {
		t.Errorf("left behind: %v", left)
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	r, ctx, pair := newRig(t), t.Context(), backupOfPair(t)
	pid, kill := r.spawn(nil)
	alice := r.create("example.com/alice")
	g, guest := r.grant(agentd.Terms{})
	facts := []string{"alice"} // with no grant, since it is revoked below
	stored := len(read(r.path("state.json")))
	limitFiles := func(size int) {
		testenv.Check(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(size), Max: unix.RLIM_INFINITY}, nil))
	}
	// With a little room, keys are stored and only the last write fails.
	for _, size := range []int{stored + 600, 0} {
		limitFiles(size)
		wantCode(t, errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/bob"})), agentd.CodeInternal, "too large")
		wantCode(t, errOf(r.Import(ctx, agentd.ImportRequest{Dir: folderFor(t.TempDir(), "example.com/bob")})), agentd.CodeInternal, "too large")
		wantCode(t, errOf(r.Restore(ctx, pair)), agentd.CodeInternal, "too large")
	}
	limitFiles(10) // the next line of each share is torn
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeInternal, "audit log cannot be written")
	wantCode(t, errOf(guest.Sign(ctx, get)), agentd.CodeInternal, "audit log cannot be written")
	limitFiles(0)
	wantCode(t, errOf(r.Backup(ctx, agentd.BackupRequest{Passphrase: "x"})), agentd.CodeInternal, "audit log cannot be written")
	wantCode(t, errOf(r.Grant(ctx, agentd.Terms{Socket: g.Socket + "2", Allow: g.Allow})), agentd.CodeInternal, "too large")
	wantCode(t, errOf(r.Remove(ctx, alice.DID)), agentd.CodeInternal, "too large")
	wantIs(t, r.Revoke(ctx, g.ID), nil)
	wantIs(t, errOf(guest.Sign(ctx, get)), agentd.ErrNotRunning)

	limitFiles(1 << 30)
	before := len(r.events(agentd.LogQuery{}))
	wantSigns(t, r, alice.Document)
	if len(r.events(agentd.LogQuery{})) != before+2 {
		t.Error("the log did not go on")
	}
	kill()
	r.wantWholeKeys()
	r.spawn(nil)
	if !sameSet(r.facts(), facts) {
		t.Errorf("got %q, want %q", r.facts(), facts)
	}
}

func TestHarden(t *testing.T) {
	var as *syscall.Credential
	if os.Getegid() == 0 {
		as = &syscall.Credential{Gid: nobody}
	}
	pid, _ := newRig(t).spawn(as)
	// The files of a process that is not dumpable pass to root. Its folder does not.
	group := func(name string) uint32 {
		return testenv.Must(os.Stat(fmt.Sprint("/proc/", pid, name))).Sys().(*syscall.Stat_t).Gid
	}
	if group("/mem") == group("/") {
		t.Error("the daemon is dumpable")
	}
	if limits := read(fmt.Sprint("/proc/", pid, "/limits")); !regexp.MustCompile(`core file size +0 +0 `).MatchString(limits) {
		t.Error(limits)
	}
}
