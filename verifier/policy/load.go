package policy

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/verifier"
)

const (
	maxLevels    = 1000
	maxLevelName = 64
)

// A loader builds a policy from the nodes of its file.
type loader struct {
	reader
	policy *Policy
	// defaultRates are the quotas of every level that does not set its own.
	defaultRates rates
}

// load builds a policy from the file and from the rest of config.
func load(config Config) (*Policy, error) {
	decoded, err := textfile.ReadAnyEncoding(bytes.NewReader(config.File), "the policy", MaxFileSize)
	if err != nil {
		return nil, err
	}
	text := string(decoded)

	root, err := parseYAML(text)
	if err != nil {
		return nil, likeliestCause(text, err)
	}

	file := &loader{policy: new(Policy)}
	top := file.members(root, "the policy", "version", "levels", "deny", "quotas", "routes", "follow_successors")

	file.checkVersion(top["version"])

	followSuccessors := file.flag(top["follow_successors"], "follow_successors")
	if followSuccessors || config.FollowSuccessors {
		file.policy.successors = newSuccessors(config.Resolver)
	}

	file.defaultRates = file.loadRates(top["quotas"], rates{}, "did", "domain")
	if config.Quota != (verifier.Rate{}) {
		file.defaultRates.perDID = config.Quota
	}

	for _, node := range file.list(top["levels"], "levels") {
		file.loadLevel(node)
	}

	// The default level must exist before the routes are read, since a route may name it.
	if err := file.loadAllowPatterns(config.Allow); err != nil {
		return nil, err
	}

	file.loadDenyList(top["deny"])

	for _, node := range file.list(top["routes"], "routes") {
		file.loadRoute(node)
	}

	if file.err != nil {
		return nil, likeliestCause(text, file.err)
	}

	return file.policy, nil
}

// likeliestCause returns err, unless the text has a fault that an editor does not show. A wrong
// kind of space gives the YAML another structure, and an error about that structure would confuse.
func likeliestCause(text string, err error) error {
	if fault := invisibleFault(text); fault != nil {
		return fault
	}

	return err
}

func (l *loader) checkVersion(node *yaml.Node) {
	if node != nil && l.text(node, "version") != "1" {
		l.failf(node, "version must be 1")
	}
}

func (l *loader) loadLevel(node *yaml.Node) {
	members := l.members(node, "a level", "name", "dids", "domains", "quotas")
	if members["name"] == nil {
		l.failf(node, "a level needs a name")
		return
	}

	name := parseValue(&l.reader, members["name"], "the level name", parseLevelName)

	switch {
	case l.policy.levelNamed(name) != nil:
		l.failf(members["name"], "there is already a level named %s", name)
	case len(l.policy.levels) == maxLevels:
		l.failf(node, "more than %d levels", maxLevels)
	}

	quotas := l.loadRates(members["quotas"], l.defaultRates, "did", "domain", "level")
	added := l.policy.addLevel(name, quotas)

	l.eachPattern(members, func(node *yaml.Node, key patternKey, listed *pattern) {
		listed.level = added

		first := l.policy.allow(key, listed)
		if first.level != added {
			l.failf(node, "%s is already in the level %s, on line %d", listed.text, first.level.name, first.line)
		}
	})
}

// loadAllowPatterns gives the default level to the patterns of [Config.Allow].
func (l *loader) loadAllowPatterns(patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}

	granted := l.policy.levelNamed(defaultLevel)
	if granted == nil {
		granted = l.policy.addLevel(defaultLevel, l.defaultRates)
	}

	for _, text := range patterns {
		text = strings.TrimSpace(text)

		key, err := parseDIDPattern(text)
		if err != nil {
			return fmt.Errorf("the allow pattern %.100q: %w", text, err)
		}

		l.policy.allow(key, &pattern{text: text, level: granted})
	}

	return nil
}

