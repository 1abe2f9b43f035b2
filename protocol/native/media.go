package native

import "encoding/json"

// Media describes an image, a chart or a scene.
type Media struct {
	ID string `json:"id"`
	// Kind is the site's name for the kind of media.
	Kind string `json:"kind"`
	// Source is set for an image.
	Source *Source `json:"source,omitempty"`
	// DataURL is set for a chart or a scene. It leads to the numbers or the scene graph.
	DataURL string   `json:"data_url,omitempty"`
	Regions []Region `json:"regions,omitempty"`
	// Raw is the description as it was received.
	Raw json.RawMessage `json:"-"`
}

// A Source is the original file of an image.
type Source struct {
	URL string `json:"url"`
	// Width and Height are in pixels.
	Width  int `json:"width"`
	Height int `json:"height"`
	// SHA256 is the hash of the file, in hexadecimal.
	SHA256 string `json:"sha256"`
}

// A Region is a named part of an image.
type Region struct {
	ID string `json:"id"`
	// URL leads to the cropped image. Its hash comes in the Content-Digest header of the response.
	URL string `json:"content_url"`
}
