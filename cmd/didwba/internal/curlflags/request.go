package curlflags

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// Flags fill in o. The long spellings are flags of their own, because the
// CLI library would set an alias a second time.
func Flags(o *curl.Options) []cli.Flag {
	method := cmdline.Collector(func(s string) { o.Method = s })
	header := cmdline.Collector(func(s string) { o.Headers = append(o.Headers, s) })
	data := cmdline.Collector(func(s string) { o.Data = append(o.Data, curl.Data{Value: s}) })
	binary := cmdline.Collector(func(s string) { o.Data = append(o.Data, curl.Data{Value: s, Binary: true}) })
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

// request reads the URL argument and [Flags].
func Request(u *terminal.UI, c *cli.Context, o *curl.Options) (*curl.Request, error) {
	r, err := o.Request(c.Args().First(), u.Stdin)
	if errors.Is(err, curl.ErrUsage) {
		return nil, cmdline.UsageError(c, err)
	}
	return r, err
}
