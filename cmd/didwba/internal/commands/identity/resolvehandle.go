package identity

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// resolveHandle is the resolve command for an argument that is no DID.
func (g *group) resolveHandle(c *cli.Context, source *resolver.Resolver, name string) error {
	handle, err := did.ParseHandle(name)
	if err != nil {
		return cmdline.UsageErrorf(c, "neither a DID nor a handle: %w", err)
	}

	if c.IsSet("follow") || c.IsSet("trusted") {
		return cmdline.UsageErrorf(c, "--follow and --trusted are for a DID: a handle names the current one itself")
	}

	binding, err := source.ResolveHandle(c.Context, handle)

	return g.reportHandle(c, binding, err)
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

// reportHandle prints what [resolver.Resolver.ResolveHandle] has returned.
func (g *group) reportHandle(c *cli.Context, binding resolver.Binding, resolveErr error) error {
	if errors.Is(resolveErr, context.Canceled) {
		return resolveErr
	}

	result := handleResult{
		Handle:     binding.Handle,
		DID:        binding.DID,
		Status:     binding.Status,
		Generation: binding.Generation,
		Assurance:  binding.Assurance,
		Document:   binding.Document,
	}

	if resolveErr != nil {
		result.Error = resolveErr.Error()

		err := fmt.Errorf("%s is %s: %w", binding.Handle, binding.Assurance, resolveErr)
		err = terminal.WithHint(err, "%s", handleAdvice(resolveErr, binding))

		return g.failWithResult(c, result, err)
	}

	meaning := advice.Meaning(binding.Assurance)
	g.Notef("%s is %s; assurance: %s (%s)", binding.Handle, binding.DID, binding.Assurance, meaning)

	return g.Result(c, result, string(binding.Document.JSON()))
}

func handleAdvice(err error, binding resolver.Binding) string {
	switch {
	case errors.Is(err, resolver.ErrUnconfirmed):
		return "do not take this name for that DID; its owner can link the two with 'didwba publish --handle'"
	case errors.Is(err, resolver.ErrRevoked), errors.Is(err, resolver.ErrSuspended):
		return "do not use this name; ask its owner for their DID"
	case errors.Is(err, resolver.ErrDeactivated):
		return "look for a successor with 'didwba resolve --follow " + binding.DID.String() + "'"
	case !binding.DID.IsZero():
		// The record was read, so the fault is with the document that it names.
		return advice.ForDocument(err, binding.DID)
	case errors.Is(err, resolver.ErrNotFound), errors.Is(err, resolver.ErrRecord):
		return "check the spelling; the owner publishes the record with 'didwba publish --handle'"
	}

	domain, _ := did.FromURL(binding.Handle.Domain())

	return advice.ForDocument(err, domain)
}
