package textfile

import (
	"fmt"
	"os"
)

// Secret returns the one line of a file that holds a passphrase or a password.
func Secret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	text, err := ReadAnyEncoding(file, path, 64<<10)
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
