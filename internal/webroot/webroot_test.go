package webroot

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/webagent/openapi"
)

// laterFiles are those of the fixtures' API, unsigned and with one operation withdrawn.
func laterFiles() map[string][]byte {
	service := testenv.Must(openapi.Load(openapi.Config{
		File:    testenv.Must(os.ReadFile("testdata/api.yaml")),
		Origin:  "https://api.example.com",
		Exclude: []string{"withdrawn"},
	}))

	files := service.Describe(nil).Files
	delete(files, CardPath)

	return files
}

func copyFixture(t *testing.T, name string) string {
	dir := t.TempDir()
	testenv.Check(os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))

	return dir
}

func editFile(file string, edit func([]byte) []byte) []byte {
	text := edit(testenv.Must(os.ReadFile(file)))
	testenv.Check(os.WriteFile(file, text, 0o600))

	return text
}

func TestEarlierFilesAreUpdated(t *testing.T) {
	for _, fixture := range []string{"unrecorded", "record-v1"} {
		dir := copyFixture(t, fixture)
		editFile(File(dir, llmsPath), func(text []byte) []byte {
			return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		})

		changes := testenv.Must(Write(dir, laterFiles()))
		if len(changes.Written) != 5 || len(changes.LeftAlone) > 0 {
			t.Errorf("%s: got %+v", fixture, changes)
		}

		testenv.Check(filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && bytes.Contains(testenv.Must(os.ReadFile(file)), []byte("withdrawn")) {
				t.Errorf("%s still names the withdrawn operation", file)
			}
			return err
		}))
	}
}

func TestOthersFilesAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"# My site\n\n> About it.\n", "", "caf\xe9", `{"name":"Mine","signatures":[]}`,
		`{"openapi":"3.1.0","servers":[{"url":"/"}],"paths":{"/a":{"get":{}}}}`,
		`{"specVersion":"1.1","version":"1","actions":[]}`,
	} {
		dir := t.TempDir()
		files := laterFiles()
		for _, path := range managedPaths() {
			testenv.Check(writePublic(File(dir, path), []byte(text)))
		}

		unsigned := testenv.Must(Write(dir, files))
		files[CardPath] = []byte("{}")
		signed := testenv.Must(Write(dir, files))
		if len(unsigned.LeftAlone) != 5 || len(signed.LeftAlone) != 6 {
			t.Errorf("%q: got %+v, and then %+v", text, unsigned, signed)
		}

		for _, path := range managedPaths() {
			if got := testenv.Must(os.ReadFile(File(dir, path))); string(got) != text {
				t.Errorf("%s holds %q, want %q", path, got, text)
			}
		}
	}
}

func TestEditedFilesAreLeftAlone(t *testing.T) {
	for fixture, edit := range map[string]func([]byte) []byte{
		"unrecorded": func(text []byte) []byte { return append(text, "\n## Contact\n"...) },
		"record-v1":  func(text []byte) []byte { return bytes.Replace(text, []byte("kept"), []byte("well kept"), 1) },
	} {
		dir := copyFixture(t, fixture)
		file := File(dir, llmsPath)
		want := editFile(file, edit)

		changes := testenv.Must(Write(dir, laterFiles()))
		if !slices.Equal(changes.LeftAlone, []string{file}) || !bytes.Equal(testenv.Must(os.ReadFile(file)), want) {
			t.Errorf("%s: got %+v", fixture, changes)
		}
	}
}

func TestANewerRecordIsRefused(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(writePublic(File(dir, recordPath), []byte(`{"version":2,"files":[]}`)))

	changes, err := Write(dir, laterFiles())
	if err == nil || !strings.Contains(err.Error(), "newer") || len(changes.Written) > 0 {
		t.Errorf("got %+v, %v", changes, err)
	}
}
