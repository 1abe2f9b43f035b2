package curl

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/textfile"
)

const maxHeaderFileSize = 1 << 20

// errMalformedHeader does not quote the line, since that may hold a token.
var errMalformedHeader = fmt.Errorf("%w: a header must look like 'Name: value'", ErrUsage)

// readHeaders reads the values of -H. Each is one header, or "@" and a file with one a line.
func readHeaders(options []string, stdin io.Reader) (http.Header, error) {
	header := http.Header{}

	for _, option := range options {
		text, err := headerText(option, stdin)
		if err != nil {
			return nil, fmt.Errorf("reading headers: %w", err)
		}

		for i, line := range textfile.Lines(text) {
			err := addHeader(header, line)
			if err == nil {
				continue
			}

			if strings.HasPrefix(option, "@") {
				return nil, fmt.Errorf("%w, and header %d of %s does not", err, i+1, option)
			}

			return nil, err
		}
	}

	return header, nil
}

func headerText(option string, stdin io.Reader) ([]byte, error) {
	if option == fromStdin {
		return textfile.ReadFrom(stdin, "the input", maxHeaderFileSize)
	}

	if path, ok := strings.CutPrefix(option, "@"); ok {
		return textfile.Read(path, maxHeaderFileSize)
	}

	return []byte(option), nil
}

// addHeader reads one line in any of curl's three forms:
//
//	Name: value   sends the header
//	Name;         sends it with an empty value
//	Name:         keeps a default header of that name from being sent
func addHeader(header http.Header, line string) error {
	name, value, hasColon := strings.Cut(line, ":")
	name, hasSemicolon := strings.CutSuffix(name, ";")

	if hasColon == hasSemicolon { // The name ends with both, or with neither.
		return errMalformedHeader
	}

	name = http.CanonicalHeaderKey(strings.TrimSpace(name))
	value = strings.TrimSpace(value)

	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return errMalformedHeader
	}

	if value != "" || hasSemicolon {
		header.Add(name, value)

		return nil
	}

	// A name with no values suppresses a default. The values of an earlier -H stay.
	if _, ok := header[name]; !ok {
		header[name] = nil
	}

	return nil
}
