// Package testvectors has no API. Its JSON files are did:wba test vectors for any
// implementation, in the format that README.md gives. Its tests run them, and
// other implementations' requests, against this module.
package testvectors
