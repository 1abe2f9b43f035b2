package identity

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

func resolveCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "resolve",
		Usage:     "fetch and check the document of a DID or a handle, as a verifier would",
		ArgsUsage: "DID|HANDLE",
		Description: "A DID's successors, or how well a handle verifies, are reported on stderr. A chain\n" +
			"that is broken or unproved exits with status 1, as does a handle that is not\n" +
			"active or not confirmed.\n\n" +
			"Example: didwba resolve did:wba:example.com:agents:alice\n" +
			"Example: didwba resolve alice.example.com",
		Flags: append(cmdline.NetworkFlags(),
			cmdline.SwitchFlag("follow", "print the document of the DID now in force; with --json, the chain too"),
			&cli.GenericFlag{Name: "trusted", Value: new(cmdline.Repeated), Usage: "take recovery keys from `FILE`, a copy of the document from when it was active"},
			cmdline.JsonFlag()),
		Action: u.resolve,
	}
}

func (u *group) resolve(c *cli.Context) error {
	name, _, _ := strings.Cut(strings.TrimSpace(c.Args().First()), "#") // a key's id names its DID too
	trust, err := cmdline.Network(c)
	if err != nil {
		return err
	}
	if strings.HasPrefix(strings.ToLower(name), "did:") {
		return u.resolveDID(c, cmdline.NewResolver(trust), name)
	}
	handle, err := did.ParseHandle(name)
	if err != nil {
		return cmdline.UsageErrorf(c, "neither a DID nor a handle: %w", err)
	}
	if c.IsSet("follow") || c.IsSet("trusted") {
		return cmdline.UsageErrorf(c, "--follow and --trusted are for a DID: a handle names the current one itself")
	}
	binding, err := cmdline.NewResolver(trust).ResolveHandle(c.Context, handle)
	return u.reportHandle(c, binding, err)
}

type chainResult struct {
	Requested did.DID            `json:"requested"`
	Current   did.DID            `json:"current,omitzero"`
	Assurance resolver.Assurance `json:"assurance"`
	Hops      []resolver.Hop     `json:"hops"`
	Document  *did.Document      `json:"document,omitempty"`
	Error     string             `json:"error,omitempty"`
}

func (u *group) resolveDID(c *cli.Context, r *resolver.Resolver, name string) error {
	id, err := did.Parse(name)
	if err != nil {
		return cmdline.UsageError(c, err)
	}

	copies, err := u.trustedCopies(c, id)
	if err != nil {
		return err
	}

	if c.Bool("follow") {
		return u.printCurrent(c, r, id, copies)
	}

	return u.printOwn(c, r, id, copies)
}

// printOwn prints id's own document, and says what has become of a deactivated DID.
func (u *group) printOwn(c *cli.Context, r *resolver.Resolver, id did.DID, copies []*did.Document) error {
	doc, err := r.Resolve(c.Context, id)
	if err != nil {
		return terminal.WithHint(err, "%s", publish.Advice(err, id))
	}

	if doc.Deactivated() {
		u.Notef("this DID is deactivated, and authenticates nobody")
	}
	if err := u.Result(c, doc, string(doc.JSON())); err != nil {
		return err
	}

	if _, superseded := doc.Successor(); !superseded {
		return checkRetirement(doc)
	}

	chain, err := r.FollowTrusting(c.Context, id, copies...)

	return u.reportChain(id, chain, err)
}

// checkRetirement fails for an e1 DID whose host, and not its owner, says that it is retired.
func checkRetirement(doc *did.Document) error {
	if !doc.Deactivated() || doc.ID().Profile() != did.E1 {
		return nil
	}

	binding, _ := doc.BindingKey()
	if doc.VerifyProof(binding.Key) == nil {
		return nil
	}

	return terminal.WithHint(errors.New("the DID's binding key did not prove this document, so it is only the word of the host"),
		"ask the owner by another channel; someone else may be able to write to %s", doc.ID().Host())
}

// printCurrent prints the document at the end of id's chain.
func (u *group) printCurrent(c *cli.Context, r *resolver.Resolver, id did.DID, copies []*did.Document) error {
	chain, err := r.FollowTrusting(c.Context, id, copies...)
	result := chainResult{Requested: id, Assurance: chain.Assurance, Hops: append([]resolver.Hop{}, chain.Hops...)}

	if err := u.reportChain(id, chain, err); err != nil {
		result.Error = err.Error()
		return u.failedResult(c, result, err)
	}

	result.Current = chain.Current.ID()
	result.Document = chain.Current

	return u.Result(c, result, string(chain.Current.JSON()))
}

