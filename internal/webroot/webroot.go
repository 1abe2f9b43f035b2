// Package webroot keeps an agent's static descriptions up to date in a folder that may also hold other people's
// files. Call [Write].
package webroot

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
)

// The paths of the two descriptions that can be signed: the A2A card and the ANP description.
const (
	CardPath        = "/.well-known/agent-card.json"
	DescriptionPath = "/.well-known/didwba/ad.json"
)

const (
	collectionPath = "/.well-known/agent-descriptions"
	manifestPath   = "/.well-known/ai-actions.json"
	openAPIPath    = "/.well-known/didwba/openapi.json"
	llmsPath       = "/llms.txt"
	// recordPath is the file that says what [Write] has written.
	recordPath = "/.well-known/didwba/written.json"
)

const (
	recordVersion = 1
	maxRecordSize = 64 << 10
	// maxFileSize is four times the limit of an OpenAPI file, since a description can be larger than its source.
	maxFileSize = 128 << 20
)

// managedPaths returns the paths of the files that [Write] may write or remove.
func managedPaths() []string {
	return []string{CardPath, collectionPath, manifestPath, DescriptionPath, openAPIPath, llmsPath}
}

// A record holds the digest of each file as it was written, by path.
type record struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"`
}

// Changes are what [Write] did, as the names of files.
type Changes struct {
	Written []string `json:"files"`
	// Removed were written earlier, and are no longer wanted.
	Removed []string `json:"removed"`
	// LeftAlone are somebody else's, or have been edited since they were written.
	LeftAlone []string `json:"left_alone"`
}

// Write puts descriptions, given by URL path, into a web root, and removes those of an earlier run that are not
// among them. It changes no file that it did not write.
func Write(dir string, files map[string][]byte) (Changes, error) {
	changes := Changes{Written: []string{}, Removed: []string{}, LeftAlone: []string{}}

	written, err := readRecord(File(dir, recordPath))
	if err != nil {
		return changes, err
	}

	for _, path := range managedPaths() {
		file := File(dir, path)
		content, wanted := files[path]
		wasWritten := written.Files[path] != ""

		found, err := written.inspect(file, path, content)
		if err != nil {
			return changes, err
		}

		switch {
		case found == foreignFile && (wanted || wasWritten):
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

// File returns the name of the file that a web root serves at a URL path.
func File(dir, path string) string {
	return filepath.Join(dir, filepath.FromSlash(path))
}

func readRecord(file string) (*record, error) {
	text, err := textfile.Read(file, maxRecordSize)
	if errors.Is(err, fs.ErrNotExist) {
		return &record{Version: recordVersion, Files: map[string]string{}}, nil
	}
	if err != nil {
		return nil, err
	}

	var written record
	err = json.Unmarshal(text, &written)

	// The version comes first, since a newer record may not fit this type.
	if written.Version > recordVersion {
		return nil, fmt.Errorf("%s was written by a newer didwba; use that one", file)
	}
	if err != nil || written.Version != recordVersion || written.Files == nil {
		return nil, fmt.Errorf("%s is not a list of the files that describe wrote; move it away", file)
	}

	return &written, nil
}

// write saves the record after each file, so that a failure leaves at most one file unrecorded.
func (r *record) write(dir, path string, content []byte) error {
	if err := writePublic(File(dir, path), content); err != nil {
		return err
	}

	r.Files[path] = digest(content)

	text, err := json.Marshal(r)
	if err != nil {
		return err
	}

	return writePublic(File(dir, recordPath), text)
}

// writePublic writes a file that a web server of another account can read.
func writePublic(file string, content []byte) error {
	if err := atomicfile.MakeFolder(filepath.Dir(file), 0o755); err != nil {
		return err
	}

	return atomicfile.Write(file, content, 0o644)
}

// A fileState says whether a file exists, and who wrote it.
type fileState int

const (
	noFile fileState = iota
	ownFile
	foreignFile
)

// inspect finds who wrote the file for a path. next is the content that is to go there, or nil.
func (r *record) inspect(file, path string, next []byte) (fileState, error) {
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return noFile, nil
	}

	info, err := os.Stat(file)
	isBrokenLink := errors.Is(err, fs.ErrNotExist)
	isIrregular := err == nil && !info.Mode().IsRegular()
	if isBrokenLink || isIrregular {
		return foreignFile, nil
	}

	text, err := textfile.Read(file, maxFileSize)
	if errors.Is(err, textfile.ErrNotUTF8) || errors.Is(err, textfile.ErrTooLarge) {
		return foreignFile, nil
	}
	if err != nil {
		return foreignFile, err
	}

	recorded := r.Files[path]
	found := digest(text)

	switch {
	case found == recorded:
		return ownFile, nil
	case next != nil && found == digest(next):
		return ownFile, nil
	case recorded == "" && hasOwnLayout(path, text):
		return ownFile, nil
	default:
		return foreignFile, nil
	}
}

// normalize undoes what a checkout or an editor does to a file that nobody has changed.
func normalize(text []byte) []byte {
	return bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
}

func digest(text []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(normalize(text)))
}

// hasOwnLayout recognises the files in a web root that was written without a record. The patterns describe those
// stored files, so they do not follow changes to the descriptions. The JSON is on one line.
func hasOwnLayout(path string, text []byte) bool {
	layouts := map[string]string{
		collectionPath: `\{"@context":.*"items":\[\{"@type":"ad:AgentDescription","name":"(\\.|[^"\\])*",` +
			`"@id":"[^"]*` + regexp.QuoteMeta(DescriptionPath) + `"\}\]\}`,
		DescriptionPath: `\{.*OpenAPI, as JSON\. Each operation's x-effect says whether it writes\..*\}`,
		openAPIPath:     `\{.*"servers":\[\{"url":"[^"]*"\}\],"paths":\{(.*"x-effect":"(read|write)".*)?\}\}`,
		manifestPath: `\{"specVersion":"1\.1","version":.*` +
			`"authentication":\{"required":true,"methods":\["didwba"\]\},"actions":\[.*\]\}`,
		CardPath: `\{.*/\.well-known/didwba/a2a.*"signatures":.*\}`,
		llmsPath: `# .*\n\n> .*\n\nCallers sign their requests with a did:wba identity \(RFC 9421\)\.\n\n` +
			`## Descriptions\n(\n- \[(ANP|OpenAPI|AWAS)\]\(.*\)){3}\n\n## Actions(\n(\n- ".*" \((read|write)\): .*)+)?`,
	}

	return regexp.MustCompile(`\A` + layouts[path] + `\z`).Match(normalize(text))
}
