package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/internal/testenv"
)

// The manual is a promise, so its examples are tests. The transcripts testdata/manual-*.txt
// run the shell examples, and the Go examples are copies of code that other tests run.

const repositoryRoot = "../.."

// examplePrelude stands in for a person with a second terminal. A command that serves or follows
// goes on in the background, and the next line starts once it is ready.
const examplePrelude = `set -e -o pipefail
didwba() {
  local ready
  case "$*" in
    gateway* | proxy* | 'host --'*) ready=listening ;;
    'agentd log'*--follow*) ready=sign ;;
    *) command didwba "$@"; return ;;
  esac

  local log=$(mktemp "$WORK/background.XXXXXX")
  "$(type -P didwba)" "$@" >"$log" 2>&1 &
  echo $! >>"$WORK/background-pids"

  until grep -q $ready "$log"; do
    kill -0 $! || { cat "$log" >&2; return 1; }
    sleep 0.05
  done
  cat "$log"
}
`

// examplesOf returns the code blocks of one language on a page of the manual.
func examplesOf(page, language string) []string {
	text := string(testenv.Must(os.ReadFile(filepath.Join(repositoryRoot, page))))
	text = strings.ReplaceAll(text, "\r\n", "\n")
	fenced := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```")

	var blocks []string
	for _, match := range fenced.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, match[1])
	}

	return blocks
}

// manualPages returns the pages' paths from the root of the repository.
func manualPages() []string {
	pages := []string{"README.md"}
	for _, path := range testenv.Must(filepath.Glob(filepath.Join(repositoryRoot, "docs", "*.md"))) {
		pages = append(pages, "docs/"+filepath.Base(path))
	}

	return pages
}

// scriptExample runs "example PAGE TEXT [OLD=>NEW...]": the shell example of that page which has
// the text. The replacements put this test's servers in place of the hosts that the manual names.
func scriptExample(ts *testscript.TestScript, args []string) {
	testenv.Program(testOf(ts), "bash")

	script := findExample(ts, args[0], "sh", args[1])

	var pairs []string

	for _, replacement := range args[2:] {
		old, substitute, _ := strings.Cut(replacement, "=>")
		if !strings.Contains(script, old) {
			ts.Fatalf("the example no longer has %q", old)
		}

		pairs = append(pairs, old, substitute)
	}

	// In one pass, since a free port such as 44387 holds another.
	script = strings.NewReplacer(pairs...).Replace(script)

	if strings.Contains(script, "example.com") {
		ts.Fatalf("the example still names a real host:\n%s", script)
	}

	// The prelude puts servers into the background itself.
	script = strings.ReplaceAll(script, " &\n", "\n")

	pidFile := filepath.Join(ts.Getenv("WORK"), "background-pids")
	ts.Defer(func() { killListed(pidFile) })

	ts.Logf("%s", script)
	ts.Check(ts.Exec("bash", "-c", examplePrelude+script))
}

// scriptSaveExample runs "saveexample PAGE LANGUAGE TEXT FILE", for a file that the manual shows.
func scriptSaveExample(ts *testscript.TestScript, args []string) {
	content := findExample(ts, args[0], args[1], args[2])

	ts.Check(os.WriteFile(ts.MkAbs(args[3]), []byte(content), 0o600))
}

func findExample(ts *testscript.TestScript, page, language, text string) string {
	blocks := slices.DeleteFunc(examplesOf(page, language), func(block string) bool {
		return !strings.Contains(block, text)
	})
	if len(blocks) != 1 {
		ts.Fatalf("%d examples of %s have %q, want 1", len(blocks), page, text)
	}

	return blocks[0]
}

// killListed ends the processes whose ids are in a file, and removes the file.
func killListed(pidFile string) {
	pids, _ := os.ReadFile(pidFile) // there is none if no server was started
	os.Remove(pidFile)

	for pid := range strings.FieldsSeq(string(pids)) {
		process, err := os.FindProcess(testenv.Must(strconv.Atoi(pid)))
		if err == nil {
			_ = process.Kill() // it may have ended
		}
	}
}

func scriptFreePort(ts *testscript.TestScript, args []string) {
	for _, name := range args {
		ts.Setenv(name, testenv.FreePort())
	}
}

func scriptRedis(ts *testscript.TestScript, args []string) {
	ts.Setenv("REDIS", testenv.Redis(testOf(ts), args...).URL)
}

func TestEveryShellExampleIsRun(t *testing.T) {
	t.Parallel()

	// These run elsewhere, or need a program that the tests do not have.
	elsewhere := []string{
		"go run ./cmd/didwba demo", // .ci/run
		"go run ./bench",           // the tests of package bench
		"docker run",
		"traefik --entrypoints",
	}

	var transcripts strings.Builder
	for _, path := range testenv.Must(filepath.Glob("testdata/manual-*.txt")) {
		transcripts.Write(testenv.Must(os.ReadFile(path)))
	}

	for _, page := range manualPages() {
		known := slices.Clone(elsewhere)

		uses := regexp.MustCompile(`(?m)^example ` + regexp.QuoteMeta(page) + ` '([^']+)'`)
		for _, match := range uses.FindAllStringSubmatch(transcripts.String(), -1) {
			known = append(known, match[1])
		}

		for _, block := range examplesOf(page, "sh") {
			inQuickstart := page == "README.md" && strings.Contains(readmeSection("Quickstart"), block)
			isRun := slices.ContainsFunc(known, func(text string) bool { return strings.Contains(block, text) })

			if !isRun && !inQuickstart {
				t.Errorf("no transcript runs this example of %s:\n%s", page, block)
			}
		}
	}
}

