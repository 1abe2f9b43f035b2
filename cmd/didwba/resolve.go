package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/publish"
	"github.com/didwba/didwba/did"
)

func resolveCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:        "resolve",
		Usage:       "fetch and check a DID's document, as a verifier would",
		ArgsUsage:   "DID",
		Description: "Example: didwba resolve did:wba:example.com:agents:alice",
		Flags:       append(networkFlags(), jsonFlag()),
		Action:      u.resolve,
	}
}

func (u *ui) resolve(c *cli.Context) error {
	name, _, _ := strings.Cut(strings.TrimSpace(c.Args().First()), "#") // a key's id names its DID too
	id, err := did.Parse(name)
	if err != nil {
		return usage(c, err)
	}
	trust, err := network(c)
	if err != nil {
		return err
	}
	doc, err := newResolver(trust).Resolve(c.Context, id)
	if err != nil {
		return withHint(err, "%s", publish.Advice(err, id))
	}
	if doc.Deactivated() {
		u.notef("this DID is deactivated, and authenticates nobody")
	}
	return u.result(c, doc, string(doc.JSON()))
}
