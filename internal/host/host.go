// Package host serves a team's DID documents and handles, and takes signed uploads of them.
// Call [Open] for the handler. [Invite] and [List] are for the operator, and work on the data
// folder whether or not it is being served.
//
// An upload passes through http.go, which reads it; upload.go, which finds its account and stores
// the result; and rules.go, which decides what its key may change.
package host

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// Values of [Config.MaxAge].
const (
	// DefaultMaxAge is what zero stands for.
	DefaultMaxAge time.Duration = time.Minute
	// NoCaching sends max-age=0.
	NoCaching time.Duration = -1
)

// Config describes a host.
type Config struct {
	// Dir is the data folder. It is made if need be.
	Dir string
	// Origins are the https origins whose DIDs are hosted. An invite that names no host is for the first.
	Origins []wire.Origin
	// MaxAge is how long others may cache a document or a handle's record. Zero means [DefaultMaxAge].
	MaxAge time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// A Host is the [net/http.Handler] of one data folder.
type Host struct {
	folder       folder
	folderLock   *flock.Flock
	origins      []wire.Origin
	cacheControl string
	log          *slog.Logger
	now          func() time.Time

	// attempts counts uploads by client address, and changes the accepted ones by stable path.
	attempts rateLimiter
	changes  rateLimiter

	// uploadMu is held by an upload from its first look at the index until it is stored.
	// Readers do not take it, so they never wait for the disk.
	uploadMu sync.Mutex
	closed   bool

	// A change to the index needs both locks. To read it, either one is enough.
	indexMu sync.RWMutex
	index   index
}

// An index finds accounts. An account in it is never changed, only replaced.
type index struct {
	byPath   map[stablePath]*account
	byHandle map[did.Handle]*account
	// byURL has a nil entry for an abandoned successor.
	byURL map[string]*entry
	// spentInvites is keyed by an invite's hash.
	spentInvites map[string]bool
}

// CheckOrigin returns an error if no DID can name origin.
func CheckOrigin(origin wire.Origin) error {
	if _, err := did.FromURL(origin.String()); err != nil {
		return fmt.Errorf("%s can hold no DID: %w", origin, err)
	}

	return nil
}

// Open loads the data folder, and keeps other servers out of it until [Host.Close].
func Open(config Config) (*Host, error) {
	if config.Dir == "" || len(config.Origins) == 0 {
		return nil, errors.New("a host needs a data folder and an origin")
	}

	for _, origin := range config.Origins {
		if err := CheckOrigin(origin); err != nil {
			return nil, err
		}
	}

	host := newHost(config)

	if _, err := host.folder.prepare(); err != nil {
		return nil, err
	}

	locked, err := host.folderLock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another didwba host is serving %s; stop it, or use another data folder", config.Dir)
	}

	if err := host.load(); err != nil {
		closeErr := host.Close()

		return nil, errors.Join(err, closeErr)
	}

	return host, nil
}

func newHost(config Config) *Host {
	if config.MaxAge == 0 {
		config.MaxAge = DefaultMaxAge
	}

	if config.Logger == nil {
		config.Logger = slog.Default()
	}

	data := folder(config.Dir)

	return &Host{
		folder:       data,
		folderLock:   flock.New(data.lockFile()),
		origins:      config.Origins,
		cacheControl: fmt.Sprintf("max-age=%d", max(config.MaxAge, 0)/time.Second),
		log:          config.Logger,
		now:          time.Now,
		attempts:     rateLimiter{perMinute: attemptsPerMinute},
		changes:      rateLimiter{perMinute: changesPerMinute},
		index: index{
			byPath:       map[stablePath]*account{},
			byHandle:     map[did.Handle]*account{},
			byURL:        map[string]*entry{},
			spentInvites: map[string]bool{},
		},
	}
}

// load fills the index, tidies the folder, and records the origins for the operator's commands.
func (h *Host) load() error {
	accounts, err := h.folder.readAccounts()
	if err != nil {
		return err
	}

	for _, account := range accounts {
		h.addToIndex(account)
	}

	// A damaged invite should stop the start, and not an upload later on.
	if _, err := h.folder.readInvites(); err != nil {
		return err
	}

	hostList := manifest{fileHeader: fileHeader{Format: currentFormat}}
	for _, origin := range h.origins {
		hostList.Hosts = append(hostList.Hosts, origin.Host)
	}

	tidyErr := h.folder.removeTemporaryFiles()
	writeErr := writeFile(h.folder.manifestFile(), hostList)

	return errors.Join(tidyErr, writeErr)
}

// Close waits for an upload that is being stored, and frees the data folder.
func (h *Host) Close() error {
	h.uploadMu.Lock()
	defer h.uploadMu.Unlock()

	h.closed = true

	return h.folderLock.Close()
}

// firstHost returns the host of an invite that names none.
func (h *Host) firstHost() string { return h.origins[0].Host }

// addToIndex puts an account in the place of its earlier state.
func (h *Host) addToIndex(account *account) {
	h.indexMu.Lock()
	defer h.indexMu.Unlock()

	path := account.path()

	if earlier, ok := h.index.byPath[path]; ok {
		for _, id := range earlier.Abandoned {
			delete(h.index.byURL, id.URL())
		}
	}

	h.index.byPath[path] = account
	h.index.spentInvites[account.Invite] = true

	for _, id := range account.Abandoned {
		h.index.byURL[id.URL()] = nil
	}

	for _, stored := range account.entries() {
		h.index.byURL[stored.Document.ID().URL()] = &stored
	}

	for _, binding := range account.Handles {
		h.index.byHandle[binding.Handle] = account
	}
}

// entryAt returns the document at a public URL. For an abandoned successor it returns nil and true.
func (h *Host) entryAt(url string) (_ *entry, known bool) {
	h.indexMu.RLock()
	defer h.indexMu.RUnlock()

	found, known := h.index.byURL[url]

	return found, known
}

// accountAt returns the account of a stable path, or nil.
func (h *Host) accountAt(path stablePath) *account {
	h.indexMu.RLock()
	defer h.indexMu.RUnlock()

	return h.index.byPath[path]
}

// handleOwner returns the account that has claimed a handle, or nil.
func (h *Host) handleOwner(handle did.Handle) *account {
	h.indexMu.RLock()
	defer h.indexMu.RUnlock()

	return h.index.byHandle[handle]
}

// isSpent reports whether the invite with a hash has opened an account.
func (h *Host) isSpent(inviteHash string) bool {
	h.indexMu.RLock()
	defer h.indexMu.RUnlock()

	return h.index.spentInvites[inviteHash]
}
