package openapi

import (
	"fmt"

	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent/internal/description"
	"github.com/didwba/didwba/webagent/internal/uncheckable"
)

// Static is the public descriptions of a service, for a web server that has only files.
type Static struct {
	// Files holds the descriptions of ANP and AWAS, llms.txt and the A2A card, by URL path. The card names an
	// endpoint that only a running agent has, and is there to be signed.
	Files map[string][]byte
	// Skipped names the actions that AWAS cannot describe without a running agent.
	Skipped []string
	// Unchecked names each part of an action's schema that does not compile. The action is described and served all
	// the same, but an agent cannot check that part of its arguments.
	Unchecked []string
	// Described is how many of the Offered actions are public.
	Described int
	Offered   int
}

// Describe returns the service's static descriptions. With rules they have only the actions that
// [Service.ActionsUnder] shows to the public. The rules may be nil.
func (s *Service) Describe(rules *policy.Policy) Static {
	config := s.descriptionConfig(rules)
	config.Static = true
	catalog := description.New(config)

	static := Static{Files: catalog.StaticFiles(), Described: len(catalog.ShownIDs("")), Offered: len(s.offered)}

	for _, offered := range s.offered {
		if _, ok := s.AWASRoute(offered.ID); !ok {
			static.Skipped = append(static.Skipped, offered.ID+": AWAS cannot describe its request without the gateway")
		}

		for _, part := range uncheckable.Parts(offered.Input) {
			static.Unchecked = append(static.Unchecked, fmt.Sprintf("%s: %v", offered.ID, part))
		}
	}

	return static
}

// CheckSigned returns an error unless the signed ANP description and A2A card were made for this service, under some
// policy. read returns the signed copy of the description at a URL path.
func (s *Service) CheckSigned(read func(path string) ([]byte, error)) error {
	catalog := description.New(s.descriptionConfig(nil))

	for _, path := range description.SignablePaths() {
		signed, err := read(path)
		if err != nil {
			return err
		}

		if err := catalog.CheckSigned(path, signed); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}

	return nil
}

func (s *Service) reportOversizedDescriptions() {
	for _, path := range description.New(s.descriptionConfig(nil)).OversizedPaths() {
		s.Skipped = append(s.Skipped, path+" is larger than the 8 MiB that clients read; leave some operations out")
	}
}

// descriptionConfig describes the service as an agent does whose Routes are the service. The rules may be nil.
func (s *Service) descriptionConfig(rules *policy.Policy) description.Config {
	config := description.Config{
		Origin:      s.origin,
		Name:        s.name,
		Description: s.description,
		Version:     s.version,
		FreeForm:    s.freeForm,
		Routes:      s,
	}

	actions := s.Actions(nil)
	if rules != nil {
		actions = s.ActionsUnder(rules, nil)
		config.Levels = rules.Levels()
	}

	for _, action := range actions {
		config.Actions = append(config.Actions, description.Action{
			ID:          action.ID,
			Description: action.Description,
			ReadOnly:    action.ReadOnly,
			InputSchema: action.InputSchema,
			Level:       action.Level,
			Hidden:      action.Hidden,
		})
	}

	return config
}
