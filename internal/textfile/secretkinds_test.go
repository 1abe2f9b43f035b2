package textfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/textfile"
)

func TestWhatIsNoSecretIsRefusedButCanStillOpenAFile(t *testing.T) {
	for line, want := range map[string]string{
		"# put hunter2 here":   "reads as a comment",
		"#put hunter2 here":    "reads as a comment",
		"//\thunter2":          "reads as a comment",
		"###":                  "reads as a comment",
		"hunter2 caf\xe9":      "not UTF-8",
		"h\x00u\x00n\x00t\x00": "not UTF-8",
	} {
		path := save(t, line+"\r\n")

		_, err := textfile.Secret(path)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}

		if got, err := textfile.ExistingSecret(path); got != line {
			t.Errorf("%q: got %q, %v", line, got, err)
		}
	}
}

func TestCommentBesideASecretIsNamed(t *testing.T) {
	for _, saved := range []string{"# the store's\nhunter2\n", "hunter2\n# rotated in May\n"} {
		if _, err := textfile.Secret(save(t, saved)); !strings.Contains(fmt.Sprint(err), "no comment") {
			t.Errorf("%q: got %v", saved, err)
		}
	}
}

func TestSecretMayHoldACommentMark(t *testing.T) {
	for _, secret := range []string{"#hunter2", "//8vX+q=", "we are #1"} {
		if got, err := textfile.Secret(save(t, secret)); got != secret {
			t.Errorf("%q: got %q, %v", secret, got, err)
		}
	}
}
