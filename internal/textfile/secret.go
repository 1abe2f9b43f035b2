package textfile

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxSecretFileSize = 64 << 10

// Secret returns the one line of a file that holds a passphrase, a password or a
// token. It refuses a line that reads as a comment, and one that is not UTF-8.
func Secret(path string) (string, error) {
	secret, err := ExistingSecret(path)
	if err != nil {
		return "", err
	}

	// UTF-16 with no byte order mark can be valid UTF-8, but it has zero bytes.
	if !utf8.ValidString(secret) || strings.ContainsRune(secret, 0) {
		return "", fmt.Errorf("%s is %w; save it as UTF-8", path, ErrNotUTF8)
	}

	if isComment(secret) {
		return "", fmt.Errorf("the only line of %s reads as a comment; put the secret there, "+
			"and choose one that does not start with # or //", path)
	}

	return secret, nil
}

// ExistingSecret is [Secret] for the passphrase of something that is already encrypted. It accepts any
// line, because that line may be the passphrase in use, and a wrong passphrase does no harm.
func ExistingSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	text, err := ReadAnyEncoding(file, path, maxSecretFileSize)
	if err != nil {
		return "", err
	}

	lines := Lines(text)
	switch {
	case len(lines) == 0:
		return "", fmt.Errorf("%s is empty", path)
	case len(lines) == 1:
		return lines[0], nil
	case slices.ContainsFunc(lines, isComment):
		return "", fmt.Errorf("%s has %d lines: it must hold the secret alone, with no comment", path, len(lines))
	default:
		return "", fmt.Errorf("%s has %d lines: it must hold the secret alone, on one line", path, len(lines))
	}
}

// isComment reports whether a line is a comment mark, alone or with words.
// A generated password can start with such a mark, but has no space.
func isComment(line string) bool {
	if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "//") {
		return false
	}

	return strings.ContainsFunc(line, unicode.IsSpace) || strings.Trim(line, "#/") == ""
}