func (l *loader) loadDenyList(node *yaml.Node) {
	members := l.members(node, "deny", "dids", "domains")

	l.eachPattern(members, func(_ *yaml.Node, key patternKey, denied *pattern) {
		l.policy.denied.addDenial(key, denied)
	})
}

// eachPattern calls add for each pattern in the members "dids" and "domains".
func (l *loader) eachPattern(members mapping, add func(*yaml.Node, patternKey, *pattern)) {
	readMember := func(name string, parse func(string) (patternKey, error)) {
		for _, node := range l.list(members[name], name) {
			key := parseValue(&l.reader, node, "the pattern", parse)
			if l.err != nil {
				return
			}

			add(node, key, &pattern{text: l.text(node, "the pattern"), line: node.Line})
		}
	}

	readMember("dids", parseDIDPattern)
	readMember("domains", parseDomainPattern)
}

func (l *loader) loadRoute(node *yaml.Node) {
	members := l.members(node, "a route", "path", "methods", "level", "open")
	if members["path"] == nil {
		l.failf(node, "a route needs a path")
		return
	}

	loaded := &route{line: node.Line}
	loaded.path = parseValue(&l.reader, members["path"], "the path", parseRoutePath)
	loaded.methods = l.loadMethods(members["methods"])

	hasLevel := members["level"] != nil
	if hasLevel {
		loaded.needs = parseValue(&l.reader, members["level"], "the level", l.parseLevel)
	}

	isOpen := l.flag(members["open"], "open")
	if isOpen == hasLevel { // Both are given, or neither is.
		l.failf(node, "a route needs either level: NAME or open: true, and not both")
	}

	if err := l.policy.routes.add(loaded); err != nil {
		l.failf(node, "%w", err)
	}
}

// loadMethods returns nil, which means all methods, if the member is absent.
func (l *loader) loadMethods(node *yaml.Node) []string {
	if node == nil {
		return nil
	}

	var methods []string
	for _, item := range l.list(node, "methods") {
		methods = append(methods, parseValue(&l.reader, item, "the method", parseMethod))
	}

	if methods == nil {
		l.failf(node, "methods is empty: leave it out for all methods")
	}

	return methods
}

// loadRates reads a "quotas" mapping with the known members. Absent ones keep their defaults.
func (l *loader) loadRates(node *yaml.Node, defaults rates, known ...string) rates {
	members := l.members(node, "quotas", known...)

	return rates{
		perDID:    l.loadRate(members["did"], defaults.perDID),
		perDomain: l.loadRate(members["domain"], defaults.perDomain),
		perLevel:  l.loadRate(members["level"], defaults.perLevel),
	}
}

func (l *loader) loadRate(node *yaml.Node, defaultRate verifier.Rate) verifier.Rate {
	if node == nil {
		return defaultRate
	}

	text := l.text(node, "the quota")
	if strings.EqualFold(text, "none") {
		return verifier.Rate{}
	}

	rate, err := verifier.ParseRate(text)
	if err != nil {
		l.failf(node, "%w, or none", err)
	}

	return rate
}

// parseLevel finds the level that a route names.
func (l *loader) parseLevel(text string) (*level, error) {
	named := l.policy.levelNamed(strings.ToLower(text))
	if named == nil {
		return nil, errors.New("levels has none of that name")
	}

	return named, nil
}

// parseLevelName accepts only what is safe in a header, a log and a metric's label.
func parseLevelName(text string) (string, error) {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_"

	name := strings.ToLower(text)
	if len(name) > maxLevelName || strings.Trim(name, allowed) != "" {
		return "", fmt.Errorf("want at most %d ASCII letters, digits, - and _", maxLevelName)
	}

	return name, nil
}

func parseBool(text string) (bool, error) {
	switch {
	case strings.EqualFold(text, "true"):
		return true, nil
	case strings.EqualFold(text, "false"):
		return false, nil
	default:
		return false, errors.New("want true or false")
	}
}
