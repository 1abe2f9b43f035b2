package serving

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/webagent/openapi"
)

// openAPIFlags are shared by gateway and describe, which must agree on them.
func openAPIFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:  "openapi",
			Usage: "describe the service to agents, from the OpenAPI 3 in `FILE`",
		},
		&cli.StringFlag{
			Name:        "openapi-base",
			Usage:       "its operations are below `PATH`",
			DefaultText: "the path of its first server",
		},
		&cli.StringSliceFlag{
			Name:  "exclude",
			Usage: "leave the operation with this `ID`, or 'METHOD /path', out of the descriptions",
		},
		&cli.StringFlag{
			Name:  "free-form",
			Usage: "give messages in words to the operation with this `ID`",
		},
	}
}

// loadService adds [openAPIFlags] to a config that has the origins, and loads the file.
func loadService(c *cli.Context, config openapi.Config) (*openapi.Service, error) {
	path := cmdline.FlagText(c, "openapi")

	file, err := textfile.Read(path, openapi.MaxFileSize)
	if err != nil {
		return nil, fmt.Errorf("--openapi: %w", err)
	}

	config.File = file
	config.Base = cmdline.FlagText(c, "openapi-base")
	config.FreeForm = cmdline.FlagText(c, "free-form")

	for _, name := range c.StringSlice("exclude") {
		config.Exclude = append(config.Exclude, strings.TrimSpace(name))
	}

	service, err := openapi.Load(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	return service, nil
}
