// Package textfile reads the files that people save by hand. Call [Read].
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is wrapped by the error for a file past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// Read returns a file of at most limit bytes as UTF-8 with no byte order mark.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(file, path, limit)
}

// ReadFrom is [Read] for a stream, which errors call name.
func ReadFrom(r io.Reader, name string, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return nil, err
	}
	switch {
	case int64(len(text)) <= limit:
		return text, nil
	case limit >= 1<<20:
		return nil, fmt.Errorf("%s is %w of %d MiB", name, ErrTooLarge, limit>>20)
	}
	return nil, fmt.Errorf("%s is %w of %d KiB", name, ErrTooLarge, limit>>10)
}

// Lines returns the lines that are not blank, without the spaces around them.
func Lines(text []byte) []string {
	var lines []string
	for _, line := range strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// ReadPEM returns a PEM file without the indentation that encoding/pem refuses.
func ReadPEM(path string) ([]byte, error) {
	text, err := Read(path, 4<<20)
	return []byte(strings.Join(Lines(text), "\n") + "\n"), err
}

// Secret returns the one line of a file that holds a passphrase or a password.
func Secret(path string) (string, error) {
	text, err := Read(path, 64<<10)
	lines := Lines(text)
	switch {
	case err != nil:
		return "", err
	case len(lines) == 0:
		return "", fmt.Errorf("%s is empty", path)
	case len(lines) > 1:
		return "", fmt.Errorf("%s has %d lines: it must hold the secret alone, on one line", path, len(lines))
	}
	return lines[0], nil
}
