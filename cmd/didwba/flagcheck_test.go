package main

import (
	"io"
	"strings"
	"testing"
)

func TestCommandLineThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()

	for want, args := range map[string][]string{
		"argument 3 is not UTF-8": {"call", "http://localhost:1", "greet", "name=M\xfcller"},
		"--input is not UTF-8":    {"call", "http://localhost:1", "greet", "--input", "{\"name\": \"M\xfcller\"}"},
	} {
		var stderr strings.Builder

		status := run(t.Context(), &ui{stdout: io.Discard, stderr: &stderr}, args)
		if status != exitUsage || !strings.Contains(stderr.String(), want) {
			t.Errorf("%q: exit status %d with %q, want 2 with %q", args, status, stderr.String(), want)
		}
	}
}
