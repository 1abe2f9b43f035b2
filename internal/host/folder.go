package host

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/atomicfile"
)

// A folder is the data folder. Only the server that holds its lock writes
// accounts and the manifest. Invites are a file each, and so need no lock.
type folder string

// A header starts every file.
type header struct {
	Format int `json:"version"`
}

// current is the header of manifests and accounts.
var current = header{Format: 1}

// inviteFormat is 2 for an invite that admits only its own spelling.
const inviteFormat = 2

// A manifest tells the operator's commands what the server last served.
type manifest struct {
	header
	Hosts []string `json:"hosts"`
}

func (m manifest) firstHost() string {
	if len(m.Hosts) == 0 {
		return ""
	}
	return m.Hosts[0]
}

func (f folder) manifestFile() string { return filepath.Join(string(f), "host.json") }
func (f folder) accountsDir() string  { return filepath.Join(string(f), "paths") }
func (f folder) invitesDir() string   { return filepath.Join(string(f), "invites") }

// No text of an uploader's becomes a file name.
func (f folder) accountFile(p place) string {
	return filepath.Join(f.accountsDir(), digest(p.String())+".json")
}

func (f folder) inviteFile(hash string) string { return filepath.Join(f.invitesDir(), hash+".json") }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// manifest is empty until a server has run.
func (f folder) manifest() (m manifest, err error) {
	if err = readFile(f.manifestFile(), &m); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return m, err
}

// prepare makes the folder ready for writing, unless it is of a newer format.
func (f folder) prepare() (manifest, error) {
	m, err := f.manifest()
	if err != nil {
		return m, err
	}
	for _, dir := range []string{f.accountsDir(), f.invitesDir()} {
		if err := atomicfile.MakeFolder(dir, 0o700); err != nil {
			return m, fmt.Errorf("making the data folder: %w", err)
		}
	}
	return m, nil
}

// accounts fails on a damaged file: to skip it would free its path and handles.
func (f folder) accounts() (accounts []*account, err error) {
	files, err := filesIn(f.accountsDir(), ".json")
	for _, file := range files {
		a := new(account)
		if err := readFile(file, a); err != nil {
			return nil, err
		}
		if len(a.Chain) == 0 || slices.ContainsFunc(a.entries(), func(e entry) bool { return e.Document.Document == nil }) {
			return nil, damaged(file, errors.New("a document is missing"))
		}
		if want := f.accountFile(a.place()); file != want {
			return nil, fmt.Errorf("%s holds %s, whose file is %s; move it out of the folder", file, a.place(), filepath.Base(want))
		}
		accounts = append(accounts, a)
	}
	return accounts, err
}

// invites returns those on file by hash, expired or spent as they may be.
func (f folder) invites() (map[string]invite, error) {
	invites := map[string]invite{}
	files, err := filesIn(f.invitesDir(), ".json")
	for _, file := range files {
		var i invite
		if err := readFile(file, &i); err == nil {
			invites[strings.TrimSuffix(filepath.Base(file), ".json")] = i
		} else if !errors.Is(err, fs.ErrNotExist) { // spent just now
			return nil, err
		}
	}
	return invites, err
}

func (f folder) removeInvite(hash string) error {
	if err := os.Remove(f.inviteFile(hash)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// sweep removes the half-written accounts that a crash left.
func (f folder) sweep() error {
	files, err := filesIn(f.accountsDir(), ".tmp")
	for _, file := range files {
		err = errors.Join(err, os.Remove(file))
	}
	return err
}

func filesIn(dir, suffix string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), suffix) {
			files = append(files, filepath.Join(dir, e.Name()))
		}
	}
	return files, err
}

// readFile reads a manifest, an account or an invite into value.
func readFile(file string, value any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}

	newest := current.Format
	if _, isInvite := value.(*invite); isInvite {
		newest = inviteFormat
	}

	var h header
	switch err := json.Unmarshal(data, &h); {
	case err != nil:
		return damaged(file, err)
	case h.Format > newest:
		return fmt.Errorf("%s has format version %d, and this didwba reads up to %d; upgrade didwba",
			file, h.Format, newest)
	case h.Format < 1:
		return damaged(file, errors.New("it has no version"))
	}

	if err := json.Unmarshal(data, value); err != nil {
		return damaged(file, err)
	}

	return nil
}

func damaged(file string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); restore it from a backup", file, cause)
}

func writeFile(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(file, append(data, '\n'), 0o600)
}
