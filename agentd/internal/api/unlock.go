package api

// FullUnlock is all that the body of POST /v1/unlock can have.
type FullUnlock struct {
	Unlock
	// PassphraseBytes stands in for a passphrase that is not UTF-8, which a JSON
	// string cannot carry.
	PassphraseBytes []byte `json:"passphrase_base64,omitempty"`
	// StoreOnly opens the file store, and ends no lock.
	StoreOnly bool `json:"store_only,omitempty"`
}
