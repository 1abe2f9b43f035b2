package a2a

import (
	"encoding/json"
	"strings"

	"github.com/didwba/didwba/client"
)

// ResultOf joins a task's artifacts as the result of an action has them.
func ResultOf(artifacts []Artifact) *client.Result {
	return collect(&client.Result{State: client.Done}, artifacts, nil)
}

// collect puts a task's artifacts and its last message into a result. Each starts a
// line of the text, and several data parts make a list.
func collect(result *client.Result, artifacts []Artifact, last *Message) *client.Result {
	var text strings.Builder
	lines := printer{out: func(s string) { text.WriteString(s) }}
	var parts []Part
	for _, a := range artifacts {
		lines.print(nil, textOf(a.Parts, ""))
		parts = append(parts, a.Parts...)
	}
	if last != nil {
		lines.print(nil, textOf(last.Parts, "\n"))
		parts = append(parts, last.Parts...)
	}
	var data []json.RawMessage
	for _, p := range parts {
		if p.File != nil {
			result.Files = append(result.Files, client.File(*p.File))
		} else if p.Data != nil {
			data = append(data, p.Data)
		}
	}
	if result.Text = text.String(); len(data) == 1 {
		result.Data = data[0]
	} else if data != nil {
		result.Data, _ = json.Marshal(data) // its parts are JSON
	}
	return result
}

// textOf takes no separator for an artifact, whose parts are chunks of one text.
func textOf(parts []Part, separator string) string {
	var texts []string
	for _, p := range parts {
		if p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, separator)
}

// A printer passes on each piece of text once, however often the agent repeats it.
type printer struct {
	out     func(string)
	printed map[string]*strings.Builder // by artifact
	current *strings.Builder
	midLine bool
}

func (p *printer) artifact(a Artifact, isChunk bool) {
	if p.out == nil {
		return
	}
	if p.printed == nil {
		p.printed = map[string]*strings.Builder{}
	}
	text, earlier, continues := textOf(a.Parts, ""), p.printed[a.ID], isChunk
	if earlier != nil && !isChunk {
		text, continues = strings.CutPrefix(text, earlier.String())
	}
	if earlier == nil || !continues {
		earlier = &strings.Builder{}
		p.printed[a.ID] = earlier
	}
	earlier.WriteString(text)
	p.print(earlier, text)
}

// print starts a new line unless text continues the same artifact.
func (p *printer) print(artifact *strings.Builder, text string) {
	if p.out == nil || text == "" {
		return
	}
	if p.midLine && (artifact == nil || artifact != p.current) {
		text = "\n" + text
	}
	p.current, p.midLine = artifact, !strings.HasSuffix(text, "\n")
	p.out(text)
}
