package webagent

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/protocol/a2a"
)

// pathRecord is the file of a web root that says what [WriteFolder] has written there.
const pathRecord = "/.well-known/didwba/written.json"

const (
	recordVersion = 1
	maxRecordSize = 64 << 10
	// A description can be larger than the file that it is made from.
	maxWrittenSize = 4 * MaxFileSize
)

// A record holds the digest of each file as it was written, by path.
type record struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"`
}

// staticPaths are those of the descriptions that need no endpoint, and of the card.
func staticPaths() []string {
	return []string{a2a.CardPath, pathCollection, pathManifest, pathDescription, pathInterface, pathLLMs}
}

// Files returns the public descriptions that need no endpoint, by path, and the card.
func (c *Catalog) Files() map[string][]byte {
	files := map[string][]byte{}
	for _, path := range staticPaths() {
		files[path] = c.page(c.publicKey(path)).body
	}

	return files
}

// Changes are what [WriteFolder] did, as the names of files.
type Changes struct {
	Written []string `json:"files"`
	// Removed were written earlier, and are no longer wanted.
	Removed []string `json:"removed"`
	// LeftAlone are somebody else's, or have been edited since they were written.
	LeftAlone []string `json:"left_alone"`
}

// WriteFolder makes a web root hold these of the [Catalog.Files], and no others of its own.
// It changes no file that it did not write.
func WriteFolder(dir string, files map[string][]byte) (Changes, error) {
	changes := Changes{Written: []string{}, Removed: []string{}, LeftAlone: []string{}}

	written, err := readRecord(fileAt(dir, pathRecord))
	if err != nil {
		return changes, err
	}

	for _, path := range staticPaths() {
		file := fileAt(dir, path)
		content, wanted := files[path]

		found, err := written.inspect(file, path, content)
		if err != nil {
			return changes, err
		}

		switch {
		case found == foreignFile && (wanted || written.Files[path] != ""):
			changes.LeftAlone = append(changes.LeftAlone, file)
		case wanted:
			err = written.write(dir, path, content)
			changes.Written = append(changes.Written, file)
		case found == ownFile:
			err = os.Remove(file)
			changes.Removed = append(changes.Removed, file)
		}
		if err != nil {
			return changes, err
		}
	}

	return changes, nil
}

func fileAt(dir, path string) string { return filepath.Join(dir, filepath.FromSlash(path)) }

func readRecord(file string) (*record, error) {
	text, err := textfile.Read(file, maxRecordSize)
	if errors.Is(err, fs.ErrNotExist) {
		return &record{Version: recordVersion, Files: map[string]string{}}, nil
	}
	if err != nil {
		return nil, err
	}

	var r record
	err = json.Unmarshal(text, &r)

	switch {
	case r.Version > recordVersion:
		return nil, fmt.Errorf("%s was written by a newer didwba; use that one", file)
	case err != nil || r.Version != recordVersion || r.Files == nil:
		return nil, fmt.Errorf("%s is not a list of the files that describe wrote; move it away", file)
	}
	return &r, nil
}

// write saves the record after each file, so that a failure leaves at most one unrecorded.
func (r *record) write(dir, path string, content []byte) error {
	if err := writePublic(fileAt(dir, path), content); err != nil {
		return err
	}

	r.Files[path] = digest(content)
	return writePublic(fileAt(dir, pathRecord), encode(r))
}

// writePublic writes a file that a web server of another account can read.
func writePublic(file string, content []byte) error {
	if err := atomicfile.MakeFolder(filepath.Dir(file), 0o755); err != nil {
		return err
	}

	return atomicfile.Write(file, content, 0o644)
}

type authorship int

const (
	noFile authorship = iota
	ownFile
	foreignFile
)

// inspect finds who wrote the file that is where next is to go.
func (r *record) inspect(file, path string, next []byte) (authorship, error) {
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return noFile, nil
	}

	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return foreignFile, nil // a link to nothing, a folder or the like
	}

	text, err := textfile.Read(file, maxWrittenSize)
	if errors.Is(err, textfile.ErrNotUTF8) || errors.Is(err, textfile.ErrTooLarge) {
		return foreignFile, nil
	}
	if err != nil {
		return foreignFile, err
	}

	recorded := r.Files[path]
	found := digest(text)
	if found == recorded || next != nil && found == digest(next) || recorded == "" && hasOwnLayout(path, text) {
		return ownFile, nil
	}
	return foreignFile, nil
}

// normalize undoes what a checkout or an editor does to a file that nobody has changed.
func normalize(text []byte) []byte {
	return bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(normalize(text))) }

// hasOwnLayout recognises a file that no record lists. The JSON is on one line.
func hasOwnLayout(path string, text []byte) bool {
	layouts := map[string]string{
		pathCollection: `\{"@context":.*"items":\[\{"@type":"ad:AgentDescription","name":"(\\.|[^"\\])*",` +
			`"@id":"[^"]*` + regexp.QuoteMeta(pathDescription) + `"\}\]\}`,
		pathDescription: `\{.*` + regexp.QuoteMeta(interfaceNote) + `.*\}`,
		pathInterface:   `\{.*"servers":\[\{"url":"[^"]*"\}\],"paths":\{(.*"x-effect":"(read|write)".*)?\}\}`,
		pathManifest: `\{"specVersion":"1\.1","version":.*` +
			`"authentication":\{"required":true,"methods":\["didwba"\]\},"actions":\[.*\]\}`,
		a2a.CardPath: `\{.*` + regexp.QuoteMeta(pathA2A) + `.*"signatures":.*\}`,
		pathLLMs: `# .*\n\n> .*\n\nCallers sign their requests with a did:wba identity \(RFC 9421\)\.\n\n` +
			`## Descriptions\n(\n- \[(ANP|OpenAPI|AWAS)\]\(.*\)){3}\n\n## Actions(\n(\n- ".*" \((read|write)\): .*)+)?`,
	}

	return regexp.MustCompile(`\A` + layouts[path] + `\z`).Match(normalize(text))
}
