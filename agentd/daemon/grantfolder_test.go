package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func symlink(t *testing.T, target, name string) {
	if err := os.Symlink(target, name); err != nil {
		t.Skip("this account cannot make links:", err)
	}
}

func TestGrantsFolderExposesNothingOfTheOwners(t *testing.T) {
	base := testenv.ShortDir(t)
	at := func(path string) string { return filepath.Join(base, path) }
	for _, folder := range []string{"data/home/keys", "links", "run/owner"} {
		testenv.Check(os.MkdirAll(at(folder), 0o700))
	}
	symlink(t, at("data/home"), at("links/home"))
	symlink(t, at("data/home/keys"), at("to-keys"))
	symlink(t, at("data"), at("to-data"))

	r := newRig(t)
	r.config.Home = at("links/home")
	r.config.Socket = at("run/owner/o.sock")
	r.Client = r.as("")
	r.start().create("example.com/alice")

	for socket, want := range map[string]string{
		"links/home/g":         "part of didwba's home",
		"data/home/g":          "part of didwba's home",
		"data/home/new/deep/g": "part of didwba's home",
		"to-keys/new/g":        "part of didwba's home",
		"run/owner/g":          "holds the owner's socket",
	} {
		_, err := r.Grant(t.Context(), agentd.Terms{Socket: at(socket), Allow: []string{origin}})
		wantCode(t, err, agentd.CodeBadRequest, want)
	}
	if _, err := os.Stat(at("data/home/new")); err == nil {
		t.Error("a refused grant made a folder")
	}

	for _, socket := range []string{"data/home2/g", "to-data/agent/g", "run/owner/agent/g", "g"} {
		_, guest := r.grant(agentd.Terms{Socket: at(socket)})
		wantIs(t, errOf(guest.Sign(t.Context(), get)), nil)
	}
}

func TestOwnersSocketIsNeverWhereAnAgentLooks(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	g, guest := r.grant(agentd.Terms{})
	revoked, _ := r.grant(agentd.Terms{})
	testenv.Check(r.Revoke(ctx, revoked.ID))
	testenv.Check(r.Stop(ctx))

	folder := filepath.Dir(g.Socket)
	link := filepath.Join(testenv.ShortDir(t), "link")
	symlink(t, folder, link)

	wantRefused := func(config Config, socket string) {
		t.Helper()

		config.Socket = socket
		if _, err := Start(ctx, config); !strings.Contains(fmt.Sprint(err), "unset DIDWBA_SOCK") {
			t.Fatalf("%s: got %v", socket, err)
		}
	}
	wantRefused(r.config, revoked.Socket)
	wantRefused(newRig(t).config, g.Socket)

	// A reboot can clear the folder.
	testenv.Check(os.Remove(filepath.Join(folder, grantMarker)))
	for _, socket := range []string{g.Socket, folder + "/other.sock", link + "/g.sock"} {
		wantRefused(r.config, socket)
	}
	testenv.Check(os.Remove(folder))
	wantRefused(r.config, g.Socket)

	r.start()
	wantIs(t, errOf(guest.Sign(ctx, get)), nil)
}

func TestErrorsThroughAGrantNameNoFile(t *testing.T) {
	eachKey := func(r *rig, change func(path string)) {
		for _, path := range testenv.Must(filepath.Glob(r.path("keys/*.key.age"))) {
			change(path)
		}
	}
	remove := func(path string) { testenv.Check(os.Remove(path)) }
	spoil := func(path string) { write(path, "x") }

	for name, damage := range map[string]func(*rig){
		"key gone":         func(r *rig) { eachKey(r, remove) },
		"key damaged":      func(r *rig) { eachKey(r, spoil) },
		"master gone":      func(r *rig) { remove(r.path("keys/master.age")) },
		"master damaged":   func(r *rig) { spoil(r.path("keys/master.age")) },
		"passphrase gone":  func(r *rig) { remove(r.config.File.PassphraseFile) },
		"passphrase wrong": func(r *rig) { spoil(r.config.File.PassphraseFile) },
		"audit log blocked": func(r *rig) {
			testenv.Check(os.RemoveAll(r.path("audit")))
			spoil(r.path("audit"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).start()
			r.create("example.com/alice")
			_, guest := r.grant(agentd.Terms{})
			r.restart()
			damage(r)

			const separator = string(filepath.Separator)
			if _, err := guest.Sign(t.Context(), get); err == nil || strings.Contains(err.Error(), separator) {
				t.Errorf("the guest got %v", err)
			}
			if _, err := r.Sign(t.Context(), get); !strings.Contains(fmt.Sprint(err), separator) {
				t.Errorf("the owner got %v", err)
			}
		})
	}
}
