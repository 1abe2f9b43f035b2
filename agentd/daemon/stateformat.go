package daemon

import (
	"time"

	"github.com/didwba/didwba/agentd"
)

// state is the content of state.json. It holds nothing secret. Its types are
// not the socket's, so that neither format changes by accident with the other.
type state struct {
	Version    int           `json:"version"`
	Identities []record      `json:"identities"`
	Grants     []grantRecord `json:"grants,omitempty"`
	// Loose are the entries that may be in a store, though no identity holds them.
	Loose []slot `json:"loose,omitempty"`
	// Home is the folder that this state was last written in.
	Home homeRecord `json:"home,omitzero"`
	// Borrowed are the entries that belong to a home of which this one is a copy.
	Borrowed []slot `json:"borrowed,omitempty"`
}

type homeRecord struct {
	Path   string `json:"path"`
	FileID string `json:"file_id"`
}

type keyRecord struct {
	ID         string `json:"id"`
	Thumbprint string `json:"thumbprint"`
	// Entry is random, so that two homes on one keyring never share an entry.
	Entry string `json:"entry,omitempty"`
}

// A slot is an entry of a store.
type slot struct {
	Store agentd.StoreName `json:"store"`
	Entry string           `json:"entry"`
}

type grantRecord struct {
	ID string `json:"id"`
	grantTerms
	Created time.Time `json:"created"`
}

type grantTerms struct {
	Identity        string          `json:"identity"`
	Socket          string          `json:"socket"`
	Allow           []string        `json:"allow"`
	Methods         []string        `json:"methods,omitempty"`
	Expires         time.Time       `json:"expires,omitzero"`
	UID             *int            `json:"uid,omitempty"`
	Legacy          bool            `json:"legacy,omitempty"`
	Approve         agentd.Approval `json:"approve,omitempty"`
	ApprovalSeconds int             `json:"approval_seconds,omitempty"`
}

// held returns every entry that belongs to an identity.
func (s *state) held() (entries []slot) {
	for i := range s.Identities {
		r := &s.Identities[i]
		entries = append(entries, r.Copies...)
		for _, k := range r.Keys {
			entries = append(entries, slot{r.Store, k.Entry})
		}
	}
	return entries
}
