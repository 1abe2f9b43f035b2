package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	defaultDrainTime = 20 * time.Second
	headerTimeout    = 10 * time.Second // also limits the TLS handshake
	stallTimeout     = 30 * time.Second // the longest silence within a request's body
	idleTimeout      = 2 * time.Minute
	maxHeaderBytes   = 64 << 10
)

// Config describes a server. With neither certificate files nor ACME, the server
// speaks plain HTTP.
type Config struct {
	// Listen is host:port. ":8080" means all interfaces, and "8080" means loopback.
	Listen string

	// CertFile and KeyFile name the PEM files of a certificate chain and its key.
	CertFile string
	KeyFile  string

	// ACME gets certificates automatically, in place of the files.
	ACME ACME

	// DrainTime is how long requests in flight get to finish at shutdown. The default
	// is 20 seconds.
	DrainTime time.Duration

	// Logger should come from [NewLogger]. The default is [slog.Default].
	Logger *slog.Logger
}

// Listen checks config, loads its certificate and binds its address.
func Listen(ctx context.Context, config Config) (*Server, error) {
	address, err := listenAddress(config.Listen)
	if err != nil {
		return nil, err
	}

	if config.DrainTime < 0 {
		return nil, fmt.Errorf("the drain time %s is negative", config.DrainTime)
	}

	server := newServer(config)
	if err := server.configureTLS(config); err != nil {
		return nil, err
	}

	server.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}

	return server, nil
}

// On returns a plain HTTP server for a listener that was made elsewhere. The server then
// owns the listener. On uses only the DrainTime and Logger of config.
func On(listener net.Listener, config Config) *Server {
	server := newServer(config)
	server.listener = listener

	return server
}

// newServer returns a server with no listener and no TLS.
func newServer(config Config) *Server {
	log := cmp.Or(config.Logger, slog.Default())

	return &Server{
		log:          log,
		drainTime:    cmp.Or(config.DrainTime, defaultDrainTime),
		stallTimeout: stallTimeout,

		// ReadTimeout and WriteTimeout are not set, because they would cut off long uploads
		// and streams. The type conn limits a client's silence instead.
		http: &http.Server{
			ReadHeaderTimeout: headerTimeout,
			IdleTimeout:       idleTimeout,
			MaxHeaderBytes:    maxHeaderBytes,
			ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
			ConnContext:       withConn,
			ConnState:         noteHijack,
		},
	}
}

// configureTLS sets up certificate files or ACME, if config asks for either.
func (s *Server) configureTLS(config Config) error {
	usesFiles := config.CertFile != "" || config.KeyFile != ""
	usesACME := len(config.ACME.Hosts) > 0

	switch {
	case usesFiles && usesACME:
		return errors.New("give certificate files or ACME hosts, not both")
	case usesFiles:
		s.keyPair = &keyPair{certFile: config.CertFile, keyFile: config.KeyFile}
		s.http.TLSConfig = &tls.Config{GetCertificate: s.keyPair.get, MinVersion: tls.VersionTLS12}

		return s.keyPair.load()
	case usesACME:
		tlsConfig, err := config.ACME.tlsConfig(s.log)
		if err != nil {
			return err
		}
		s.http.TLSConfig = tlsConfig

		return nil
	default:
		return nil
	}
}

// listenAddress turns an address as the user typed it into host:port.
func listenAddress(typed string) (string, error) {
	address := strings.TrimSpace(typed)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}

	if !hasNumericPort(address) {
		const want = "HOST:PORT, :PORT for all interfaces, or PORT for loopback"
		return "", fmt.Errorf("cannot listen on %q: want %s", typed, want)
	}

	return address, nil
}

func hasNumericPort(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}

	_, err = strconv.ParseUint(port, 10, 16)

	return err == nil
}
