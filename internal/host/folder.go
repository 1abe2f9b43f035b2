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

// The format versions that this program writes. It reads these and all earlier ones.
const (
	// currentFormat is that of the manifest and of accounts.
	currentFormat = 1
	// inviteFormat is that of invites. Version 2 added the invited spelling.
	inviteFormat = 2
)

// A folder is the path of the data folder. Only the server that holds its lock writes accounts
// and the manifest. Each invite is a file of its own, so the operator's commands need no lock.
type folder string

// A fileHeader starts every file.
type fileHeader struct {
	Format int `json:"version"`
}

// A manifest tells the operator's commands what the server last served.
type manifest struct {
	fileHeader
	Hosts []string `json:"hosts"`
}

// firstHost returns the host of an invite that names none, or "" if no server has run yet.
func (m manifest) firstHost() string {
	if len(m.Hosts) == 0 {
		return ""
	}

	return m.Hosts[0]
}

func (f folder) lockFile() string     { return filepath.Join(string(f), "host.lock") }
func (f folder) manifestFile() string { return filepath.Join(string(f), "host.json") }
func (f folder) accountsDir() string  { return filepath.Join(string(f), "paths") }
func (f folder) invitesDir() string   { return filepath.Join(string(f), "invites") }

// accountFile names the file by a hash, so that no text of an uploader's becomes a file name.
func (f folder) accountFile(path stablePath) string {
	return filepath.Join(f.accountsDir(), digest(path.String())+".json")
}

func (f folder) inviteFile(hash string) string {
	return filepath.Join(f.invitesDir(), hash+".json")
}

// digest returns the SHA-256 of text, in hexadecimal.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))

	return hex.EncodeToString(sum[:])
}

// prepare makes the folder ready for writing, unless it is of a newer format. It returns the manifest.
func (f folder) prepare() (manifest, error) {
	hostList, err := f.readManifest()
	if err != nil {
		return manifest{}, err
	}

	for _, dir := range []string{f.accountsDir(), f.invitesDir()} {
		if err := atomicfile.MakeFolder(dir, 0o700); err != nil {
			return manifest{}, fmt.Errorf("making the data folder: %w", err)
		}
	}

	return hostList, nil
}

// readManifest returns an empty manifest until a server has run.
func (f folder) readManifest() (manifest, error) {
	var hostList manifest

	err := readFile(f.manifestFile(), currentFormat, &hostList)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest{}, nil
	}

	return hostList, err
}

// readAccounts fails on a damaged file, because to skip one would free its path and its handles.
func (f folder) readAccounts() ([]*account, error) {
	files, err := filesIn(f.accountsDir(), ".json")
	if err != nil {
		return nil, err
	}

	var accounts []*account

	for _, file := range files {
		stored, err := f.readAccount(file)
		if err != nil {
			return nil, err
		}

		accounts = append(accounts, stored)
	}

	return accounts, nil
}

func (f folder) readAccount(file string) (*account, error) {
	var stored account
	if err := readFile(file, currentFormat, &stored); err != nil {
		return nil, err
	}

	lacksDocument := func(stored entry) bool { return stored.Document.Document == nil }
	if len(stored.Chain) == 0 || slices.ContainsFunc(stored.entries(), lacksDocument) {
		return nil, damaged(file, errors.New("a document is missing"))
	}

	properFile := f.accountFile(stored.path())
	if file != properFile {
		return nil, fmt.Errorf("%s holds %s, whose file is %s; move it out of the folder",
			file, stored.path(), filepath.Base(properFile))
	}

	return &stored, nil
}

// readInvites returns every invite on file by its hash, including any that are expired or spent.
func (f folder) readInvites() (map[string]invite, error) {
	files, err := filesIn(f.invitesDir(), ".json")
	if err != nil {
		return nil, err
	}

	invites := map[string]invite{}

	for _, file := range files {
		hash := strings.TrimSuffix(filepath.Base(file), ".json")

		stored, err := f.readInvite(hash)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it was spent or withdrawn just now
		}
		if err != nil {
			return nil, err
		}

		invites[hash] = stored
	}

	return invites, nil
}

func (f folder) readInvite(hash string) (invite, error) {
	var stored invite
	err := readFile(f.inviteFile(hash), inviteFormat, &stored)

	return stored, err
}

func (f folder) removeInvite(hash string) error {
	err := os.Remove(f.inviteFile(hash))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	return err
}

// removeTemporaryFiles removes the half-written accounts that a crash has left.
func (f folder) removeTemporaryFiles() error {
	files, err := filesIn(f.accountsDir(), ".tmp")
	if err != nil {
		return err
	}

	var failures []error
	for _, file := range files {
		failures = append(failures, os.Remove(file))
	}

	return errors.Join(failures...)
}

// filesIn returns the paths in dir that end with suffix. A missing folder has none.
func filesIn(dir, suffix string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	var files []string

	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}

	return files, nil
}

// readFile reads a manifest, an account or an invite into value, unless its format is later than newestFormat.
func readFile(file string, newestFormat int, value any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}

	var header fileHeader
	if err := json.Unmarshal(data, &header); err != nil {
		return damaged(file, err)
	}

	if header.Format > newestFormat {
		return fmt.Errorf("%s has format version %d, and this didwba reads up to %d; upgrade didwba",
			file, header.Format, newestFormat)
	}

	if header.Format < 1 {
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
