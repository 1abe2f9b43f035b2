package curl

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// Flags declares curl's flags, which fill in the options as the command line is parsed.
func (o *Options) Flags() []cli.Flag {
	method := cmdline.Collector(func(value string) { o.Method = value })
	header := cmdline.Collector(func(value string) { o.Headers = append(o.Headers, value) })
	data := cmdline.Collector(func(value string) { o.Data = append(o.Data, Data{Value: value}) })
	binary := cmdline.Collector(func(value string) { o.Data = append(o.Data, Data{Value: value, Binary: true}) })

	return []cli.Flag{
		&cli.GenericFlag{Name: "X", Value: method, Usage: "the `METHOD` (default: GET, or POST with a body)"},
		&cli.GenericFlag{
			Name:  "H",
			Value: header,
			Usage: "a `HEADER` as 'Name: value', or @file or @- with one a line",
		},
		&cli.GenericFlag{Name: "d", Value: data, Usage: "the `BODY`, or @file or @- without its line ends"},
		&cli.GenericFlag{Name: "data-binary", Value: binary, Usage: "the `BODY`, or @file or @- byte for byte"},

		// The long spellings are not aliases, because the CLI library would set an alias a second time.
		&cli.GenericFlag{Name: "request", Value: method, Hidden: true},
		&cli.GenericFlag{Name: "header", Value: header, Hidden: true},
		&cli.GenericFlag{Name: "data", Value: data, Hidden: true},
	}
}

// CommandRequest is [Options.Request] for a command whose first argument is the URL.
func (o *Options) CommandRequest(ui *terminal.UI, c *cli.Context) (*Request, error) {
	request, err := o.Request(c.Args().First(), ui.Stdin)
	if errors.Is(err, ErrUsage) {
		return nil, cmdline.UsageError(c, err)
	}

	return request, err
}
