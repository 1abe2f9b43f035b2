package daemon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

const maxNameLength = 64

// A candidate is an identity that is about to be stored.
type candidate struct {
	name  string // "" for the default
	store agentd.StoreName
	doc   *did.Document
	keys  []did.Credential // the first signs requests
}

func (d *Daemon) create(c *call, m agentd.CreateRequest) (agentd.Identity, error) {
	made, err := did.Create(did.Template{Location: m.Location, Profile: m.Profile, W3CProof: m.W3CProof})
	if err != nil {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest, "%v", err)
	}
	return d.add(c, candidate{m.Name, m.Store, made.Document, slices.Compact([]did.Credential{made.Request, made.Binding})})
}

func (d *Daemon) add(call *call, c candidate) (agentd.Identity, error) {
	r := record{
		DID:        c.doc.ID(),
		Store:      cmp.Or(c.store, d.config.DefaultStore),
		Created:    time.Now().UTC().Truncate(time.Second),
		Document:   string(c.doc.JSON()),
		RequestKey: c.keys[0].ID,
	}
	if _, err := d.state.get().nameFor(r.DID, c.name); err != nil { // before a passphrase is asked for
		return agentd.Identity{}, err
	}
	var keys []newKey
	for _, credential := range c.keys {
		stored, key := place(r.Store, credential)
		r.Keys, keys = append(r.Keys, stored), append(keys, key)
	}
	err := d.commit(call.Context(), keys, func(s *state) (err error) {
		r.Name, err = s.nameFor(r.DID, c.name)
		s.Identities = append(s.Identities, r)
		return err
	})
	call.event.Identity, call.event.Detail = r.Name, r.DID.String()
	return r.public(), err
}

// nameFor returns the name under which id may join the state.
func (s *state) nameFor(id did.DID, wanted string) (string, error) {
	wanted = strings.ToLower(strings.TrimSpace(wanted))
	if len(wanted) > maxNameLength || strings.HasPrefix(wanted, "-") || strings.ContainsFunc(wanted, notInName) {
		return "", errorf(agentd.CodeBadRequest, "a name has at most %d letters, digits, '.', '_' and '-', and does not start with '-'", maxNameLength)
	}
	for i := range s.Identities {
		switch r := &s.Identities[i]; {
		case r.DID.URL() == id.URL():
			return "", errorf(agentd.CodeExists, "identity %s already exists as %s; nothing was changed", r.Name, r.DID)
		case wanted == "" && r.DID.Stable() == id.Stable():
			// Most likely the same command, run twice.
			return "", errorf(agentd.CodeExists, "identity %s already exists there, as %s; for a second one, give it a --name", r.Name, r.DID)
		case r.Name == wanted:
			return "", errorf(agentd.CodeExists, "an identity named %s already exists, as %s; pick another --name", r.Name, r.DID)
		}
	}
	if wanted != "" {
		return wanted, nil
	}
	return s.freeName(defaultName(id)), nil
}

// freeName returns base, with a number if that is taken.
func (s *state) freeName(base string) string {
	taken := map[string]bool{}
	for i := range s.Identities {
		taken[s.Identities[i].Name] = true
	}
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%.*s-%d", maxNameLength-8, base, n)
	}
	return name
}

func defaultName(id did.DID) string {
	name := id.Hostname()
	if segments := id.Stable().Segments(); segments != nil {
		name = strings.ToLower(segments[len(segments)-1])
	}
	name = strings.TrimLeft(strings.Join(strings.FieldsFunc(name, notInName), "-"), "-")
	return cmp.Or(name[:min(len(name), maxNameLength-8)], "agent")
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
}
