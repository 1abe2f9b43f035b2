package daemon

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

const (
	maxNameLength = 64
	// maxBaseNameLength leaves room for the number that makes a name unique.
	maxBaseNameLength = maxNameLength - 8
	// maxNamesInMessage bounds the names that an error lists.
	maxNamesInMessage = 10
)

// nameFor returns the name under which a new DID may join the state: wanted, or a default
// if that is empty. It refuses a DID or a name that would clash with another identity's.
func (s *state) nameFor(id did.DID, wanted string) (string, error) {
	wanted = strings.ToLower(strings.TrimSpace(wanted))

	isMalformed := strings.HasPrefix(wanted, "-") || strings.ContainsFunc(wanted, isBarredFromNames)
	if isMalformed || len(wanted) > maxNameLength {
		return "", errorf(agentd.CodeBadRequest,
			"a name has at most %d letters, digits, '.', '_' and '-', and does not start with '-'", maxNameLength)
	}

	for i := range s.Identities {
		other := &s.Identities[i]

		switch {
		case other.DID.URL() == id.URL():
			return "", errorf(agentd.CodeExists,
				"identity %s already exists as %s; nothing was changed", other.Name, other.DID)
		case wanted == "" && other.DID.Stable() == id.Stable():
			// Most likely the same command was run twice.
			return "", errorf(agentd.CodeExists,
				"identity %s already exists there, as %s; for a second one, give it a --name", other.Name, other.DID)
		case other.Name == wanted:
			return "", errorf(agentd.CodeExists,
				"an identity named %s already exists, as %s; pick another --name", other.Name, other.DID)
		}
	}

	if wanted == "" {
		return s.freeName(defaultName(id)), nil
	}

	return wanted, nil
}

// freeName returns base, with a number added if an identity has that name.
func (s *state) freeName(base string) string {
	taken := map[string]bool{}
	for i := range s.Identities {
		taken[s.Identities[i].Name] = true
	}

	name := base
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%.*s-%d", maxBaseNameLength, base, number)
	}

	return name
}

// listNames returns the first identities' names, for a message.
func (s *state) listNames() string {
	var names []string
	for i := range s.Identities {
		if i == maxNamesInMessage {
			names = append(names, "...")
			break
		}

		names = append(names, s.Identities[i].Name)
	}

	return strings.Join(names, ", ")
}

// defaultName makes a name from a DID's last segment before any fingerprint, or else from its host.
func defaultName(id did.DID) string {
	name := id.Hostname()
	if segments := id.Stable().Segments(); segments != nil {
		name = strings.ToLower(segments[len(segments)-1])
	}

	words := strings.FieldsFunc(name, isBarredFromNames)
	name = strings.TrimLeft(strings.Join(words, "-"), "-")
	name = name[:min(len(name), maxBaseNameLength)]

	return cmp.Or(name, "agent")
}

func isBarredFromNames(char rune) bool {
	isLetter := 'a' <= char && char <= 'z'
	isDigit := '0' <= char && char <= '9'

	return !isLetter && !isDigit && !strings.ContainsRune("._-", char)
}
