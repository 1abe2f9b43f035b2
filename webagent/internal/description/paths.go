package description

import (
	"slices"

	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/anp"
	"github.com/didwba/didwba/protocol/awas"
)

// The paths at which an agent takes calls.
const (
	A2APath   = "/.well-known/didwba/a2a"
	InboxPath = agentjson.InboxPath
	// PollPrefix is followed by the id of a message.
	PollPrefix = InboxPath + "/"
	// ActionsPrefix is followed by the id of an action.
	ActionsPrefix = "/.well-known/didwba/actions/"
)

// The paths of the pages that no protocol's package names.
const (
	anpPath     = "/.well-known/didwba/ad.json"
	openAPIPath = "/.well-known/didwba/openapi.json"
	homePath    = "/"
	llmsPath    = "/llms.txt"
	robotsPath  = "/robots.txt"
)

func descriptionPaths() []string {
	return []string{
		anp.CollectionPath, anpPath, openAPIPath, awas.ManifestPath, agentjson.DescriptionPath, a2a.CardPath,
	}
}

// SignablePaths returns the paths of the descriptions that can be signed: that of ANP, and the A2A card.
func SignablePaths() []string {
	return []string{anpPath, a2a.CardPath}
}

// IsDescription reports whether a path is that of a protocol's description.
func IsDescription(path string) bool {
	return slices.Contains(descriptionPaths(), path)
}

// IsPage reports whether a path is that of the home page, llms.txt or robots.txt.
func IsPage(path string) bool {
	return path == homePath || path == llmsPath || path == robotsPath
}
