package webagent

import (
	"strings"

	"github.com/didwba/didwba/webagent/internal/description"
)

// A PathKind is what an agent has at a path.
type PathKind int

const (
	// OtherPath is one where the agent has nothing.
	OtherPath PathKind = iota
	// PagePath is that of the home page, llms.txt or robots.txt. A site may serve pages of its own there.
	PagePath
	// DescriptionPath is that of a protocol's description.
	DescriptionPath
	// EndpointPath is one where the agent takes calls.
	EndpointPath
	// PollPath is one where a caller fetches the result of its earlier message.
	PollPath
)

// KindOf returns what every agent has at the path of a URL. It is for a server that has other handlers on the same
// origin, and for an Authorizer that counts only calls against a quota.
func KindOf(path string) PathKind {
	switch {
	case path == description.A2APath, path == description.InboxPath:
		return EndpointPath
	case strings.HasPrefix(path, description.ActionsPrefix):
		return EndpointPath
	case strings.HasPrefix(path, description.PollPrefix):
		return PollPath
	case description.IsDescription(path):
		return DescriptionPath
	case description.IsPage(path):
		return PagePath
	default:
		return OtherPath
	}
}
