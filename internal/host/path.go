package host

import (
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/did"
)

// A stablePath is what a DID has in common with its successors, in the one spelling that also
// covers every method and letter case. It has one owner, so that no two members can have names
// that look alike.
type stablePath struct {
	// Host is empty only in an invite for the first origin.
	Host string `json:"host,omitempty"`
	// Path has slashes between its segments, and is empty for a bare domain.
	Path string `json:"path"`
}

func stablePathOf(id did.DID) stablePath {
	return stablePath{Host: id.Host(), Path: strings.ToLower(spelledPath(id))}
}

// spelledPath returns the segments of id's stable path in their own letter case.
func spelledPath(id did.DID) string {
	return strings.Join(id.Stable().Segments(), "/")
}

func (p stablePath) String() string { return formatLocation(p.Host, p.Path) }

// formatLocation joins a host and a path, either of which may be empty.
func formatLocation(host, path string) string {
	if host != "" && path == "" {
		return host
	}

	return host + "/" + path
}

// withDefaultHost fills in a missing host.
func (p stablePath) withDefaultHost(host string) stablePath {
	if p.Host == "" {
		p.Host = host
	}

	return p
}

// check refuses a path whose documents could have the URL of another path's, or of the host's own routes.
func (p stablePath) check() error {
	for segment := range strings.SplitSeq(p.Path, "/") {
		switch {
		case strings.Contains(segment, "%"):
			return errors.New("a hosted path has no escapes")
		case segment == ".well-known" || segment == "did.json":
			return fmt.Errorf("the segment %q is reserved", segment)
		case strings.HasPrefix(segment, "e1_") || strings.HasPrefix(segment, "k1_"):
			return errors.New("no segment of a stable path starts with e1_ or k1_, as key fingerprints do")
		}
	}

	return nil
}

// resembles reports whether people would take handle for this path's, as they would
// alice.example.com for example.com/agents/alice.
func (p stablePath) resembles(handle did.Handle) bool {
	hostname, _, _ := strings.Cut(p.Host, ":")
	lastSegment := p.Path[strings.LastIndexByte(p.Path, '/')+1:]

	return hostname == handle.Domain() && lastSegment == handle.Local()
}
