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

// An importFolder is an identity as another tool left it: a document, with PEM keys beside it.
type importFolder struct {
	doc     *did.Document
	keys    []did.Credential // The first signs requests.
	skipped []string         // the key files that were not taken, each with its reason
}

func (d *Daemon) handleImport(call *apiCall, request agentd.ImportRequest) (agentd.Imported, error) {
	folder, err := readImportFolder(request.Dir)
	if err != nil {
		return agentd.Imported{}, badRequest(err)
	}

	added := newIdentity{name: request.Name, store: request.Store, doc: folder.doc, keys: folder.keys}
	identity, err := d.addIdentity(call, added)
	if err != nil {
		return agentd.Imported{}, err
	}

	return agentd.Imported{Identity: identity, Skipped: folder.skipped}, nil
}

// readImportFolder reads the folder at path, or the folder around the document at path.
func readImportFolder(path string) (*importFolder, error) {
	documentPath, keyPaths, err := findImportFiles(path)
	if err != nil {
		return nil, err
	}

	doc, err := readActiveDocument(documentPath)
	if err != nil {
		return nil, err
	}

	keysByID, skipped := readKeyFiles(keyPaths, doc)

	hasKey := func(method did.Method) bool { return keysByID[method.ID] != nil }
	if !slices.ContainsFunc(doc.Authentication(), hasKey) {
		problem := fmt.Sprintf(
			"no .pem or .key file beside %s holds the private key of one of its authentication methods", documentPath)

		return nil, errors.New(strings.Join(slices.Insert(skipped, 0, problem), "; "))
	}

	// The authentication methods come first, so that one of them signs requests.
	var keys []did.Credential
	for _, method := range slices.Concat(doc.Authentication(), doc.Methods()) {
		if hasKey(method) {
			keys = append(keys, did.Credential{ID: method.ID, Key: keysByID[method.ID]})
			delete(keysByID, method.ID)
		}
	}

	// A key that cannot sign requests is refused now, and not at its first use.
	if _, err := signer.New(keys[0]); err != nil {
		return nil, err
	}

	return &importFolder{doc: doc, keys: keys, skipped: skipped}, nil
}

func readActiveDocument(path string) (*did.Document, error) {
	text, err := textfile.Read(path, did.MaxDocumentSize)
	if err != nil {
		return nil, err
	}

	doc, err := did.ParseDocument(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if doc.Deactivated() {
		return nil, fmt.Errorf("%s is deactivated, so it cannot sign", doc.ID())
	}

	return doc, nil
}

// readKeyFiles returns the private keys of a document's methods, by the methods' IDs.
// It matches them by their public keys, since the SDKs' file names and indexes mislead.
func readKeyFiles(paths []string, doc *did.Document) (keysByID map[string]*did.PrivateKey, skipped []string) {
	keysByID = map[string]*did.PrivateKey{}

	for _, path := range paths {
		key, err := readListedKey(path, doc)
		if errors.Is(err, did.ErrNoPrivateKey) {
			continue // A file with only a public key is no loss.
		}
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("%s: %v", filepath.Base(path), err))
			continue
		}

		for _, method := range doc.Methods() {
			if method.Key.Equal(key.Public()) {
				keysByID[method.ID] = key
			}
		}
	}

	return keysByID, skipped
}

// readListedKey reads a private key, and refuses one that the document does not list.
func readListedKey(path string, doc *did.Document) (*did.PrivateKey, error) {
	text, err := textfile.Read(path, maxKeyFileSize)
	if err != nil {
		return nil, err
	}

	key, err := did.ParsePrivateKey(text)
	if err != nil {
		return nil, err
	}
	if !containsKey(doc.Methods(), key.Public()) {
		return nil, errors.New("the document does not list this key")
	}

	return key, nil
}

// findImportFiles returns the paths of the document and the key files. path is a folder, or a file in it.
func findImportFiles(path string) (documentPath string, keyPaths []string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("dir must be an absolute path")
	}

	dir := path
	namesFile := isRegularFile(path)
	if namesFile {
		dir = filepath.Dir(path)
	}

	documentNames, keyPaths, err := listImportFiles(dir)
	if err != nil {
		return "", nil, err
	}

	switch {
	case namesFile && strings.EqualFold(filepath.Ext(path), ".json"):
		return path, keyPaths, nil
	case len(documentNames) == 0:
		return "", nil, fmt.Errorf("%s holds no did.json", dir)
	case len(documentNames) > 1:
		return "", nil, fmt.Errorf("%s holds several documents (%s); name the one to import in place of the folder",
			dir, strings.Join(documentNames, ", "))
	default:
		return filepath.Join(dir, documentNames[0]), keyPaths, nil
	}
}

// listImportFiles returns the files of a folder that are named like documents or like keys.
func listImportFiles(dir string) (documentNames, keyPaths []string, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}

	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		name := strings.ToLower(file.Name())

		// When macOS makes an archive, it adds a "._" file of metadata beside each file.
		if strings.HasPrefix(name, "._") || !isRegularFile(path) {
			continue
		}

		switch {
		case strings.HasSuffix(name, "did.json") || name == "did_document.json":
			documentNames = append(documentNames, file.Name())
		case strings.HasSuffix(name, ".pem") || strings.HasSuffix(name, ".key"):
			keyPaths = append(keyPaths, path)
		}
	}

	return documentNames, keyPaths, nil
}

// isRegularFile follows links. It is false for pipes and devices, which could block a read.
func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
