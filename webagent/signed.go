package webagent

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// The paths of the descriptions that can be signed: that of ANP, and the A2A card.
const (
	SignableDescription = pathDescription
	SignableCard        = a2a.CardPath
)

// UseSigned has the agent serve signed copies in place of its public descriptions. Call it
// before serving. read returns the copy for a path, and is called again for each new policy.
//
// It refuses copies of another file. Whether they suit a policy is up to [Agent.Current].
func (a *Agent) UseSigned(read func(path string) ([]byte, error)) error {
	for _, path := range []string{SignableDescription, SignableCard} {
		signed, err := read(path)
		if err != nil {
			return err
		}
		if err := a.checkSigned(path, signed); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}

	a.readSigned = read
	return nil
}

// checkSigned accepts a copy that some policy would make the public description.
func (a *Agent) checkSigned(path string, signed []byte) error {
	if !isSigned(signed) {
		return errors.New("it is not signed")
	}

	claimed := document.Lenient[struct {
		Description string
		Skills      []struct{ ID string }
	}](signed)

	listed := map[string]bool{}
	for _, skill := range claimed.Skills {
		listed[skill.ID] = true
	}

	v := view{Agent: a, shown: a.actions, saysMore: strings.HasSuffix(claimed.Description, moreNote)}
	if v.saysMore {
		v.shown = slices.DeleteFunc(slices.Clone(a.actions), func(one *action) bool { return !listed[one.ID] })
	}

	if !sameContent(signed, v.page(path).body) {
		return errors.New("it was signed for another file, origin or choice of operations")
	}
	return nil
}

// adoptSigned takes the signed copies that say exactly what is public. Any other would show
// reserved actions, or hide public ones.
func (c *Catalog) adoptSigned() error {
	if c.agent.readSigned == nil {
		return nil
	}

	var faults []error
	for _, path := range []string{SignableDescription, SignableCard} {
		signed, err := c.agent.readSigned(path)

		switch {
		case err != nil:
			faults = append(faults, err)
		case !isSigned(signed) || !sameContent(signed, c.page(c.publicKey(path)).body):
			faults = append(faults, fmt.Errorf("the signed %s is not what this policy makes public", path))
		default:
			c.signed[path] = newPage(typeJSON, signed)
		}
	}

	return errors.Join(faults...)
}

func isSigned(description []byte) bool {
	members := document.Lenient[document.Object](description)

	return members.Get("proof") != nil || members.Get("signatures") != nil
}

// sameContent compares a signed copy with a description, but for what signing adds.
func sameContent(signed, description []byte) bool {
	got, errSigned := jcs.Transform(encode(without(signed, "did", "proof", "signatures")))
	want, errDescription := jcs.Transform(description)

	return errSigned == nil && errDescription == nil && bytes.Equal(got, want)
}
