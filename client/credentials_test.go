package client

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/wire"
)

func TestCredentialsAsPeopleTypeThem(t *testing.T) {
	credentials := Credentials{}
	for _, text := range []string{
		"https://a.test replaced",
		"# keys\r\nHTTPS://A.test:443/  to#ken  # until May\r\n\r\nhttps://a.test\tx-api-key: k\t# ours\r\n" +
			"https://a.test X-Api-Key: k\r\nhttps://b.test Bearer 12:ab",
	} {
		if err := credentials.Read([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}

	want := map[wire.Origin]http.Header{
		wire.NewOrigin("https", "a.test"): {"Authorization": {"Bearer to#ken"}, "X-Api-Key": {"k"}},
		wire.NewOrigin("https", "b.test"): {"Authorization": {"Bearer 12:ab"}},
	}
	if !reflect.DeepEqual(credentials.byOrigin, want) {
		t.Errorf("got %v, want %v", credentials, want)
	}
}

func TestAmbiguousCredentialsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"https://a.test X-Api-Key:s3cret":                "a token or a header",
		"https://a.test X-Api-Key s3cret":                "no space",
		"https://a.test Basic s3cret":                    "no space",
		"https://a.test # s3cret":                        "want a token",
		"https://a.test s3cret\nhttps://A.test/ s3cret2": "entry 2: an earlier entry",
		"https://*.a.test s3cret":                        "no wildcard",
	} {
		err := new(Credentials).Read([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
