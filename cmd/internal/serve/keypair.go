package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/didwba/didwba/internal/textfile"
)

// A keyPair is a certificate that can be reread while handshakes use it.
type keyPair struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.current.Load(), nil }

func (k *keyPair) load() error {
	if k.certFile == "" || k.keyFile == "" {
		return errors.New("TLS needs both a certificate file and a key file")
	}
	// The error for a missing file would quote the key.
	if strings.Contains(k.certFile+k.keyFile, "-----BEGIN") {
		return errors.New("TLS needs the names of PEM files, not their contents")
	}
	chain, err := textfile.ReadPEM(k.certFile)
	if err != nil {
		return fmt.Errorf("the TLS certificate: %w", err)
	}
	key, err := textfile.ReadPEM(k.keyFile)
	if err != nil {
		return fmt.Errorf("the TLS key: %w", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("certificate %s with key %s: %w", k.certFile, k.keyFile, err)
	}
	k.current.Store(&pair)
	return nil
}
