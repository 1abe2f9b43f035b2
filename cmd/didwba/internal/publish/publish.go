// Package publish puts a document where verifiers will look. Call [Write], then
// [Await].
package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/textfile"
)

// ErrOtherKeys means that the file is the same DID in someone else's hands, as
// after making one plain DID on two machines.
var ErrOtherKeys = errors.New("holds a document of this DID that shares no key with yours")

// Write puts doc below a web root and returns the file's path. It replaces only
// an earlier document of the same identity.
func Write(webroot string, doc *did.Document, replaceKeys bool) (string, error) {
	location, err := url.Parse(doc.ID().URL())
	if err != nil {
		return "", err
	}
	relative, err := filepath.Localize(strings.TrimPrefix(location.Path, "/"))
	if err != nil {
		return "", fmt.Errorf("%s cannot be a file on this system: %w", location.Path, err)
	}
	path := filepath.Join(webroot, relative)
	if err := checkReplaceable(path, doc, replaceKeys); err != nil {
		return "", err
	}
	if err := atomicfile.MakeFolder(filepath.Dir(path), 0o755); err != nil { // for the web server
		return "", err
	}
	return path, atomicfile.Write(path, doc.JSON(), 0o644)
}

func checkReplaceable(path string, doc *did.Document, replaceKeys bool) error {
	text, err := textfile.Read(path, did.MaxDocumentSize)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(textfile.Lines(text)) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	existing := did.Inspect(text)
	switch {
	case existing.ID == "":
		return fmt.Errorf("%s exists and is not a DID document, so it was left alone; move it away first", path)
	case existing.ID != doc.ID().String():
		return fmt.Errorf("%s holds the document of another DID, %.200q, so it was left alone; check --dir, or move it away first", path, existing.ID)
	case existing.Document == nil:
		return nil // ours, and broken
	case existing.Document.Deactivated() && !doc.Deactivated():
		return fmt.Errorf("%s says that this DID is deactivated, and publishing would revive it; move it away first if you mean to", path)
	}
	theirs := existing.Document.Methods()
	shared := slices.ContainsFunc(doc.Methods(), func(ours did.Method) bool {
		return slices.ContainsFunc(theirs, func(m did.Method) bool { return m.Key.Equal(ours.Key) })
	})
	if len(theirs) > 0 && !shared && !replaceKeys {
		return fmt.Errorf("%s %w", path, ErrOtherKeys)
	}
	return nil
}
