package anp_test

import (
	"fmt"
	"log"
	"net/url"

	"github.com/didwba/didwba/protocol/anp"
)

// A base resolves links against the address of a document. A client.Document does so too.
type base struct{ url *url.URL }

func (b base) Resolve(link string) string {
	address, err := b.url.Parse(link)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return ""
	}
	return address.String()
}

func ExampleReadDescription() {
	address, err := url.Parse("https://hotel.example/ad.json")
	if err != nil {
		log.Fatal(err)
	}

	// This description is in the older JSON-LD form.
	description := anp.ReadDescription([]byte(`{
		"@type": "ad:AgentDescription",
		"name": "Hotel",
		"ad:interfaces": [{"@type": "ad:StructuredInterface", "protocol": "YAML", "url": "booking.yaml"}]
	}`), base{url: address})

	fmt.Println(description.Name, description.Interfaces[0].URL)
	// Output: Hotel https://hotel.example/booking.yaml
}
