package main

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

// TestMain puts this binary on the PATH as didwba, so that each command, and
// the daemon that it starts, is a process of its own.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"didwba": main}) }

// TestScripts runs the transcripts in testdata. Each has the settings of
// [newUser] and [startServers], and these commands beside testscript's own:
//
//	exits N COMMAND...     run a program, which must end with status N
//	capture NAME [REGEXP]  set $NAME to the last stdout, or to a group in it
//	nowhere REGEXP DIR     no file below DIR matches
//	keyring                give the script a private, real keyring
//	sdkfolder PLACE DIR    write a new identity as did.json and PEM keys
//	needs PROGRAM          skip the script without this outside program
//	certificate NAME       write a new one for localhost as NAME.pem and NAME.key
//	start NAME ARGS...     run didwba as a server, with a free port for <port>, until
//	                       it listens; set $NAME to localhost:PORT, and log to NAME.log
//	signal NAME SIGNAL     send that server HUP, TERM or KILL
//	ends NAME              wait for that server to exit with status 0
//	await REGEXP FILE      wait until the file matches
//	a2apeer NAME           set $NAME to the origin of the A2A server in testvectors/peers
//	a2aclient SDK ARGS...  run the A2A client in testvectors/peers
//	cardkey N              set $CARD_KEY to the Nth key of the did.json on stdout
//	crash                  kill the home's daemon
//	shop                   set $SHOP to the URL of a new Agent Native Web shop
//	django                 set $DJANGO to the URL of a new Django admin site
//	guest                  set $GUEST to a program that runs didwba as the uid in its first argument
//	redis [ARGS...]        set $REDIS to the URL of a new Redis server
//	freeport NAME...       set each $NAME to a free port
//	example, saveexample   use an example of the manual; see [scriptExample]
//	replace FILE OLD NEW   edit a file
//	gobuild DIR            build the folder, as another module, into DIR/program
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			env.Values[testKey{}] = t
			env.Values[backgroundKey{}] = background{env, map[string]*process{}}
			env.Vars = append(env.Vars, newUser(t).env...)
			env.Vars = append(env.Vars, startServers(t, env.WorkDir)...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":       scriptCommand(2, exits),
			"capture":     scriptCommand(1, capture),
			"nowhere":     scriptCommand(2, nowhere),
			"keyring":     scriptCommand(0, useKeyring),
			"sdkfolder":   scriptCommand(2, sdkFolder),
			"certificate": scriptCommand(1, certificate),
			"start":       scriptCommand(2, scriptStart),
			"signal":      scriptCommand(2, scriptSignal),
			"ends":        scriptCommand(1, func(ts *testscript.TestScript, args []string) { ts.Check(serverOf(ts, args[0]).wait()) }),
			"a2apeer":     scriptCommand(1, a2aPeer),
			"a2aclient":   a2aClient,
			"cardkey":     scriptCommand(1, cardKey),
			"crash":       scriptCommand(0, crash),
			"shop":        scriptCommand(0, scriptShop),
			"django":      scriptCommand(0, scriptDjango),
			"guest":       scriptCommand(0, guest),
			"redis":       scriptCommand(0, scriptRedis),
			"freeport":    scriptCommand(1, scriptFreePort),
			"example":     scriptCommand(2, scriptExample),
			"saveexample": scriptCommand(4, scriptSaveExample),
			"replace":     scriptCommand(3, scriptReplace),
			"gobuild":     scriptCommand(1, scriptGoBuild),
			"await":       scriptCommand(2, scriptAwait),
			"needs":       scriptCommand(1, func(ts *testscript.TestScript, args []string) { testenv.Program(testOf(ts), args[0]) }),
		},
	})
}

type testKey struct{}

func testOf(ts *testscript.TestScript) testing.TB { return ts.Value(testKey{}).(testing.TB) }

func scriptCommand(minArgs int, do func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("want no ! and at least %d arguments", minArgs)
		}
		do(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	if got := strconv.Itoa(exitStatus(ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	testenv.Check(err)
	return 0
}

func capture(ts *testscript.TestScript, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(value)
		if match == nil {
			ts.Fatalf("no match for %#q in stdout", args[1])
		}
		value = match[len(match)-1]
	}
	ts.Setenv(args[0], value)
}

func nowhere(ts *testscript.TestScript, args []string) {
	if path := findIn(ts.MkAbs(args[1]), regexp.MustCompile(args[0])); path != "" {
		ts.Fatalf("%s matches %#q", path, args[0])
	}
}

// findIn returns a file below dir that matches, or "".
func findIn(dir string, pattern *regexp.Regexp) (found string) {
	testenv.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && pattern.Match(testenv.Must(os.ReadFile(path))) {
			found = path
		}
		return err
	}))
	return found
}

func sdkFolder(ts *testscript.TestScript, args []string) {
	identity, dir := testenv.Must(did.Create(did.Template{Location: args[0]})), ts.MkAbs(args[1])
	ts.Check(os.MkdirAll(dir, 0o700))
	ts.Check(os.WriteFile(filepath.Join(dir, "did.json"), identity.Document.JSON(), 0o600))
	for i, key := range []*did.PrivateKey{identity.Binding.Key, identity.Request.Key} {
		der := testenv.Must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(key.Secret())))
		ts.Check(os.WriteFile(filepath.Join(dir, strconv.Itoa(i)+".pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	}
}

func certificate(ts *testscript.TestScript, args []string) {
	cert, name := testenv.Must(loopback.NewCertificate()), ts.MkAbs(args[0])
	der := testenv.Must(x509.MarshalPKCS8PrivateKey(cert.TLS.PrivateKey))
	ts.Check(os.WriteFile(name+".pem", cert.PEM(), 0o600))
	ts.Check(os.WriteFile(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
}

func useKeyring(ts *testscript.TestScript, _ []string) {
	for _, setting := range testenv.Keyring(testOf(ts)).Env() {
		name, value, _ := strings.Cut(setting, "=")
		ts.Setenv(name, value)
	}
	ts.Setenv("DIDWBA_STORE", "")
	ts.Setenv("DIDWBA_PASSPHRASE_FILE", "")
}
