package shop

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

const price = 2500

func kettle() object { return object{"id": "product:kettle", "name": "Kettle", "price_minor": price} }

func query(r *http.Request) (int, object) {
	var q struct {
		Operation string
		Limit     int
		Filter    struct {
			Text     string
			MaxPrice *int `json:"max_price_minor"`
			InStock  bool `json:"in_stock"`
		}
	}
	if !read(r, &q) || q.Operation != "products.search" {
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT")
	}
	items := []object{}
	if q.Filter.MaxPrice == nil || *q.Filter.MaxPrice >= price {
		items = append(items, kettle())
	}
	return http.StatusOK, object{"items": items, "count": len(items), "total": len(items)}
}

func ask(r *http.Request) (int, object) {
	var q struct {
		Query struct{ Text string }
		Meta  struct{ Version string }
	}
	if !read(r, &q) || q.Query.Text == "" {
		return http.StatusOK, object{"_meta": object{"response_type": "failure"}, "error": object{"code": "INVALID_QUERY"}}
	}
	return http.StatusOK, object{"_meta": object{"response_type": "answer"}, "results": []object{{"identifier": "product:kettle", "description": "for " + q.Query.Text}}}
}

func page(w http.ResponseWriter, r *http.Request) {
	pages := map[string]string{"text/html": "<h1>Kettle</h1>", "text/markdown": "# Kettle", "application/agent+json": `{"id": "product:kettle"}`}
	mediaType := r.Header.Get("Accept")
	if pages[mediaType] == "" {
		mediaType = "text/html"
	}
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	fmt.Fprint(w, pages[mediaType]) //nolint:gosec // one of the three above
}

// Picture is a PNG. The kettle's is 8 by 8, and its lid is 4 by 2.
func Picture(width, height int) []byte {
	var file bytes.Buffer
	testenv.Check(png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))))
	return file.Bytes()
}

func (s *Shop) media(r *http.Request) (int, object) {
	at := s.URL + r.URL.EscapedPath()
	switch r.PathValue("id") {
	case "media:kettle/front":
		return http.StatusOK, object{
			"kind":    "image",
			"source":  object{"url": at + "/content", "sha256": fmt.Sprintf("%x", sha256.Sum256(Picture(8, 8)))},
			"regions": []object{{"id": "lid", "content_url": at + "/content?region=2,0,4,2"}},
		}
	case "media:sales":
		return http.StatusOK, object{"kind": "chart", "data_url": at + "/data"}
	}
	return refuse(http.StatusNotFound, "MEDIA_NOT_FOUND")
}

func chart(*http.Request) (int, object) {
	return http.StatusOK, object{"kind": "chart-data", "data": []int{3, 5}}
}

func (s *Shop) content(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x, y, width, height := 0, 0, 8, 8
	region := r.URL.Query().Get("region")
	if _, err := fmt.Sscanf(region, "%d,%d,%d,%d", &x, &y, &width, &height); err != nil && region != "" {
		http.Error(w, `{"error": {"code": "INVALID_REGION"}}`, http.StatusBadRequest)
		return
	}
	if s.fails(WrongImage) {
		width++
	}
	file := Picture(width, height)
	sum := sha256.Sum256(file)
	if s.fails(WrongRegion) {
		sum[0]++
	}
	w.Header().Set(wire.HeaderContentDigest, wire.FormatDigest(sum[:]))
	http.ServeContent(w, r, "kettle.png", time.Time{}, bytes.NewReader(file))
}
