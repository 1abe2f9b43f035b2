package curl

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/didwba/didwba/internal/textfile"
)

// Data is one use of -d or --data-binary.
type Data struct {
	// Value is the data itself, or "@" and the name of a file.
	Value  string
	Binary bool
}

// readBody joins the parts with "&".
func readBody(parts []Data, stdin io.Reader) ([]byte, error) {
	var body []byte

	for _, part := range parts {
		content, err := part.read(stdin)
		if err != nil {
			return nil, err
		}

		if len(body) > 0 {
			body = append(body, '&')
		}

		body = append(body, content...)
	}

	return body, nil
}

func (d Data) read(stdin io.Reader) ([]byte, error) {
	path, isFile := strings.CutPrefix(d.Value, "@")
	if !isFile {
		return []byte(d.Value), nil
	}

	content, err := readFileOrStdin(path, stdin)
	if err != nil {
		return nil, err
	}

	if d.Binary {
		return content, nil
	}

	// A file for -d is text. It is not converted from another encoding, because the signed
	// bytes would then differ from those that curl sends.
	if !utf8.Valid(content) {
		return nil, fmt.Errorf("%s is %w; save it as UTF-8, or send its bytes with --data-binary",
			d.Value, textfile.ErrNotUTF8)
	}

	return slices.DeleteFunc(content, isDroppedByCurl), nil
}

// isDroppedByCurl reports whether curl leaves a byte out of the file of a -d.
func isDroppedByCurl(b byte) bool {
	return b == '\r' || b == '\n' || b == 0
}

func readFileOrStdin(path string, stdin io.Reader) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(stdin)
	}

	return os.ReadFile(path)
}
