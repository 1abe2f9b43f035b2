package publish

import (
	"errors"
	"fmt"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
)

// These errors, for [errors.Is], mean that a call was set up wrongly. Nothing was changed.
var (
	ErrNoTarget   = errors.New("no target is given, and none is remembered")
	ErrNoFolder   = errors.New("a deploy command needs a folder to deploy")
	ErrBadService = errors.New("the service is not valid")
	ErrBadHandle  = errors.New("the handle is not on the DID's domain")
	ErrOldDaemon  = errors.New("the daemon is older than this program")
)

// These errors describe the web server. The first three wrap their cause, which is usually
// one of package resolver's errors.
var (
	// ErrNotLive means that the public URL does not serve the new document.
	ErrNotLive = errors.New("not live")
	// ErrUnreadable means that the live document could not be fetched. It might be newer than this
	// machine's, so nothing was written.
	ErrUnreadable = errors.New("the live document cannot be read, so nothing was published")
	// ErrNotHere means that a recovery has neither a local document nor a live one to start from.
	ErrNotHere = errors.New("the identity is not here, so its live document is needed")
	// ErrOtherVersion is the cause of [ErrNotLive] when an earlier file or a cached copy is served.
	ErrOtherVersion = errors.New("another version of the document is served")
	// ErrInviteNeeded matches a [HostError] that asks for [Config.Invite].
	ErrInviteNeeded = errors.New("the host wants an invite")
)

// These errors mean that something is published which this machine must not write over.
var (
	// ErrUnknownVersion means that the DID's document was changed from elsewhere, as when
	// an old backup is restored or a plain DID is made on two machines.
	ErrUnknownVersion = errors.New("the published version is unknown to this machine")
	// ErrDeactivated means that the DID was ended from elsewhere.
	ErrDeactivated = errors.New("the DID is deactivated")
	// ErrSuperseded means that the DID was given a successor from elsewhere.
	ErrSuperseded = errors.New("the DID is superseded")
	// ErrUnproved means that someone who can write at the host has named a successor.
	ErrUnproved = errors.New("no key proved the DID's successor")
	// ErrEdited means that someone who can write at the host has changed the document.
	ErrEdited = errors.New("the published document was edited with no key")
	// ErrURLTaken stops an identity's first publish, unless [Config.Replace] is set.
	ErrURLTaken = errors.New("the public URL serves the document of another DID")
	// ErrFileTaken usually means that the target is the wrong folder.
	ErrFileTaken = errors.New("the target holds the document of another DID")
	// ErrNotADocument means that the target holds some other file in the document's place.
	ErrNotADocument = errors.New("the target holds a file that is not a DID document")
)

// An UnfinishedError means that the daemon has recorded a change that is not in force yet.
// Nothing is lost. The same call finishes a rotation, a recovery or a deactivation, and
// [Publisher.Publish] finishes a change of a service or a handle. For a new recovery key,
// see [Publisher.SetRecoveryKey].
type UnfinishedError struct {
	// Err is what stopped the change, such as [ErrNotLive].
	Err error
}

func (e *UnfinishedError) Error() string { return e.Err.Error() }

// Unwrap returns e.Err.
func (e *UnfinishedError) Unwrap() error { return e.Err }

// unfinished wraps err in an [UnfinishedError], unless it is nil.
func unfinished(err error) error {
	if err == nil {
		return nil
	}

	return &UnfinishedError{Err: err}
}

// A CachedError means that caches may serve a document without the new key for too long to wait.
// The old key signs until the rotation is resumed, after Until.
type CachedError struct {
	Until time.Time
}

func (e *CachedError) Error() string {
	return "the host lets caches keep the document without the new key until " + e.Until.Format(time.RFC3339)
}

// A HostError is a didwba host's refusal.
type HostError struct {
	// URL is the host's origin.
	URL string
	// Status is the HTTP status.
	Status int
	// Code and Message are the host's own.
	Code    string
	Message string
}

func (e *HostError) Error() string { return fmt.Sprintf("%s refused: %.500s", e.URL, e.Message) }

// Is reports whether target is [ErrInviteNeeded] and the host asked for an invite.
func (e *HostError) Is(target error) bool {
	return target == ErrInviteNeeded && e.Code == hosting.CodeNeedInvite
}

// A KeyFileError refuses to write over the only copy of a recovery key.
type KeyFileError struct {
	Path string
	// Owner is the DID that the key was made for.
	Owner did.DID
}

func (e *KeyFileError) Error() string {
	return fmt.Sprintf("%s is the only copy of a recovery key of %s, and was left alone", e.Path, e.Owner)
}

// A kindError has its own message, and matches one of the package's Err values.
type kindError struct {
	kind   error
	detail error
}

func (e *kindError) Error() string { return e.detail.Error() }

func (e *kindError) Unwrap() []error { return []error{e.kind, e.detail} }

// errorOfKind is [fmt.Errorf] for an error that also matches kind.
func errorOfKind(kind error, format string, args ...any) error {
	return &kindError{kind: kind, detail: fmt.Errorf(format, args...)}
}
