package serving

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/datafile"
)

// openGatewayData opens the data file in --data, or by default in the home. If the home has no
// place for the file, it warns and returns nil: the gateway is safe without one.
func openGatewayData(c *cli.Context, log *slog.Logger) (*datafile.File, error) {
	if c.IsSet("data") {
		file, err := datafile.Open(c.Context, c.String("data"))
		if err != nil {
			return nil, fmt.Errorf("--data: %w", err)
		}

		return file, nil
	}

	const noFile = "with no data file, a signature that is dated ahead waits for its date or gets a challenge; " +
		"give --data a folder that can be written"

	home, err := agentd.DefaultHome()
	if err != nil {
		log.Warn(noFile, "cause", err)
		return nil, nil
	}

	// All of a user's gateways share the file, so one that returns on another port finds it.
	file, err := datafile.Open(c.Context, filepath.Join(home, "gateway"))
	if errors.Is(err, datafile.ErrNoPlace) {
		log.Warn(noFile, "cause", err)
		return nil, nil
	}

	return file, err
}
