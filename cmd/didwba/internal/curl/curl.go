// Package curl reads -X, -H, -d and --data-binary as curl does, so that the same flags
// describe the same bytes in both programs. Collect the flags in an [Options], then call
// [Options.Request].
package curl

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/wire"
)

// ErrUsage is wrapped by the error for a flag that cannot be right.
var ErrUsage = errors.New("bad request")

// ErrStdinTwice refuses a second reader of standard input, which would find it empty.
var ErrStdinTwice = fmt.Errorf("%w: stdin can be read only once; put the other input in a file", ErrUsage)

// fromStdin is the value of a flag that reads standard input.
const fromStdin = "@-"

// Options are the flags as given, in order.
type Options struct {
	Method  string
	Headers []string
	Data    []Data
}

// A Request is what curl would send.
type Request struct {
	Method string
	// Address is the URL as typed, which is where the request goes.
	Address wire.Target
	// Target is the URL that the server sees. It differs from Address after "-H Host:".
	Target wire.Target
	Header http.Header
	Body   []byte
}

// StdinUses counts the options that read standard input.
func (o *Options) StdinUses() int {
	uses := 0

	for _, header := range o.Headers {
		if header == fromStdin {
			uses++
		}
	}

	for _, data := range o.Data {
		if data.Value == fromStdin {
			uses++
		}
	}

	return uses
}

// Request returns the request to a URL. It reads any files that the options name.
func (o *Options) Request(url string, stdin io.Reader) (*Request, error) {
	if o.StdinUses() > 1 {
		return nil, ErrStdinTwice
	}

	address, err := wire.ParseTarget(strings.TrimSpace(url))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUsage, err)
	}

	method, err := o.method()
	if err != nil {
		return nil, err
	}

	header, err := readHeaders(o.Headers, stdin)
	if err != nil {
		return nil, err
	}

	target, err := takeHostHeader(header, address)
	if err != nil {
		return nil, err
	}

	body, err := readBody(o.Data, stdin)
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}

	_, hasContentType := header["Content-Type"]
	if len(o.Data) > 0 && !hasContentType {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}

	return &Request{Method: method, Address: address, Target: target, Header: header, Body: body}, nil
}

// method returns the value of -X. The default is GET, or POST if there is a body.
func (o *Options) method() (string, error) {
	switch {
	case o.Method == "" && len(o.Data) > 0:
		return http.MethodPost, nil
	case o.Method == "":
		return http.MethodGet, nil
	case !httpguts.ValidHeaderFieldName(o.Method): // A method has the same grammar as a header's name.
		return "", fmt.Errorf("%w: %q is not an HTTP method", ErrUsage, o.Method)
	default:
		return o.Method, nil
	}
}

// takeHostHeader removes any Host header, and returns the address with that host.
func takeHostHeader(header http.Header, address wire.Target) (wire.Target, error) {
	host := header.Get("Host")
	if host == "" {
		return address, nil
	}

	target, err := wire.ParseTarget(address.Origin.Scheme + "://" + host + address.URI)
	if err != nil || target.Host != host {
		return wire.Target{}, fmt.Errorf("%w: the Host header must be a host with an optional port", ErrUsage)
	}

	header.Del("Host")

	return target, nil
}
