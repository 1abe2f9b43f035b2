// Package robots reads a robots.txt by RFC 9309, with the lines that AWAS adds.
// Call [Parse], then [File.Allows].
package robots

import (
	"encoding/hex"
	"slices"
	"strings"
)

// MaxSize is how much of a file is read: the least that RFC 9309 allows.
const MaxSize = 500 << 10

// A File is a robots.txt. The zero File allows everything.
type File struct {
	Sitemaps []string
	Hints    Hints
	groups   []group
}

type group struct {
	agents []string // product tokens in lower case, or *
	rules  []rule
	closed bool // a rule has come, so the next agent starts another group
}

type rule struct {
	parts    []string // what lies between the wildcards
	anchored bool
	length   int
	allow    bool
}

// Parse reads UTF-8 text. It never fails: a line that means nothing is skipped.
func Parse(text []byte) *File {
	isBreak := func(r rune) bool { return r == '\n' || r == '\r' }
	content := string(text[:min(len(text), MaxSize+1)])
	if len(content) > MaxSize { // half a rule is another rule
		content = content[:strings.LastIndexFunc(content, isBreak)+1]
	}
	f := &File{}
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(content, "\ufeff"), isBreak) {
		line, commented := strings.CutPrefix(strings.TrimSpace(line), "#")
		line, _, _ = strings.Cut(strings.TrimLeft(line, "#"), "#")
		key, value, ok := strings.Cut(line, ":")
		if key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value); !ok {
			continue
		}
		if f.Hints.Set(key, value); !commented {
			f.add(key, value)
		}
	}
	return f
}

func (f *File) add(key, value string) {
	last := len(f.groups) - 1
	switch key {
	case "sitemap":
		f.Sitemaps = append(f.Sitemaps, value)
	case "user-agent":
		if last < 0 || f.groups[last].closed {
			f.groups, last = append(f.groups, group{}), last+1
		}
		f.groups[last].agents = append(f.groups[last].agents, token(value))
	case "allow", "disallow":
		if last < 0 {
			return
		}
		if f.groups[last].closed = true; value != "" {
			f.groups[last].rules = append(f.groups[last].rules, newRule(value, key == "allow"))
		}
	}
}

// token drops the version from a name such as ExampleBot/1.0.
func token(agent string) string {
	if i := strings.IndexAny(agent, "/ \t"); i >= 0 {
		agent = agent[:i]
	}
	return strings.ToLower(agent)
}

// Names reports whether a group names an agent, whose rules then replace those for *.
func (f *File) Names(agent string) bool {
	agent = token(agent)
	return slices.ContainsFunc(f.groups, func(g group) bool { return slices.Contains(g.agents, agent) })
}

// Allows reports whether an agent may request a path, with its query, as it is sent.
// The longest rule that matches decides, and Allow wins a tie.
func (f *File) Allows(agent, uri string) bool {
	if agent = token(agent); !f.Names(agent) {
		agent = "*"
	}
	uri = strings.ReplaceAll(canonical(uri), "*", "%2A")
	best := rule{allow: true}
	for _, g := range f.groups {
		if !slices.Contains(g.agents, agent) {
			continue
		}
		for _, r := range g.rules {
			if (r.length > best.length || r.length == best.length && r.allow) && r.matches(uri) {
				best = r
			}
		}
	}
	return best.allow || uri == "/robots.txt"
}

func newRule(pattern string, allow bool) rule {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	pattern = canonical(pattern)
	r := rule{parts: strings.Split(pattern, "*"), anchored: anchored, length: len(pattern), allow: allow}
	if anchored {
		r.length++
	}
	return r
}

// matches takes each part at its first place, so that no pattern makes it backtrack.
func (r rule) matches(uri string) bool {
	rest, ok := strings.CutPrefix(uri, r.parts[0])
	for i := 1; ok && i < len(r.parts); i++ {
		if r.anchored && i == len(r.parts)-1 {
			return strings.HasSuffix(rest, r.parts[i])
		}
		_, rest, ok = strings.Cut(rest, r.parts[i])
	}
	return ok && (!r.anchored || rest == "")
}

// canonical decodes each escape but those whose character would mean something else.
func canonical(s string) string {
	var out strings.Builder
	kept := "*%/?"
	for i := 0; i < len(s); i++ {
		if s[i] == '?' {
			kept = "*%&="
		}
		if s[i] == '%' && i+2 < len(s) {
			if c, err := hex.DecodeString(s[i+1 : i+3]); err == nil {
				if strings.IndexByte(kept, c[0]) >= 0 {
					c = []byte(strings.ToUpper(s[i : i+3]))
				}
				out.Write(c)
				i += 2
				continue
			}
		}
		out.WriteByte(s[i])
	}
	return out.String()
}
