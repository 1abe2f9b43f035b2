package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/didwba/didwba/internal/textfile"
)

// A keyPair is a certificate and its key from files. It can be reloaded while handshakes use it.
type keyPair struct {
	certFile string
	keyFile  string
	current  atomic.Pointer[tls.Certificate]
}

// get is a [tls.Config.GetCertificate].
func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return k.current.Load(), nil
}

// load reads the files. After an error, the current certificate is unchanged.
func (k *keyPair) load() error {
	if k.certFile == "" || k.keyFile == "" {
		return errors.New("TLS needs both a certificate file and a key file")
	}

	// If a key was given in place of a file's name, the error for a missing file would quote it.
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
