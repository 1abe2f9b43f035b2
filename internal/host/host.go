// Package host serves a team's DID documents and handles, and takes signed
// uploads of them. Call [Open] for the handler. [Invite] and [List] are the
// operator's, and work on the data folder whether or not it is being served.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// DefaultMaxAge is how long others may cache a document or a handle's record.
const DefaultMaxAge = time.Minute

// Config describes a host.
type Config struct {
	// Dir is the data folder. It is made if need be.
	Dir string
	// Origins are the https origins whose DIDs are hosted. An invite that names no
	// host is for the first.
	Origins []wire.Origin
	// MaxAge goes into Cache-Control. Zero means [DefaultMaxAge], and less means 0.
	MaxAge time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// A Host is the [net/http.Handler] of one data folder.
type Host struct {
	folder       folder
	lock         *flock.Flock
	origins      []wire.Origin
	cacheControl string
	log          *slog.Logger
	now          func() time.Time

	attempts, changes limiter

	// An upload holds writing from its first look at the index to its commit, so
	// it needs mu only to change the index. Readers never wait for the disk.
	writing sync.Mutex
	closed  bool
	mu      sync.RWMutex
	index
}

// An index finds accounts. Those in it are never changed, only replaced.
type index struct {
	byPlace  map[place]*account
	byHandle map[did.Handle]*account
	byURL    map[string]*entry // nil for an abandoned successor
	spent    map[string]bool   // invites, by hash
}

// CheckOrigin says why no DID can be at origin.
func CheckOrigin(origin wire.Origin) error {
	if _, err := did.FromURL(origin.String()); err != nil {
		return fmt.Errorf("%s can hold no DID: %w", origin, err)
	}
	return nil
}

// Open loads the data folder, and keeps other servers out of it until [Host.Close].
func Open(c Config) (*Host, error) {
	if c.Dir == "" || len(c.Origins) == 0 {
		return nil, errors.New("a host needs a data folder and an origin")
	}
	for _, origin := range c.Origins {
		if err := CheckOrigin(origin); err != nil {
			return nil, err
		}
	}
	h := &Host{
		folder:       folder(c.Dir),
		lock:         flock.New(filepath.Join(c.Dir, "host.lock")),
		origins:      c.Origins,
		cacheControl: fmt.Sprintf("max-age=%d", max(0, cmp.Or(c.MaxAge, DefaultMaxAge))/time.Second),
		log:          cmp.Or(c.Logger, slog.Default()),
		now:          time.Now,
		attempts:     limiter{perMinute: attemptsPerMinute},
		changes:      limiter{perMinute: changesPerMinute},
		index:        index{map[place]*account{}, map[did.Handle]*account{}, map[string]*entry{}, map[string]bool{}},
	}
	if _, err := h.folder.prepare(); err != nil {
		return nil, err
	}
	switch locked, err := h.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the data folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("another didwba host is serving %s; stop it, or use another data folder", c.Dir)
	}
	if err := h.load(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Host) load() error {
	accounts, err := h.folder.accounts()
	if err != nil {
		return err
	}
	for _, a := range accounts {
		h.put(a)
	}
	if _, err := h.folder.invites(); err != nil {
		return err
	}
	m := manifest{header: current}
	for _, origin := range h.origins {
		m.Hosts = append(m.Hosts, origin.Host)
	}
	return errors.Join(h.folder.sweep(), writeFile(h.folder.manifestFile(), m))
}

// Close waits for an upload that is being stored, and frees the data folder.
func (h *Host) Close() error {
	h.writing.Lock()
	defer h.writing.Unlock()
	h.closed = true
	return h.lock.Close()
}

// put adds a to the index, in place of its earlier state.
func (h *Host) put(a *account) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := h.byPlace[a.place()]; old != nil {
		for _, id := range old.Abandoned {
			delete(h.byURL, id.URL())
		}
	}
	h.byPlace[a.place()], h.spent[a.Invite] = a, true
	for _, id := range a.Abandoned {
		h.byURL[id.URL()] = nil
	}
	for _, e := range a.entries() {
		h.byURL[e.Document.ID().URL()] = &e
	}
	for _, b := range a.Handles {
		h.byHandle[b.Handle] = a
	}
}