// TestEveryGoExampleIsRun finds each Go example in a test file. Indentation and blank lines
// may differ, and the test may have lines of its own between those of the example. Where the
// example has a string with a real host, the test may have any expression.
func TestEveryGoExampleIsRun(t *testing.T) {
	t.Parallel()

	var testFiles [][]string

	testenv.Check(filepath.WalkDir(repositoryRoot, func(path string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			testFiles = append(testFiles, trimmedLines(string(testenv.Must(os.ReadFile(path)))))
		}

		return err
	}))

	for _, page := range manualPages() {
		for _, block := range examplesOf(page, "go") {
			if page == "README.md" && strings.HasPrefix(block, "package main") {
				continue // testdata/manual-webagent.txt builds it
			}

			wanted := linePatterns(block)
			if !slices.ContainsFunc(testFiles, func(lines []string) bool { return hasInOrder(lines, wanted) }) {
				t.Errorf("no test has this example of %s:\n%s", page, block)
			}
		}
	}
}

func trimmedLines(text string) []string {
	var lines []string

	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}

	return lines
}

func linePatterns(example string) []*regexp.Regexp {
	realHost := regexp.MustCompile(`"[^"]*example\\\.com[^"]*"`)

	var patterns []*regexp.Regexp

	for _, line := range trimmedLines(example) {
		pattern := realHost.ReplaceAllString(regexp.QuoteMeta(line), ".+")
		patterns = append(patterns, regexp.MustCompile("^"+pattern+"$"))
	}

	return patterns
}

// hasInOrder reports whether all wanted lines occur among lines, in the same order.
func hasInOrder(lines []string, wanted []*regexp.Regexp) bool {
	for _, line := range lines {
		if len(wanted) > 0 && wanted[0].MatchString(line) {
			wanted = wanted[1:]
		}
	}

	return len(wanted) == 0
}

// readmeSection returns the text below a heading of the README.
func readmeSection(heading string) string {
	readme := string(testenv.Must(os.ReadFile(filepath.Join(repositoryRoot, "README.md"))))
	readme = strings.ReplaceAll(readme, "\r\n", "\n")

	_, section, _ := strings.Cut(readme, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")

	return section
}
