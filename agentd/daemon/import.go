package daemon

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/signer"
)

const maxKeyFileSize = 64 << 10

func (d *Daemon) importFolder(call *call, m agentd.ImportRequest) (agentd.Imported, error) {
	c := candidate{name: m.Name, store: m.Store}
	skipped, err := c.read(m.Dir)
	if err != nil {
		return agentd.Imported{}, errorf(agentd.CodeBadRequest, "%v", err)
	}
	identity, err := d.add(call, c)
	return agentd.Imported{Identity: identity, Skipped: skipped}, err
}

// read fills in the document and keys from a folder, or from the folder around
// a named document. The SDKs' file names and indexes mislead, so keys are
// matched to methods by their public halves.
func (c *candidate) read(path string) (skipped []string, err error) {
	documentPath, keyPaths, err := listFolder(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Read(documentPath, did.MaxDocumentSize)
	if err != nil {
		return nil, err
	}
	if c.doc, err = did.ParseDocument(text); err != nil {
		return nil, fmt.Errorf("%s: %w", documentPath, err)
	}
	if c.doc.Deactivated() {
		return nil, fmt.Errorf("%s is deactivated, so it cannot sign", c.doc.ID())
	}

	found := map[string]*did.PrivateKey{} // by method
	for _, keyPath := range keyPaths {
		if err := matchKey(keyPath, c.doc, found); err != nil && !errors.Is(err, did.ErrNoPrivateKey) {
			skipped = append(skipped, fmt.Sprintf("%s: %v", filepath.Base(keyPath), err))
		}
	}
	authentication := c.doc.Authentication()
	if !slices.ContainsFunc(authentication, func(m did.Method) bool { return found[m.ID] != nil }) {
		problem := fmt.Sprintf("no .pem or .key file beside %s holds the private key of one of its authentication methods", documentPath)
		return nil, errors.New(strings.Join(append([]string{problem}, skipped...), "; "))
	}
	for _, m := range slices.Concat(authentication, c.doc.Methods()) {
		if key := found[m.ID]; key != nil {
			c.keys = append(c.keys, did.Credential{ID: m.ID, Key: key})
			delete(found, m.ID)
		}
	}
	_, err = signer.New(c.keys[0])
	return skipped, err
}

func matchKey(path string, doc *did.Document, found map[string]*did.PrivateKey) error {
	text, err := textfile.Read(path, maxKeyFileSize)
	if err != nil {
		return err
	}
	key, err := did.ParsePrivateKey(text)
	if err != nil {
		return err
	}
	err = errors.New("the document does not list this key")
	for _, m := range doc.Methods() {
		if m.Key.Equal(key.Public()) {
			found[m.ID], err = key, nil
		}
	}
	return err
}

func listFolder(path string) (document string, keys []string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("dir must be an absolute path")
	}
	dir := path
	if isFile(path) {
		dir = filepath.Dir(path)
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return "", nil, err
	}
	var documents []string
	for _, file := range files {
		full := filepath.Join(dir, file.Name())
		switch name := strings.ToLower(file.Name()); {
		case strings.HasPrefix(name, "._") || !isFile(full): // macOS adds "._" twins to archives
		case strings.HasSuffix(name, "did.json") || name == "did_document.json":
			documents = append(documents, file.Name())
		case strings.HasSuffix(name, ".pem") || strings.HasSuffix(name, ".key"):
			keys = append(keys, full)
		}
	}
	switch {
	case dir != path && strings.EqualFold(filepath.Ext(path), ".json"):
		return path, keys, nil
	case len(documents) == 0:
		return "", nil, fmt.Errorf("%s holds no did.json", dir)
	case len(documents) > 1:
		return "", nil, fmt.Errorf("%s holds several documents (%s); name the one to import in place of the folder", dir, strings.Join(documents, ", "))
	}
	return filepath.Join(dir, documents[0]), keys, nil
}

// isFile follows links, and leaves out pipes and devices, which could block.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
