package redisstore

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

func TestBadConfig(t *testing.T) {
	for want, configs := range map[string][]Config{
		"must look like": {
			{}, {URL: "localhost:6379"}, {URL: "http://:hunter2@localhost"}, {URL: "unix:///hunter2"}, {URL: "redis://"},
			{URL: "redis://:hunter2%@localhost"}, {URL: "redis://u:hunter2/x@localhost"}, {URL: "redis://u:1/hunter2@localhost"},
			{URL: "redis://u:1#hunter2@localhost"}, {URL: "redis://u:1?hunter2@localhost"}, {URL: "redis://:hunter2"},
			{URL: "redis://localhost/-1"}, {URL: "redis://localhost:65536"}, {URL: "redis://localhost?addr=localhost:x"},
			{URL: "redis://localhost,localhost"}, {URL: "rediss://localhost?db=1;skip_verify"},
		},
		"skip_verify": {{URL: "rediss://localhost?skip_verify"}, {URL: "valkeys://localhost?skip%5Fverify=true"}},
		"no options":  {{URL: "redis://localhost?password=hunter2"}, {URL: "redis://localhost?master_set=m"}},
		"no TLS":      {{URL: "redis://localhost", RootCAs: x509.NewCertPool()}},
		"prefix":      {{URL: "redis://localhost", Prefix: "{a}"}, {URL: "redis://localhost", Prefix: strings.Repeat("a", 65)}},
	} {
		for _, c := range configs {
			if _, err := c.options(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: got %v, want %q", c.URL, err, want)
			}
		}
	}
	if _, err := New(t.Context(), Config{}); err == nil {
		t.Error("New takes an empty config")
	}
}

func TestTLSAndPasswords(t *testing.T) {
	cert, file := testenv.Must(loopback.NewCertificate()), filepath.Join(t.TempDir(), "tls.pem")
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testenv.Must(x509.MarshalPKCS8PrivateKey(cert.TLS.PrivateKey))})
	testenv.Check(os.WriteFile(file, append(cert.PEM(), key...), 0o600))
	at := testenv.Redis(t, "--port", "0", "--tls-port", testenv.RedisPort, "--tls-cert-file", file, "--tls-key-file", file,
		"--tls-auth-clients", "no", "--requirepass", "hunter2/@",
		"--user", "gateway", "on", ">hunter3", "~didwba:*", "+@connection", "+info", "+cluster|slots", "+cluster|shards",
		"+eval", "+evalsha", "+time", "+@sortedset", "+@hash", "+@list", "+pexpire", "+pexpireat", "+del").Addr
	echoing := testenv.Redis(t, "--rename-command", "HELLO", "", "--rename-command", "AUTH", "").Addr

	for _, tt := range []struct {
		config Config
		want   string
	}{
		{Config{URL: "rediss://:hunter2%2F%40@" + at, RootCAs: cert.Pool()}, ""},
		{Config{URL: " VALKEYS://:hunter1@" + at + "/3\r\n", Password: "hunter2/@", RootCAs: cert.Pool()}, ""},
		{Config{URL: "rediss://gateway@" + at, Password: "hunter3", RootCAs: cert.Pool()}, ""},
		{Config{URL: "rediss://:hunter1@" + at, RootCAs: cert.Pool()}, "WRONGPASS"},
		{Config{URL: "rediss://" + at, RootCAs: cert.Pool()}, "NOAUTH"},
		{Config{URL: "rediss://gateway:hunter3@" + at, RootCAs: x509.NewCertPool()}, "certificate"},
		{Config{URL: "redis://:hunter1@" + echoing}, "unknown command"},
	} {
		s, log := open(t, tt.config)
		err := use(t.Context(), s)
		if (err == nil) != (tt.want == "") || !strings.Contains(log(), tt.want) || strings.Contains(fmt.Sprint(err, log()), "hunter") {
			t.Errorf("%q: got %v, want %q; log: %s", tt.config.URL, err, tt.want, log())
		}
	}
}

func TestDatabasesAndPrefixesAreApart(t *testing.T) {
	url, c := testenv.Redis(t).URL, fresh("alice")
	for _, tt := range []struct{ suffix, prefix, want string }{
		{"", "", admitted}, {"/0", "didwba:", replay}, {"/1", "", admitted}, {"?db=1", "", replay}, {"", "other:", admitted},
	} {
		s, _ := open(t, Config{URL: url + tt.suffix, Prefix: tt.prefix})
		if got := outcome(s.Spend(t.Context(), c)); got != tt.want {
			t.Errorf("%v: got %q", tt, got)
		}
	}
}
