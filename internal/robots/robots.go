// Package robots reads a robots.txt by RFC 9309, with the lines that AWAS adds.
//
// Call [Parse], then [File.Allows]. The AWAS lines are in [File.Hints].
package robots

import (
	"encoding/hex"
	"slices"
	"strings"
)

// MaxSize is how many bytes of a file are read. It is the least that RFC 9309 allows.
const MaxSize = 500 << 10

// A File is a robots.txt. The zero File allows everything.
type File struct {
	// Sitemaps are the links of the Sitemap lines, as they were written.
	Sitemaps []string
	Hints    Hints

	groups []group
}

// A group is some User-agent lines and the rules after them.
type group struct {
	// agents are product tokens in lower case, or *.
	agents []string
	rules  []rule
	// hasRuleLine is true once an Allow or Disallow line has come, even an empty one.
	// The next User-agent line then starts another group.
	hasRuleLine bool
}

// A rule is one Allow or Disallow line.
type rule struct {
	allow bool
	// literals are the parts of the pattern between its wildcards.
	literals []string
	// anchored is true if the pattern ends in $.
	anchored bool
	// length is that of the pattern. The longest rule that matches decides.
	length int
}

// Parse reads UTF-8 text. It never fails: a line that it does not understand is skipped.
func Parse(text []byte) *File {
	content := strings.TrimPrefix(withinLimit(text), "\ufeff")
	file := &File{}

	for line := range strings.FieldsFuncSeq(content, isLineBreak) {
		line = strings.TrimSpace(line)
		isComment := strings.HasPrefix(line, "#")

		key, value, ok := splitLine(line)
		if !ok {
			continue
		}

		// AWAS also writes its hints as comments, so that other readers ignore them.
		file.Hints.Set(key, value)
		if !isComment {
			file.addDirective(key, value)
		}
	}

	return file
}

func isLineBreak(r rune) bool {
	return r == '\n' || r == '\r'
}

// withinLimit returns the whole lines within [MaxSize]. A rule that was cut short would be another rule.
func withinLimit(text []byte) string {
	if len(text) <= MaxSize {
		return string(text)
	}

	start := string(text[:MaxSize+1])
	lastBreak := strings.LastIndexFunc(start, isLineBreak)

	return start[:lastBreak+1]
}

// splitLine returns the key of a line in lower case, and its value. It drops any # before the key, and any
// comment after the value.
func splitLine(line string) (key, value string, ok bool) {
	line = strings.TrimLeft(line, "#")
	line, _, _ = strings.Cut(line, "#")
	key, value, ok = strings.Cut(line, ":")

	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value), ok
}

func (f *File) addDirective(key, value string) {
	switch key {
	case "sitemap":
		f.Sitemaps = append(f.Sitemaps, value)
	case "user-agent":
		f.addAgent(value)
	case "allow", "disallow":
		f.addRule(value, key == "allow")
	}
}

func (f *File) addAgent(agent string) {
	if len(f.groups) == 0 || f.lastGroup().hasRuleLine {
		f.groups = append(f.groups, group{})
	}

	current := f.lastGroup()
	current.agents = append(current.agents, productToken(agent))
}

// addRule adds a rule to the current group. A rule before any group, or with no pattern, has no effect.
func (f *File) addRule(pattern string, allow bool) {
	if len(f.groups) == 0 {
		return
	}

	current := f.lastGroup()
	current.hasRuleLine = true
	if pattern != "" {
		current.rules = append(current.rules, newRule(pattern, allow))
	}
}

func (f *File) lastGroup() *group {
	return &f.groups[len(f.groups)-1]
}

// productToken returns an agent's name in lower case and without its version: examplebot for ExampleBot/1.0.
func productToken(agent string) string {
	if end := strings.IndexAny(agent, "/ \t"); end >= 0 {
		agent = agent[:end]
	}

	return strings.ToLower(agent)
}

// Names reports whether some group names an agent. The rules for that agent then replace those for *.
func (f *File) Names(agent string) bool {
	token := productToken(agent)

	return slices.ContainsFunc(f.groups, func(candidate group) bool { return slices.Contains(candidate.agents, token) })
}

// Allows reports whether an agent may request a URI, which is a path and a query as they are sent.
// The longest rule that matches decides, and Allow wins a tie.
func (f *File) Allows(agent, uri string) bool {
	token := "*"
	if f.Names(agent) {
		token = productToken(agent)
	}

	// A pattern can match a literal * only by its escape.
	uri = strings.ReplaceAll(normalizeEscapes(uri), "*", "%2A")
	if uri == "/robots.txt" {
		return true
	}

	deciding := rule{allow: true}
	for _, current := range f.groups {
		if !slices.Contains(current.agents, token) {
			continue
		}

		for _, candidate := range current.rules {
			if candidate.outranks(deciding) && candidate.matches(uri) {
				deciding = candidate
			}
		}
	}

	return deciding.allow
}

func newRule(pattern string, allow bool) rule {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	pattern = normalizeEscapes(pattern)

	length := len(pattern)
	if anchored {
		length++
	}

	return rule{allow: allow, literals: strings.Split(pattern, "*"), anchored: anchored, length: length}
}

// outranks reports whether the rule decides in place of another, if both match.
func (r rule) outranks(other rule) bool {
	if r.length == other.length {
		return r.allow
	}

	return r.length > other.length
}

// matches reports whether the rule's pattern matches a URI. It takes each literal at its first occurrence, so no
// pattern can make it backtrack.
func (r rule) matches(uri string) bool {
	rest, ok := strings.CutPrefix(uri, r.literals[0])
	if !ok {
		return false
	}

	afterWildcards := r.literals[1:]
	for i, literal := range afterWildcards {
		if r.anchored && i == len(afterWildcards)-1 {
			return strings.HasSuffix(rest, literal)
		}

		_, rest, ok = strings.Cut(rest, literal)
		if !ok {
			return false
		}
	}

	return !r.anchored || rest == ""
}

// normalizeEscapes spells a URI or a pattern in one way, so that the two can be compared byte for byte.
// It decodes each percent escape, unless the character would then have a special meaning.
func normalizeEscapes(text string) string {
	const (
		specialInPath  = "*%/?"
		specialInQuery = "*%&="
		escapeLength   = len("%2F")
	)

	var normalized strings.Builder
	special := specialInPath

	for text != "" {
		if text[0] == '?' {
			special = specialInQuery
		}

		character, isEscape := leadingEscape(text)

		switch {
		case !isEscape:
			normalized.WriteByte(text[0])
			text = text[1:]
		case strings.IndexByte(special, character) >= 0:
			normalized.WriteString(strings.ToUpper(text[:escapeLength]))
			text = text[escapeLength:]
		default:
			normalized.WriteByte(character)
			text = text[escapeLength:]
		}
	}

	return normalized.String()
}

// leadingEscape decodes the percent escape that text starts with, if it starts with one.
func leadingEscape(text string) (character byte, ok bool) {
	if len(text) < 3 || text[0] != '%' {
		return 0, false
	}

	decoded, err := hex.DecodeString(text[1:3])
	if err != nil {
		return 0, false
	}

	return decoded[0], true
}
