package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
)

const maxNameLength = 64

// A candidate is an identity that is about to be stored.
type candidate struct {
	name  string // "" for the default
	store agentd.StoreName
	doc   *did.Document
	keys  []did.Credential // the first signs requests
}

func (d *Daemon) create(r *http.Request, m agentd.CreateRequest) (agentd.Identity, error) {
	made, err := did.Create(did.Template{Location: m.Location, Profile: m.Profile, W3CProof: m.W3CProof})
	if err != nil {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest, "%v", err)
	}
	return d.add(r.Context(), candidate{m.Name, m.Store, made.Document, slices.Compact([]did.Credential{made.Request, made.Binding})})
}

// add writes the keys first and the state last, so that no crash leaves an
// identity without its key.
func (d *Daemon) add(ctx context.Context, c candidate) (_ agentd.Identity, err error) {
	r := record{
		DID:        c.doc.ID(),
		Store:      cmp.Or(c.store, d.config.DefaultStore),
		Created:    time.Now().UTC().Truncate(time.Second),
		Document:   string(c.doc.JSON()),
		RequestKey: c.keys[0].ID,
	}
	store, err := d.keys.store(r.Store)
	if err != nil {
		return agentd.Identity{}, err
	}
	if _, err := d.state.get().nameFor(r.DID, c.name); err != nil { // before a passphrase is asked for
		return agentd.Identity{}, err
	}
	defer func() {
		if err != nil && !errors.Is(err, atomicfile.ErrUnsynced) {
			for _, key := range r.Keys {
				_ = store.Delete(context.WithoutCancel(ctx), key.Entry) // a leftover is unused, and still encrypted
			}
		}
	}()
	for _, key := range c.keys {
		entry := rand.Text()
		if err := store.Put(ctx, entry, key.Key); err != nil {
			return agentd.Identity{}, err
		}
		r.Keys = append(r.Keys, keyRecord{ID: key.ID, Thumbprint: key.Key.Public().Thumbprint(), Entry: entry})
	}
	err = d.state.update(func(s *state) (err error) {
		r.Name, err = s.nameFor(r.DID, c.name)
		s.Identities = append(s.Identities, r)
		return err
	})
	return r.public(), err
}

// nameFor returns the name under which id may join the state.
func (s *state) nameFor(id did.DID, wanted string) (string, error) {
	wanted = strings.ToLower(strings.TrimSpace(wanted))
	if len(wanted) > maxNameLength || strings.HasPrefix(wanted, "-") || strings.ContainsFunc(wanted, notInName) {
		return "", errorf(agentd.CodeBadRequest, "a name has at most %d letters, digits, '.', '_' and '-', and does not start with '-'", maxNameLength)
	}
	taken := map[string]bool{}
	for i := range s.Identities {
		r := &s.Identities[i]
		taken[r.Name] = true
		switch {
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
	base := defaultName(id)
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name, nil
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
