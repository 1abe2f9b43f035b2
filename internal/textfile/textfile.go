// Package textfile reads the files that people save by hand, with the byte order marks and line ends
// that their editors add. Call [Read], or [Secret] for a file that holds a passphrase.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxPEMFileSize = 4 << 20

// ErrTooLarge is wrapped by the error for a file past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// ErrNotUTF8 is wrapped by the error for text in another encoding, such as
// Windows-1252. Which one it is cannot be known, so none is guessed.
var ErrNotUTF8 = errors.New("not UTF-8")

// Read returns a file of at most limit bytes as UTF-8 with no byte order mark.
// UTF-16 with such a mark is converted, and any other encoding is refused.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	return ReadFrom(file, path, limit)
}

// ReadFrom is [Read] for a stream. name is what its errors call the stream.
func ReadFrom(r io.Reader, name string, limit int64) ([]byte, error) {
	text, err := ReadAnyEncoding(r, name, limit)
	if err != nil {
		return nil, err
	}

	_, validBytes, err := transform.Bytes(encoding.UTF8Validator, text)
	if err != nil {
		line := 1 + bytes.Count(text[:validBytes], []byte("\n"))
		return nil, fmt.Errorf("%s is %w at line %d; save it as UTF-8", name, ErrNotUTF8, line)
	}

	return text, nil
}

// ReadAnyEncoding is [ReadFrom] without the check for UTF-8. It is for text of
// which only the ASCII is read, or whose bytes are used as they are.
func ReadAnyEncoding(r io.Reader, name string, limit int64) ([]byte, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))

	text, err := io.ReadAll(io.LimitReader(decoded, limit+1))
	if err != nil {
		return nil, err
	}

	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is %w of %s", name, ErrTooLarge, formatSize(limit))
	}

	return text, nil
}

func formatSize(size int64) string {
	if size >= 1<<20 {
		return fmt.Sprintf("%d MiB", size>>20)
	}

	return fmt.Sprintf("%d KiB", size>>10)
}

// Lines returns the lines that are not blank, without the spaces around them.
func Lines(text []byte) []string {
	isLineEnd := func(char rune) bool { return char == '\r' || char == '\n' }

	var lines []string
	for _, line := range strings.FieldsFunc(string(text), isLineEnd) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}

	return lines
}

// ReadPEM returns a PEM file without the indentation that encoding/pem refuses.
func ReadPEM(path string) ([]byte, error) {
	text, err := Read(path, maxPEMFileSize)
	if err != nil {
		return nil, err
	}

	return []byte(strings.Join(Lines(text), "\n") + "\n"), nil
}
