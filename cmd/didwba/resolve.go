package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/publish"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

func resolveCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:      "resolve",
		Usage:     "fetch and check the document of a DID or a handle, as a verifier would",
		ArgsUsage: "DID|HANDLE",
		Description: "A DID's successors, or how well a handle verifies, are reported on stderr. A broken\n" +
			"chain exits with status 1, as does a handle that is not active or not confirmed.\n\n" +
			"Example: didwba resolve did:wba:example.com:agents:alice\n" +
			"Example: didwba resolve alice.example.com",
		Flags: append(networkFlags(),
			switchFlag("follow", "print the document of the DID now in force; with --json, the chain too"),
			&cli.GenericFlag{Name: "trusted", Value: new(repeated), Usage: "take recovery keys from `FILE`, a copy of the document from when it was active"},
			jsonFlag()),
		Action: u.resolve,
	}
}

func (u *ui) resolve(c *cli.Context) error {
	name, _, _ := strings.Cut(strings.TrimSpace(c.Args().First()), "#") // a key's id names its DID too
	trust, err := network(c)
	if err != nil {
		return err
	}
	if strings.HasPrefix(strings.ToLower(name), "did:") {
		return u.resolveDID(c, newResolver(trust), name)
	}
	handle, err := did.ParseHandle(name)
	if err != nil {
		return usagef(c, "neither a DID nor a handle: %w", err)
	}
	if c.IsSet("follow") || c.IsSet("trusted") {
		return usagef(c, "--follow and --trusted are for a DID: a handle names the current one itself")
	}
	binding, err := newResolver(trust).ResolveHandle(c.Context, handle)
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

func (u *ui) resolveDID(c *cli.Context, r *resolver.Resolver, name string) error {
	id, err := did.Parse(name)
	if err != nil {
		return usage(c, err)
	}
	copies, err := u.trustedCopies(c, id)
	if err != nil {
		return err
	}
	if !c.Bool("follow") {
		doc, err := r.Resolve(c.Context, id)
		if err != nil {
			return withHint(err, "%s", publish.Advice(err, id))
		}
		if doc.Deactivated() {
			u.notef("this DID is deactivated, and authenticates nobody")
		}
		if err := u.result(c, doc, string(doc.JSON())); err != nil {
			return err
		}
		if _, superseded := doc.Successor(); !superseded {
			return nil
		}
	}
	chain, err := r.FollowTrusting(c.Context, id, copies...)
	err = u.reportChain(id, chain, err)
	if !c.Bool("follow") {
		return err
	}
	result := chainResult{Requested: id, Assurance: chain.Assurance, Hops: append([]resolver.Hop{}, chain.Hops...), Document: chain.Current}
	if err != nil {
		result.Error = err.Error()
		return u.failedResult(c, result, err)
	}
	result.Current = chain.Current.ID()
	return u.result(c, result, string(chain.Current.JSON()))
}

// failedResult returns err. With --json it prints result first, which says why.
func (u *ui) failedResult(c *cli.Context, result any, err error) error {
	if c.Bool("json") {
		return errors.Join(err, u.json(result))
	}
	return err
}

func (u *ui) trustedCopies(c *cli.Context, id did.DID) (copies []*did.Document, err error) {
	for _, path := range repeatedValues(c, "trusted") {
		text, err := u.readInput(path, did.MaxDocumentSize)
		if err != nil {
			return nil, fmt.Errorf("--trusted: %w", err)
		}
		doc, err := did.ParseDocument(text)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--trusted: %s: %w", path, err)
		case doc.Deactivated():
			return nil, withHint(fmt.Errorf("--trusted: %s is deactivated", path), "give a copy from when the DID was active")
		case doc.ID() != id && !resolver.MaySucceed(id, doc.ID()):
			return nil, fmt.Errorf("--trusted: %s is the document of %s, which cannot be on this chain", path, doc.ID())
		}
		copies = append(copies, doc)
	}
	return copies, nil
}

// reportChain notes each hop and the outcome of a walk from id, or explains its error.
func (u *ui) reportChain(id did.DID, chain resolver.Chain, err error) error {
	for _, hop := range chain.Hops {
		u.notef("superseded by %s (%s)", hop.To, hop.Assurance)
		id = hop.To
	}
	if err != nil {
		return withHint(fmt.Errorf("the chain fails: %w", err), "%s", chainAdvice(err, id))
	}
	if len(chain.Hops) > 0 {
		u.notef("the current DID is %s; assurance: %s (%s)", id, chain.Assurance, meaning(chain.Assurance))
	}
	if slices.ContainsFunc(chain.Hops, func(h resolver.Hop) bool { return h.Assurance == resolver.Unverified }) {
		u.notef("if a recovery key named a successor, check it with --trusted FILE, a copy of the old document from when it was active")
	}
	return nil
}

func chainAdvice(err error, last did.DID) string {
	is := func(kind error) bool { return errors.Is(err, kind) }
	switch {
	case is(resolver.ErrDeactivated):
		return "the identity is retired, and nothing takes its place"
	case is(resolver.ErrTooManyHops):
		return "start from a later DID, such as " + last.String()
	case slices.ContainsFunc([]error{resolver.ErrCycle, resolver.ErrStablePath, resolver.ErrConflict, resolver.ErrProof}, is):
		return "trust no successor that it names; ask the owner for the current DID by another channel"
	}
	return publish.Advice(err, last)
}

func meaning(a resolver.Assurance) string {
	return map[resolver.Assurance]string{
		resolver.Verified:          "each binding key named its successor",
		resolver.RecoveryVerified:  "a recovery key of the earlier copy named a successor",
		resolver.ProviderAsserted:  "a hop has no proof, and is only the word of the host",
		resolver.Unverified:        "nothing shows that it has the same owner",
		resolver.ExactHandle:       "the record and the document name each other",
		resolver.ProviderConfirmed: "the domain confirms the DID, but the document does not name this handle",
		resolver.DomainOnly:        "a did:web document names only the handle's domain",
	}[a]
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

func (u *ui) reportHandle(c *cli.Context, b resolver.Binding, err error) error {
	result := handleResult{b.Handle, b.DID, b.Status, b.Generation, b.Assurance, b.Document, ""}
	if errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		result.Error = err.Error()
		return u.failedResult(c, result, withHint(fmt.Errorf("%s is %s: %w", b.Handle, b.Assurance, err), "%s", handleAdvice(err, b)))
	}
	u.notef("%s is %s; assurance: %s (%s)", b.Handle, b.DID, b.Assurance, meaning(b.Assurance))
	return u.result(c, result, string(b.Document.JSON()))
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
