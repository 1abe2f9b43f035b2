package curl_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/textfile"
)

func TestBodyInAnotherEncodingNeedsDataBinary(t *testing.T) {
	t.Chdir(t.TempDir())

	for name, content := range map[string]string{
		"windows-1252": "{\"name\":\"M\xfcller\"}",
		"utf-16":       "\xff\xfe{\x00}\x00",
	} {
		testenv.Check(os.WriteFile(name, []byte(content), 0o600))

		_, err := request("https://api.test/", []string{"-d", "@" + name})
		if !errors.Is(err, textfile.ErrNotUTF8) || !strings.Contains(err.Error(), "--data-binary") {
			t.Errorf("-d @%s: got %v, want a refusal that names --data-binary", name, err)
		}

		binary := testenv.Must(request("https://api.test/", []string{"--data-binary", "@" + name}))
		if string(binary.Body) != content {
			t.Errorf("--data-binary @%s: got %q, want %q", name, binary.Body, content)
		}
	}
}
