package testvectors

import (
	"encoding/json"
	"time"
)

// formatVersion changes when a runner for the old format would go wrong.
const formatVersion = 1

type file[T any] struct {
	Version int `json:"version"`
	Cases   []T `json:"cases"`
}

type documentCase struct {
	Name           string          `json:"name"`
	DID            string          `json:"did"`
	URL            string          `json:"url"`
	Document       json.RawMessage `json:"document"`
	Expect         string          `json:"expect"`
	Authentication []string        `json:"authentication"`
}

type requestCase struct {
	Name     string    `json:"name"`
	Document string    `json:"document"` // the name of a documentCase
	Now      time.Time `json:"now"`
	Request  request   `json:"request"`
	Expect   string    `json:"expect"`
	Signing  *signing  `json:"signing,omitempty"`
}

type request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body_base64"`
}

type signing struct {
	KeyID     string `json:"keyid"`
	Curve     string `json:"curve"`
	Secret    string `json:"private_key_hex"`
	Created   int64  `json:"created"`
	Nonce     string `json:"nonce"`
	Legacy    bool   `json:"legacy"`
	Base      string `json:"signature_base"`
	Canonical bool   `json:"canonical"`
}
