package daemon

import (
	"errors"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
)

// checkKeys reads each key and keeps none.
func (d *Daemon) checkKeys(c *call, _ api.Empty) ([]agentd.HeldKey, error) {
	r, err := d.state.get().find(c.URL.Query().Get("name"))
	if err != nil {
		return nil, err
	}
	held := []agentd.HeldKey{}
	for _, k := range r.Keys {
		key := agentd.HeldKey{ID: k.ID, Thumbprint: k.Thumbprint}
		switch _, err := d.keys.load(c.Context(), r, k); {
		case errors.Is(err, keystore.ErrMissing), errors.Is(err, keystore.ErrDamaged):
			key.Problem = &agentd.Error{Code: codeOf(err), Message: err.Error()}
		case err != nil:
			return nil, err // the store's fault, which each further key would wait for again
		}
		held = append(held, key)
	}
	return held, nil
}
