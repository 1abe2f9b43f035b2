package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/signer"
)

// A collector takes each use of a flag whole and in order.
type collector func(string)

func (f collector) Set(value string) error { f(value); return nil }
func (collector) String() string           { return "" }

// curlFlags fill in o. The long spellings are flags of their own, because the
// CLI library would set an alias a second time.
func curlFlags(o *curl.Options) []cli.Flag {
	method := collector(func(s string) { o.Method = s })
	header := collector(func(s string) { o.Headers = append(o.Headers, s) })
	data := collector(func(s string) { o.Data = append(o.Data, curl.Data{Value: s}) })
	binary := collector(func(s string) { o.Data = append(o.Data, curl.Data{Value: s, Binary: true}) })
	return []cli.Flag{
		&cli.GenericFlag{Name: "X", Value: method, Usage: "the `METHOD` (default: GET, or POST with a body)"},
		&cli.GenericFlag{Name: "H", Value: header, Usage: "a `HEADER` as 'Name: value', or @file or @- with one a line"},
		&cli.GenericFlag{Name: "d", Value: data, Usage: "the `BODY`, or @file or @- without its line ends"},
		&cli.GenericFlag{Name: "data-binary", Value: binary, Usage: "the `BODY`, or @file or @- byte for byte"},
		&cli.GenericFlag{Name: "request", Value: method, Hidden: true},
		&cli.GenericFlag{Name: "header", Value: header, Hidden: true},
		&cli.GenericFlag{Name: "data", Value: data, Hidden: true},
	}
}

// request reads the URL argument and [curlFlags].
func (u *ui) request(c *cli.Context, o *curl.Options) (*curl.Request, error) {
	r, err := o.Request(c.Args().First(), u.stdin)
	if errors.Is(err, curl.ErrUsage) {
		return nil, usage(c, err)
	}
	return r, err
}

func authMode(c *cli.Context) (signer.Mode, error) {
	switch name := strings.ToLower(flagText(c, "auth")); name {
	case "auto":
		return signer.Auto, nil
	case "signature":
		return signer.SignatureOnly, nil
	case "legacy":
		return signer.LegacyOnly, nil
	default:
		return 0, usage(c, fmt.Errorf("--auth is %q: want auto, signature or legacy", name))
	}
}
