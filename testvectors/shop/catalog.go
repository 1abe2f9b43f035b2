package shop

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

// price is that of a kettle, in cents.
const price = 2500

func query(r *http.Request) (int, object) {
	var request struct {
		Operation string
		Limit     int
		Filter    struct {
			Text     string
			MaxPrice *int `json:"max_price_minor"`
			InStock  bool `json:"in_stock"`
		}
	}

	err := readBody(r, &request)
	if err != nil || request.Operation != "products.search" {
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT")
	}

	items := []object{}
	if request.Filter.MaxPrice == nil || *request.Filter.MaxPrice >= price {
		items = append(items, object{"id": "product:kettle", "name": "Kettle", "price_minor": price})
	}

	return http.StatusOK, object{"items": items, "count": len(items), "total": len(items)}
}

// ask answers NLWeb, which reports a failure with status 200.
func ask(r *http.Request) (int, object) {
	var request struct {
		Query struct{ Text string }
		Meta  struct{ Version string }
	}

	err := readBody(r, &request)
	if err != nil || request.Query.Text == "" {
		return http.StatusOK, object{
			"_meta": object{"response_type": "failure"},
			"error": object{"code": "INVALID_QUERY"},
		}
	}

	return http.StatusOK, object{
		"_meta":   object{"response_type": "answer"},
		"results": []object{{"identifier": "product:kettle", "description": "for " + request.Query.Text}},
	}
}

// page serves the kettle's page in the media type that was asked for, or else as HTML.
func page(w http.ResponseWriter, r *http.Request) {
	pages := map[string]string{
		"text/html":              "<h1>Kettle</h1>",
		"text/markdown":          "# Kettle",
		"application/agent+json": `{"id": "product:kettle"}`,
	}

	mediaType := r.Header.Get("Accept")
	if pages[mediaType] == "" {
		mediaType = "text/html"
	}

	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	fmt.Fprint(w, pages[mediaType]) //nolint:gosec // one of the three above
}

// Picture returns a black PNG. The kettle's picture is 8 by 8, and that of its lid is 4 by 2.
func Picture(width, height int) []byte {
	var file bytes.Buffer
	testenv.Check(png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))))

	return file.Bytes()
}

func (s *Shop) media(r *http.Request) (int, object) {
	base := s.URL + r.URL.EscapedPath()

	switch r.PathValue("id") {
	case "media:kettle/front":
		return http.StatusOK, object{
			"kind":    "image",
			"source":  object{"url": base + "/content", "sha256": fmt.Sprintf("%x", sha256.Sum256(Picture(8, 8)))},
			"regions": []object{{"id": "lid", "content_url": base + "/content?region=2,0,4,2"}},
		}
	case "media:sales":
		return http.StatusOK, object{"kind": "chart", "data_url": base + "/data"}
	default:
		return refuse(http.StatusNotFound, "MEDIA_NOT_FOUND")
	}
}

func chart(*http.Request) (int, object) {
	return http.StatusOK, object{"kind": "chart-data", "data": []int{3, 5}}
}

// content serves the kettle's picture, or a region of it.
func (s *Shop) content(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()

	region := cmp.Or(r.URL.Query().Get("region"), "0,0,8,8")

	var left, top, width, height int
	if _, err := fmt.Sscanf(region, "%d,%d,%d,%d", &left, &top, &width, &height); err != nil {
		http.Error(w, `{"error": {"code": "INVALID_REGION"}}`, http.StatusBadRequest)

		return
	}

	if s.fails(WrongImage) {
		width++
	}

	file := Picture(width, height)
	digest := sha256.Sum256(file)

	if s.fails(WrongRegion) {
		digest[0]++
	}

	w.Header().Set(wire.HeaderContentDigest, wire.FormatDigest(digest[:]))
	http.ServeContent(w, r, "kettle.png", time.Time{}, bytes.NewReader(file))
}
