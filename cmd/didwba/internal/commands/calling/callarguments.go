package calling

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

// arguments reads an action's arguments from a JSON object and from name=value words. A word
// replaces the object's member of the same name.
func (g *group) arguments(c *cli.Context, action *client.Action, words []string) (client.Arguments, error) {
	object, words, err := g.argumentObject(c, words)
	if err != nil {
		return nil, err
	}

	arguments, err := decodeArguments(object)
	if err != nil {
		return nil, fmt.Errorf("%w: the input must be one JSON object: %w", client.ErrArguments, err)
	}

	typed, err := action.ParseArguments(words)
	if err != nil {
		return nil, err
	}
	maps.Copy(arguments, typed)

	return arguments, nil
}

// argumentObject returns the text of the JSON object, and the words that are left. The object is
// the value of --input, or in the file that --input names, or else the first word.
func (g *group) argumentObject(c *cli.Context, words []string) (object []byte, rest []string, err error) {
	input := c.String("input")

	switch {
	case startsJSONObject(input):
		return []byte(input), words, nil
	case c.IsSet("input"):
		object, err = g.ReadInput(strings.TrimSpace(input), document.MaxSize)
		return object, words, err
	case len(words) > 0 && startsJSONObject(words[0]):
		return []byte(words[0]), words[1:], nil
	default:
		return []byte("{}"), words, nil
	}
}

func startsJSONObject(word string) bool {
	return strings.HasPrefix(strings.TrimSpace(word), "{")
}

func decodeArguments(text []byte) (client.Arguments, error) {
	if err := document.CheckJSON(text); err != nil {
		return nil, err
	}

	var arguments client.Arguments
	if err := json.Unmarshal(text, &arguments); err != nil {
		return nil, err
	}
	if arguments == nil {
		return nil, errors.New("it is null")
	}

	return arguments, nil
}
