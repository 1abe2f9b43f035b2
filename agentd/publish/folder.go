package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/resolver"
)

// A folder is a web root, with the command that deploys it.
type folder struct{ *Publisher }

// FileIn returns the file below a web root that answers for a public URL.
func FileIn(webroot, address string) (string, error) {
	location, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Localize(strings.TrimPrefix(location.Path, "/"))
	if err != nil {
		return "", fmt.Errorf("%s cannot be a file on this system: %w", location.Path, err)
	}
	return filepath.Join(webroot, relative), nil
}

func (f folder) read(address string) (text []byte, path string, err error) {
	if path, err = FileIn(f.Target.Dir, address); err != nil {
		return nil, "", err
	}
	text, err = textfile.Read(path, did.MaxDocumentSize)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(textfile.Lines(text)) == 0 {
		return nil, path, nil
	}
	return text, path, err
}

func (f folder) write(address string, text []byte) error {
	path, err := FileIn(f.Target.Dir, address)
	if err == nil {
		err = atomicfile.MakeFolder(filepath.Dir(path), 0o755) // for the web server
	}
	if err == nil {
		err = atomicfile.Write(path, text, 0o644)
	}
	if err == nil {
		f.notef("wrote %s", path)
	}
	return err
}

func (f folder) get(_ context.Context, id did.DID) ([]byte, string, error) { return f.read(id.URL()) }

func (f folder) put(_ context.Context, doc *did.Document) error {
	return f.write(doc.ID().URL(), doc.JSON())
}

// withdraw replaces the file, since many deploys would not carry over its removal.
func (f folder) withdraw(ctx context.Context, doc *did.Document) error { return f.put(ctx, doc) }

// successors looks beside id's own folder. A machine that was lost in the middle of a rotation may have left one there.
func (f folder) successors(id did.DID, predecessors []did.DID) (found []*did.Document) {
	own, err := FileIn(f.Target.Dir, id.URL())
	if err != nil || f.Target.Dir == "" || id == id.Stable() {
		return nil
	}

	isOurs := func(name string) bool {
		other, err := did.Parse(name)

		return err == nil && (other == id || slices.Contains(predecessors, other))
	}

	parent := filepath.Dir(filepath.Dir(own))
	siblings, _ := os.ReadDir(parent) // the write reports a folder that cannot be used

	for _, sibling := range siblings {
		text, _ := textfile.Read(filepath.Join(parent, sibling.Name(), "did.json"), did.MaxDocumentSize)

		doc, err := did.ParseDocument(text)
		if err != nil || doc.Deactivated() || isOurs(doc.ID().String()) {
			continue
		}

		if resolver.MaySucceed(id, doc.ID()) && slices.ContainsFunc(doc.AlsoKnownAs(), isOurs) {
			found = append(found, doc)
		}
	}

	return found
}

func (f folder) deploy(ctx context.Context, id did.DID, handle *did.HandleRecord) error {
	if handle != nil {
		if err := f.putHandle(*handle); err != nil { // which must not hold up a rotation
			f.notef("the handle's record was not written: %v", err)
		}
	}
	if f.Target.Exec == "" {
		return nil
	}
	f.notef("running %s", f.Target.Exec)
	shell := []string{"/bin/sh", "-c"}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/C"}
	}
	cmd := exec.CommandContext(ctx, shell[0], shell[1], f.Target.Exec) //nolint:gosec // the owner's own command, with nothing added
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = f.Target.ExecDir, os.Stdin, f.Output, f.Output, time.Second
	cmd.Env = append(cmd.Environ(), "DIDWBA_WEBROOT="+f.Target.Dir, "DIDWBA_DID="+id.String())
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the deploy command failed: %w", err)
	}
	return nil
}

// CheckHandle refuses a handle whose record in a web root is not id's own.
func CheckHandle(webroot string, handle did.Handle, id did.DID) error {
	f := folder{&Publisher{}}
	f.Target.Dir = webroot
	_, err := f.ownHandle(handle, id)
	return err
}

// ownHandle returns the record that is there, or nil.
func (f folder) ownHandle(handle did.Handle, id did.DID) (*did.HandleRecord, error) {
	text, path, err := f.read(handle.URL())
	if text == nil {
		return nil, err
	}
	existing := &did.HandleRecord{}
	if err := json.Unmarshal(text, existing); err != nil {
		return nil, fmt.Errorf("%s is not a handle's record, so it was left alone: %w", path, err)
	}
	if existing.DID.Stable() != id.Stable() {
		return nil, fmt.Errorf("%s gives the handle to %s, and a handle is never transferred", path, existing.DID)
	}
	return existing, nil
}

// putHandle never lowers the generation, which a recovered identity has forgotten.
func (f folder) putHandle(record did.HandleRecord) error {
	existing, err := f.ownHandle(record.Handle, record.DID)
	if err != nil {
		return err
	}
	if existing != nil {
		theirs, ok := new(big.Int).SetString(existing.Generation, 10)
		if ok && existing.DID == record.DID && existing.Status == record.Status {
			return nil
		}
		if ours, _ := new(big.Int).SetString(record.Generation, 10); ok && theirs.Cmp(ours) >= 0 {
			record.Generation = theirs.Add(theirs, big.NewInt(1)).String()
		}
	}
	text, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return f.write(record.Handle.URL(), append(text, '\n'))
}
