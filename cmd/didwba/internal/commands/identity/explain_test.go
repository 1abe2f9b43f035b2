package identity

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver"
)

func TestARecoveryInTheWrongFolderNamesTheFlag(t *testing.T) {
	id := testenv.Must(did.Parse("did:wba:agents.test:alice"))
	cause := errors.Join(resolver.ErrNotFound, publish.ErrFileTaken)

	err := explainPublishing(nil, fmt.Errorf("%w: %w", publish.ErrNotHere, cause), id)
	if !strings.HasSuffix(err.Error(), "; check --dir, or move it away first") {
		t.Errorf("got %q", err)
	}
}