// failedResult returns err. With --json it prints result first, which says why.
func (u *group) failedResult(c *cli.Context, result any, err error) error {
	if c.Bool("json") {
		return errors.Join(err, u.JSON(result))
	}
	return err
}

func (u *group) trustedCopies(c *cli.Context, id did.DID) (copies []*did.Document, err error) {
	for _, path := range cmdline.RepeatedValues(c, "trusted") {
		text, err := u.ReadInput(path, did.MaxDocumentSize)
		if err != nil {
			return nil, fmt.Errorf("--trusted: %w", err)
		}
		doc, err := did.ParseDocument(text)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--trusted: %s: %w", path, err)
		case doc.Deactivated():
			return nil, terminal.WithHint(fmt.Errorf("--trusted: %s is deactivated", path), "give a copy from when the DID was active")
		case doc.ID() != id && !resolver.MaySucceed(id, doc.ID()):
			return nil, fmt.Errorf("--trusted: %s is the document of %s, which cannot be on this chain", path, doc.ID())
		}
		copies = append(copies, doc)
	}
	return copies, nil
}

// reportChain notes each hop and the outcome of a walk from id, or explains its error.
func (u *group) reportChain(id did.DID, chain resolver.Chain, err error) error {
	for _, hop := range chain.Hops {
		if hop.Assurance == resolver.Verified || hop.Assurance == resolver.RecoveryVerified {
			u.Notef("superseded by %s (%s)", hop.To, hop.Assurance)
		} else {
			u.Notef("said to be superseded by %s (%s: %s)", hop.To, hop.Assurance, advice.Meaning(hop.Assurance))
		}

		id = hop.To
	}

	if err != nil {
		return terminal.WithHint(fmt.Errorf("the chain fails: %w", err), "%s", advice.ForChain(err, id))
	}

	if len(chain.Hops) > 0 {
		u.Notef("the current DID is %s; assurance: %s (%s)", id, chain.Assurance, advice.Meaning(chain.Assurance))
	}

	return nil
}

type handleResult struct {
	Handle     did.Handle         `json:"handle"`
	DID        did.DID            `json:"did,omitzero"`
	Status     did.HandleStatus   `json:"status,omitempty"`
	Generation string             `json:"binding_generation,omitempty"`
	Assurance  resolver.Assurance `json:"assurance"`
	Document   *did.Document      `json:"document,omitempty"`
	Error      string             `json:"error,omitempty"`
}

func (u *group) reportHandle(c *cli.Context, b resolver.Binding, err error) error {
	result := handleResult{b.Handle, b.DID, b.Status, b.Generation, b.Assurance, b.Document, ""}
	if errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		result.Error = err.Error()
		return u.failedResult(c, result, terminal.WithHint(fmt.Errorf("%s is %s: %w", b.Handle, b.Assurance, err), "%s", handleAdvice(err, b)))
	}
	u.Notef("%s is %s; assurance: %s (%s)", b.Handle, b.DID, b.Assurance, advice.Meaning(b.Assurance))
	return u.Result(c, result, string(b.Document.JSON()))
}

func handleAdvice(err error, b resolver.Binding) string {
	switch is := func(kind error) bool { return errors.Is(err, kind) }; {
	case is(resolver.ErrUnconfirmed):
		return "do not take this name for that DID; its owner can link the two with 'didwba publish --handle'"
	case is(resolver.ErrRevoked), is(resolver.ErrSuspended):
		return "do not use this name; ask its owner for their DID"
	case is(resolver.ErrDeactivated):
		return "look for a successor with 'didwba resolve --follow " + b.DID.String() + "'"
	case !b.DID.IsZero():
		return publish.Advice(err, b.DID)
	case is(resolver.ErrNotFound), is(resolver.ErrRecord):
		return "check the spelling; the owner publishes the record with 'didwba publish --handle'"
	}
	domain, _ := did.FromURL(b.Handle.Domain())
	return publish.Advice(err, domain)
}
