// Package curl reads -X, -H, -d and --data-binary as curl does, so that a
// command here and its twin there describe the same bytes. Collect the flags in
// an [Options], then call [Options.Request].
package curl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

// ErrUsage is wrapped by the error for a flag that cannot be right.
var ErrUsage = errors.New("bad request")

// ErrStdinTwice is for a second reader of stdin, which would find it empty.
var ErrStdinTwice = fmt.Errorf("%w: stdin can be read only once; put the other input in a file", ErrUsage)

// Options are the flags as given, in order.
type Options struct {
	Method  string
	Headers []string
	Data    []Data
}

// Data is one -d or --data-binary.
type Data struct {
	Value  string
	Binary bool
}

// A Request is what curl would send.
type Request struct {
	Method string
	// Target has the host of any "-H Host:". Address is where the URL points.
	Target, Address wire.Target
	Header          http.Header
	Body            []byte
}

// StdinUses counts the options that say "@-".
func (o *Options) StdinUses() (n int) {
	for _, header := range o.Headers {
		if header == "@-" {
			n++
		}
	}
	for _, data := range o.Data {
		if data.Value == "@-" {
			n++
		}
	}
	return n
}

// Request reads any files that the options name, and stdin for "@-".
func (o *Options) Request(url string, stdin io.Reader) (*Request, error) {
	if o.StdinUses() > 1 {
		return nil, ErrStdinTwice
	}
	address, err := wire.ParseTarget(strings.TrimSpace(url))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUsage, err)
	}
	r := &Request{Method: cmp.Or(o.Method, http.MethodGet), Target: address, Address: address, Header: http.Header{}}
	if !httpguts.ValidHeaderFieldName(r.Method) { // both are tokens
		return nil, fmt.Errorf("%w: %q is not an HTTP method", ErrUsage, r.Method)
	}
	for _, header := range o.Headers {
		if err := r.addHeaders(header, stdin); err != nil {
			return nil, err
		}
	}
	if host := r.Header.Get("Host"); host != "" {
		if r.Target, err = wire.ParseTarget(address.Origin.Scheme + "://" + host + address.URI); err != nil || r.Target.Host != host {
			return nil, fmt.Errorf("%w: the Host header must be a host with an optional port", ErrUsage)
		}
		r.Header.Del("Host")
	}
	if len(o.Data) == 0 {
		return r, nil
	}

	r.Method = cmp.Or(o.Method, http.MethodPost)
	if _, named := r.Header["Content-Type"]; !named {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, data := range o.Data {
		part, err := data.read(stdin)
		if err != nil {
			return nil, fmt.Errorf("reading the body: %w", err)
		}
		if len(r.Body) > 0 {
			r.Body = append(r.Body, '&')
		}
		r.Body = append(r.Body, part...)
	}
	return r, nil
}

func (d Data) read(stdin io.Reader) ([]byte, error) {
	path, isFile := strings.CutPrefix(d.Value, "@")
	if !isFile {
		return []byte(d.Value), nil
	}

	content, err := readFileOrStdin(path, stdin)
	if err != nil || d.Binary {
		return content, err
	}

	// -d takes a file for text. It is not converted, since curl would then send other bytes than were signed.
	if !utf8.Valid(content) {
		return nil, fmt.Errorf("%s is %w; save it as UTF-8, or send its bytes with --data-binary",
			d.Value, textfile.ErrNotUTF8)
	}

	// -d drops these from a file; nothing else about a body is tidied.
	return slices.DeleteFunc(content, func(c byte) bool { return c == '\r' || c == '\n' || c == 0 }), nil
}

func readFileOrStdin(path string, stdin io.Reader) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(stdin)
	}

	return os.ReadFile(path)
}

func (r *Request) addHeaders(option string, stdin io.Reader) (err error) {
	const limit = 1 << 20
	text := []byte(option)
	if option == "@-" {
		text, err = textfile.ReadFrom(stdin, "the input", limit)
	} else if path, isFile := strings.CutPrefix(option, "@"); isFile {
		text, err = textfile.Read(path, limit)
	}
	if err != nil {
		return fmt.Errorf("reading headers: %w", err)
	}
	for i, line := range textfile.Lines(text) {
		name, value, hasColon := strings.Cut(line, ":")
		name, sendEmpty := strings.CutSuffix(name, ";")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case hasColon == sendEmpty || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			// The line is not quoted, since it may hold a token.
			err := fmt.Errorf("%w: a header must look like 'Name: value'", ErrUsage)
			if strings.HasPrefix(option, "@") {
				err = fmt.Errorf("%w, and header %d of %s does not", err, i+1, option)
			}
			return err
		case value == "" && !sendEmpty:
			if r.Header[name] == nil { // "Name:" suppresses a default, and no earlier -H
				r.Header[name] = nil
			}
		default:
			r.Header.Add(name, value)
		}
	}
	return nil
}
