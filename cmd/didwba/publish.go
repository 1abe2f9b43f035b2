package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/publish"
	"github.com/didwba/didwba/did"
)

func publishCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:  "publish",
		Usage: "write an identity's document where verifiers will look, and check it",
		Description: "The folder is remembered. Not being live yet is a failure only with --wait.\n\n" +
			"Example: didwba publish --dir ./site --wait 2m",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "dir", Usage: "the `WEBROOT` that the identity's host serves"},
			&cli.DurationFlag{Name: "wait", Usage: "keep checking for `DURATION`, and fail if it is not live by then", DefaultText: "one check"},
			switchFlag("replace-keys", "overwrite a document of the same DID that has other keys"),
			identityFlag(), jsonFlag(),
		}, networkFlags()...),
		Action: u.publish,
	}
}

type publishResult struct {
	DID     did.DID `json:"did"`
	URL     string  `json:"url"`
	File    string  `json:"file"`
	Live    bool    `json:"live"`
	Problem string  `json:"problem,omitempty"`
}

func (u *ui) publish(c *cli.Context) error {
	trust, err := network(c)
	if err != nil {
		return err
	}
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	identity, err := ask(c.Context, s, s.client.Identity)
	if err != nil {
		return err
	}
	dir := cmp.Or(c.String("dir"), identity.Publication.Dir)
	if dir == "" {
		return usagef(c, "name the folder that %s serves, with --dir", identity.DID.Host())
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	doc, err := did.ParseDocument([]byte(identity.Document))
	if err != nil {
		return fmt.Errorf("the stored document of %s: %w", identity.Name, err)
	}

	result := publishResult{DID: doc.ID(), URL: doc.ID().URL()}
	if result.File, err = publish.Write(dir, doc, c.Bool("replace-keys")); errors.Is(err, publish.ErrOtherKeys) {
		return withHint(err, "to lock out whoever holds those keys, add --replace-keys")
	} else if err != nil {
		return err
	}
	u.notef("wrote %s", result.File)
	if err := s.client.SetPublication(c.Context, identity.Name, agentd.Publication{Dir: dir}); err != nil {
		return err
	}

	// The owner chose this host, so it may be private.
	trust.AllowPrivate = append(trust.AllowPrivate, doc.ID().Hostname())
	notLive := publish.Await(c.Context, func() publish.Resolver { return newResolver(trust) }, doc, c.Duration("wait"),
		func(err error, left time.Duration) { u.notef("waiting up to %s more: %v", left, err) })
	if result.Live = notLive == nil; result.Live {
		u.notef("it is live")
		if err := s.client.SetPublication(c.Context, identity.Name, agentd.Publication{Dir: dir, Live: true}); err != nil {
			return err
		}
		return u.result(c, result, result.URL)
	}

	result.Problem = notLive.Error()
	if err := u.result(c, result, result.URL); err != nil {
		return err
	}
	advice := publish.Advice(notLive, doc.ID())
	if c.IsSet("wait") || c.Err() != nil {
		return withHint(fmt.Errorf("not live: %w", notLive), "%s", advice)
	}
	u.notef("not live yet: %v", notLive)
	u.notef("hint: %s", advice)
	u.notef("hint: to check again, run 'didwba publish --identity %s --wait 2m'", shellQuote(identity.Name))
	return nil
}
