package description

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/staticpage"
)

// UseSigned serves a signed copy in place of the public description at one of the [SignablePaths]. The copy must say
// exactly the same, since any other would show reserved actions or hide public ones. Call it before serving.
func (c *Catalog) UseSigned(path string, signed []byte) error {
	if !isSigned(signed) || !sameContent(signed, c.Public(path)) {
		return fmt.Errorf("the signed %s is not what this policy makes public", path)
	}

	c.signed[path] = staticpage.New(staticpage.JSON, signed)

	return nil
}

// CheckSigned accepts a signed copy that would be the public description under some choice of levels.
func (c *Catalog) CheckSigned(path string, signed []byte) error {
	if !isSigned(signed) {
		return errors.New("it is not signed")
	}

	claimed := document.Lenient[struct {
		Description string
		Skills      []struct{ ID string }
	}](signed)

	isListed := map[string]bool{}
	for _, skill := range claimed.Skills {
		isListed[skill.ID] = true
	}

	// Only a copy that says that there are more actions may leave some out.
	saysMore := strings.HasSuffix(claimed.Description, moreNote)
	expected := c.viewOf(func(action *Action) bool { return !saysMore || isListed[action.ID] })
	expected.saysMore = saysMore

	if !sameContent(signed, expected.page(path).Body) {
		return errors.New("it was signed for another file, origin or choice of operations")
	}

	return nil
}

func isSigned(description []byte) bool {
	members := document.Lenient[document.Object](description)

	return members.Get("proof") != nil || members.Get("signatures") != nil
}

// sameContent compares a signed copy with a description, but for the members that signing adds.
func sameContent(signed, description []byte) bool {
	members := slices.DeleteFunc(document.Lenient[document.Object](signed), func(member document.Member) bool {
		return member.Name == "did" || member.Name == "proof" || member.Name == "signatures"
	})

	got, err := jcs.Transform(members.JSON())
	if err != nil {
		return false
	}

	want, err := jcs.Transform(description)

	return err == nil && bytes.Equal(got, want)
}
