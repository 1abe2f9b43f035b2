package identity

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

func resolveCommand(g *group) *cli.Command {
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
			&cli.GenericFlag{
				Name:  "trusted",
				Value: new(cmdline.Repeated),
				Usage: "take recovery keys from `FILE`, a copy of the document from when it was active",
			},
			cmdline.JSONFlag(),
		),
		Action: g.resolve,
	}
}

func (g *group) resolve(c *cli.Context) error {
	name := withoutFragment(strings.TrimSpace(c.Args().First()))

	trust, err := cmdline.Network(c)
	if err != nil {
		return err
	}

	source := cmdline.NewResolver(trust)
	if looksLikeDID(name) {
		return g.resolveDID(c, source, name)
	}

	return g.resolveHandle(c, source, name)
}

// looksLikeDID reports whether an argument is meant as a DID, valid or not.
func looksLikeDID(argument string) bool {
	return strings.HasPrefix(strings.ToLower(argument), "did:")
}

// withoutFragment lets a key's id stand for its DID.
func withoutFragment(argument string) string {
	name, _, _ := strings.Cut(argument, "#")

	return name
}

func (g *group) resolveDID(c *cli.Context, source *resolver.Resolver, name string) error {
	id, err := did.Parse(name)
	if err != nil {
		return cmdline.UsageError(c, err)
	}

	trusted, err := g.readTrustedCopies(c, id)
	if err != nil {
		return err
	}

	if c.Bool("follow") {
		return g.printCurrent(c, source, id, trusted)
	}

	return g.printRequested(c, source, id, trusted)
}

// readTrustedCopies reads the files of --trusted, which must be on the chain of id.
func (g *group) readTrustedCopies(c *cli.Context, id did.DID) ([]*did.Document, error) {
	var copies []*did.Document

	for _, path := range cmdline.RepeatedValues(c, "trusted") {
		text, err := g.ReadInput(path, did.MaxDocumentSize)
		if err != nil {
			return nil, fmt.Errorf("--trusted: %w", err)
		}

		doc, err := did.ParseDocument(text)
		if err != nil {
			return nil, fmt.Errorf("--trusted: %s: %w", path, err)
		}

		if doc.Deactivated() {
			err := fmt.Errorf("--trusted: %s is deactivated", path)

			return nil, terminal.WithHint(err, "give a copy from when the DID was active")
		}

		if doc.ID() != id && !resolver.MaySucceed(id, doc.ID()) {
			return nil, fmt.Errorf("--trusted: %s is the document of %s, which cannot be on this chain", path, doc.ID())
		}

		copies = append(copies, doc)
	}

	return copies, nil
}

// printRequested prints the document of id itself, and says what has become of a deactivated DID.
func (g *group) printRequested(c *cli.Context, source *resolver.Resolver, id did.DID, trusted []*did.Document) error {
	doc, err := source.Resolve(c.Context, id)
	if err != nil {
		return terminal.WithHint(err, "%s", advice.ForDocument(err, id))
	}

	if doc.Deactivated() {
		g.Notef("this DID is deactivated, and authenticates nobody")
	}

	if err := g.Result(c, doc, string(doc.JSON())); err != nil {
		return err
	}

	if _, superseded := doc.Successor(); !superseded {
		return checkRetirement(doc)
	}

	chain, err := source.FollowTrusting(c.Context, id, trusted...)

	return g.reportChain(id, chain, err)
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

	err := errors.New("the DID's binding key did not prove this document, so it is only the word of the host")

	return terminal.WithHint(err,
		"ask the owner by another channel; someone else may be able to write to %s", doc.ID().Host())
}

type chainResult struct {
	Requested did.DID            `json:"requested"`
	Current   did.DID            `json:"current,omitzero"`
	Assurance resolver.Assurance `json:"assurance"`
	Hops      []resolver.Hop     `json:"hops"`
	Document  *did.Document      `json:"document,omitempty"`
	Error     string             `json:"error,omitempty"`
}

// printCurrent prints the document at the end of id's chain.
func (g *group) printCurrent(c *cli.Context, source *resolver.Resolver, id did.DID, trusted []*did.Document) error {
	chain, chainErr := source.FollowTrusting(c.Context, id, trusted...)

	result := chainResult{Requested: id, Assurance: chain.Assurance, Hops: chain.Hops}
	if result.Hops == nil {
		result.Hops = []resolver.Hop{} // printed as [], and not as null
	}

	if err := g.reportChain(id, chain, chainErr); err != nil {
		result.Error = err.Error()

		return g.failWithResult(c, result, err)
	}

	result.Current = chain.Current.ID()
	result.Document = chain.Current

	return g.Result(c, result, string(chain.Current.JSON()))
}

// reportChain notes each hop of a walk from start, and then its outcome. It returns chainErr with a hint.
func (g *group) reportChain(start did.DID, chain resolver.Chain, chainErr error) error {
	last := start

	for _, hop := range chain.Hops {
		if hop.Assurance == resolver.Verified || hop.Assurance == resolver.RecoveryVerified {
			g.Notef("superseded by %s (%s)", hop.To, hop.Assurance)
		} else {
			g.Notef("said to be superseded by %s (%s: %s)", hop.To, hop.Assurance, advice.Meaning(hop.Assurance))
		}

		last = hop.To
	}

	if chainErr != nil {
		err := fmt.Errorf("the chain fails: %w", chainErr)

		return terminal.WithHint(err, "%s", advice.ForChain(chainErr, last))
	}

	if len(chain.Hops) > 0 {
		g.Notef("the current DID is %s; assurance: %s (%s)", last, chain.Assurance, advice.Meaning(chain.Assurance))
	}

	return nil
}

// failWithResult returns err. With --json it first prints result, which says why.
func (g *group) failWithResult(c *cli.Context, result any, err error) error {
	if !c.Bool("json") {
		return err
	}

	printErr := g.JSON(result)

	return errors.Join(err, printErr)
}
