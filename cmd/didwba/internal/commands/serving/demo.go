package serving

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/demo"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serveflags"
)

func demoCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "demo",
		Usage:       "watch the whole job on this machine, with no setup",
		Description: "It uses a temporary folder, and none of your identities.\n\nExample: didwba demo --serve",
		Flags: []cli.Flag{
			cmdline.SwitchFlag("serve", "keep a weather WebAgent running, and print commands to try on it"),
			&cli.IntFlag{Name: "port", Usage: "serve it on this loopback `PORT`", DefaultText: "any"},
		},
		Action: g.demo,
	}
}

func (g *group) demo(c *cli.Context) error {
	if err := cmdline.CheckCompanions(c, [2]string{"port", "serve"}); err != nil {
		return err
	}

	if !c.Bool("serve") {
		return demo.Run(c.Context, g.Stdout)
	}

	log := serveflags.NewLog(g.UI, serveflags.TextLog)

	return demo.Serve(c.Context, c.Int("port"), g.Stdout, log)
}
