package identity

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/textfile"
)

func inspectCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "list a document's usable keys and its problems, offline",
		ArgsUsage: "FILE",
		Description: "The result is always JSON. It fails if the document is invalid, or if its\n" +
			"problems leave no usable key. FILE may be - for stdin.\n\n" +
			"Example: didwba inspect did.json",
		Flags:  []cli.Flag{cmdline.JSONFlag()},
		Action: g.inspect,
	}
}

type inspectResult struct {
	DID            string   `json:"did"`
	Authentication []string `json:"authentication"`
	Problems       []string `json:"problems"`
}

func (g *group) inspect(c *cli.Context) error {
	report, err := g.inspectFile(c.Args().First())
	if err != nil {
		return err
	}

	// An empty list is printed as [], and not as null.
	result := inspectResult{DID: report.ID, Authentication: []string{}, Problems: []string{}}

	if report.Err != nil {
		result.Problems = append(result.Problems, report.Err.Error())
	} else {
		for _, method := range report.Document.Authentication() {
			result.Authentication = append(result.Authentication, method.ID)
		}
	}
	result.Problems = append(result.Problems, report.Problems...)

	if err := g.JSON(result); err != nil {
		return err
	}

	if len(result.Authentication) == 0 && len(result.Problems) > 0 {
		return errors.New("this document authenticates nobody: " + result.Problems[0])
	}

	return nil
}

// inspectFile counts a file that is too large as an invalid document, and not as a failure to read.
func (g *group) inspectFile(path string) (did.Report, error) {
	text, err := g.ReadInput(path, did.MaxDocumentSize)
	if errors.Is(err, textfile.ErrTooLarge) {
		return did.Report{Err: err}, nil
	}
	if err != nil {
		return did.Report{}, err
	}

	return did.Inspect(text), nil
}
