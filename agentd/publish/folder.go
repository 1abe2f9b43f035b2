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

// A folderStore is a web root, with the command that deploys it.
type folderStore struct {
	op *operation
}

// fileIn returns the file below a web root that answers for a public URL.
func fileIn(webroot, publicURL string) (string, error) {
	location, err := url.Parse(publicURL)
	if err != nil {
		return "", err
	}

	relative, err := filepath.Localize(strings.TrimPrefix(location.Path, "/"))
	if err != nil {
		return "", fmt.Errorf("%s cannot be a file on this system: %w", location.Path, err)
	}

	return filepath.Join(webroot, relative), nil
}

// read returns the file for a public URL. The text is nil if the file is missing or blank.
func (f folderStore) read(publicURL string) (text []byte, path string, _ error) {
	path, err := fileIn(f.op.target.Dir, publicURL)
	if err != nil {
		return nil, "", err
	}

	text, err = textfile.Read(path, did.MaxDocumentSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, path, nil
	}
	if err != nil {
		return nil, path, err
	}

	if len(textfile.Lines(text)) == 0 {
		return nil, path, nil
	}

	return text, path, nil
}

// write replaces the file for a public URL. Any account can read it, since the web server must.
func (f folderStore) write(publicURL string, text []byte) error {
	path, err := fileIn(f.op.target.Dir, publicURL)
	if err != nil {
		return err
	}

	if err := atomicfile.MakeFolder(filepath.Dir(path), 0o755); err != nil {
		return err
	}

	if err := atomicfile.Write(path, text, 0o644); err != nil {
		return err
	}

	f.op.progressf("wrote %s", path)

	return nil
}

func (f folderStore) get(_ context.Context, id did.DID) ([]byte, string, error) {
	return f.read(id.URL())
}

func (f folderStore) put(_ context.Context, doc *did.Document) error {
	return f.write(doc.ID().URL(), doc.JSON())
}

// withdraw replaces the file, since many deploys would not carry over its removal.
func (f folderStore) withdraw(ctx context.Context, doc *did.Document) error {
	return f.put(ctx, doc)
}

// straySuccessors looks in the folders beside id's own. A machine that was lost in the middle
// of a rotation may have left a successor there.
func (f folderStore) straySuccessors(id did.DID, predecessors []did.DID) []*did.Document {
	hasFingerprint := id != id.Stable()
	if f.op.target.Dir == "" || !hasFingerprint {
		return nil
	}

	ownFile, err := fileIn(f.op.target.Dir, id.URL())
	if err != nil {
		return nil
	}

	isOurs := func(name string) bool {
		other, err := did.Parse(name)

		return err == nil && (other == id || slices.Contains(predecessors, other))
	}

	parent := filepath.Dir(filepath.Dir(ownFile))
	siblings, _ := os.ReadDir(parent) // the write reports a folder that cannot be used

	var strays []*did.Document

	for _, sibling := range siblings {
		text, _ := textfile.Read(filepath.Join(parent, sibling.Name(), "did.json"), did.MaxDocumentSize)

		doc, err := did.ParseDocument(text)
		if err != nil || doc.Deactivated() || isOurs(doc.ID().String()) {
			continue
		}

		if resolver.MaySucceed(id, doc.ID()) && slices.ContainsFunc(doc.AlsoKnownAs(), isOurs) {
			strays = append(strays, doc)
		}
	}

	return strays
}

// deploy writes the handle's record, and runs the deploy command.
func (f folderStore) deploy(ctx context.Context, id did.DID, handle *did.HandleRecord) error {
	if handle != nil {
		// A handle must not hold up a rotation, so its failure is only a warning.
		if err := f.writeHandle(*handle); err != nil {
			f.op.warnf("the handle's record was not written: %v", err)
		}
	}

	target := f.op.target
	if target.Exec == "" {
		return nil
	}

	f.op.progressf("running %s", target.Exec)

	command := shellCommand(ctx, target.Exec)
	command.Dir = target.ExecDir
	command.Env = append(command.Environ(), "DIDWBA_WEBROOT="+target.Dir, "DIDWBA_DID="+id.String())
	command.Stdin = f.op.config.ExecInput
	command.Stdout = f.op.config.ExecOutput
	command.Stderr = f.op.config.ExecOutput
	command.WaitDelay = time.Second

	if err := command.Run(); err != nil {
		return fmt.Errorf("the deploy command failed: %w", err)
	}

	return nil
}

//nolint:gosec // the script is the owner's own command, with nothing added
func shellCommand(ctx context.Context, script string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return exec.CommandContext(ctx, "cmd", "/C", script)
	}

	return exec.CommandContext(ctx, "/bin/sh", "-c", script)
}

// readOwnHandle returns a handle's record, or nil if there is none. It fails if the record
// belongs to another identity than id's.
func (f folderStore) readOwnHandle(handle did.Handle, id did.DID) (*did.HandleRecord, error) {
	text, path, err := f.read(handle.URL())
	if text == nil {
		return nil, err
	}

	var record did.HandleRecord
	if err := json.Unmarshal(text, &record); err != nil {
		return nil, fmt.Errorf("%s is not a handle's record, so it was left alone: %w", path, err)
	}

	if record.DID.Stable() != id.Stable() {
		return nil, fmt.Errorf("%s gives the handle to %s, and a handle is never transferred", path, record.DID)
	}

	return &record, nil
}

// writeHandle writes a handle's record, unless the folder's says the same already.
func (f folderStore) writeHandle(record did.HandleRecord) error {
	existing, err := f.readOwnHandle(record.Handle, record.DID)
	if err != nil {
		return err
	}

	if storedGeneration, ok := generationOf(existing); ok {
		if existing.DID == record.DID && existing.Status == record.Status {
			return nil
		}

		// The generation must rise, and a recovered identity has forgotten how far it had got.
		ourGeneration, _ := generationOf(&record)
		if storedGeneration.Cmp(ourGeneration) >= 0 {
			record.Generation = new(big.Int).Add(storedGeneration, big.NewInt(1)).String()
		}
	}

	text, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}

	return f.write(record.Handle.URL(), append(text, '\n'))
}

// generationOf returns a record's generation as a number. record may be nil.
func generationOf(record *did.HandleRecord) (*big.Int, bool) {
	if record == nil {
		return nil, false
	}

	return new(big.Int).SetString(record.Generation, 10)
}
