package domain

import "testing"

func TestRegistrable(t *testing.T) {
	for hostname, want := range map[string]string{
		"localhost":         "localhost",
		"example.com":       "example.com",
		"a.b.example.com":   "example.com",
		"a.example.co.uk":   "example.co.uk",
		"co.uk":             "co.uk",
		"a.alice.github.io": "alice.github.io",
		"s3.amazonaws.com":  "s3.amazonaws.com",
	} {
		if got := Registrable(hostname); got != want {
			t.Errorf("%s belongs to %s, want %s", hostname, got, want)
		}
	}
}
