package a2a

import (
	"encoding/json"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/protocol/a2a"
)

// ResultOf joins a task's artifacts into one result, in the same way as calling an action does. Each
// artifact starts a new line of the text, and several data parts become a list.
func ResultOf(artifacts []a2a.Artifact) *client.Result {
	return collect(&client.Result{State: client.Done}, artifacts, nil)
}

// collect puts a task's artifacts and its last message, which may be nil, into result. Each of them
// starts a new line of the text. Several data parts become a list.
func collect(result *client.Result, artifacts []a2a.Artifact, last *a2a.Message) *client.Result {
	var text strings.Builder
	lines := printer{out: func(piece string) { text.WriteString(piece) }}

	var parts []a2a.Part
	for _, artifact := range artifacts {
		lines.printLine(artifactText(artifact))
		parts = append(parts, artifact.Parts...)
	}
	if last != nil {
		lines.printLine(messageText(last))
		parts = append(parts, last.Parts...)
	}
	result.Text = text.String()

	var data []json.RawMessage
	for _, part := range parts {
		if part.File != nil {
			result.Files = append(result.Files, client.File(*part.File))
		} else if part.Data != nil {
			data = append(data, part.Data)
		}
	}

	if len(data) == 1 {
		result.Data = data[0]
	} else if len(data) > 1 {
		result.Data, _ = json.Marshal(data) // Each item was decoded from JSON.
	}

	return result
}

// artifactText joins the parts of an artifact, which are chunks of one text.
func artifactText(artifact a2a.Artifact) string {
	return joinText(artifact.Parts, "")
}

// messageText gives each text part of a message its own line.
func messageText(message *a2a.Message) string {
	return joinText(message.Parts, "\n")
}

func joinText(parts []a2a.Part, separator string) string {
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, separator)
}

// A printer passes on each piece of an answer's text once, however often the agent repeats it.
type printer struct {
	// out gets the text. If it is nil, the printer does nothing.
	out func(string)
	// printed holds the text that has been passed on, by the id of its artifact.
	printed map[string]*strings.Builder
	// lastArtifact identifies the artifact that was printed last, by its entry in printed. It is nil
	// after any other text.
	lastArtifact *strings.Builder
	// midLine says that the text so far does not end with a newline.
	midLine bool
}

// printArtifacts prints what is new in whole artifacts.
func (p *printer) printArtifacts(artifacts []a2a.Artifact) {
	for _, artifact := range artifacts {
		p.printArtifact(artifact, false)
	}
}

// printArtifact prints a further chunk of an artifact, or else what is new in the whole artifact.
func (p *printer) printArtifact(artifact a2a.Artifact, isChunk bool) {
	if p.out == nil {
		return
	}
	if p.printed == nil {
		p.printed = map[string]*strings.Builder{}
	}

	text := artifactText(artifact)
	printed, continues := p.printed[artifact.ID]
	if continues && !isChunk {
		// A whole artifact continues the printed text only if it starts with that text.
		text, continues = strings.CutPrefix(text, printed.String())
	}
	if !continues {
		printed = &strings.Builder{}
		p.printed[artifact.ID] = printed
	}

	printed.WriteString(text)
	p.print(printed, text)
}

// printLine prints text at the start of a line.
func (p *printer) printLine(text string) {
	p.print(nil, text)
}

// print starts a new line, unless the text continues the artifact that was printed last.
func (p *printer) print(artifact *strings.Builder, text string) {
	if p.out == nil || text == "" {
		return
	}

	continuesLine := artifact != nil && artifact == p.lastArtifact
	if p.midLine && !continuesLine {
		text = "\n" + text
	}

	p.lastArtifact = artifact
	p.midLine = !strings.HasSuffix(text, "\n")
	p.out(text)
}
