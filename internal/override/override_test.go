package override

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

const (
	formType      = "application/x-www-form-urlencoded"
	jsonType      = "application/json"
	multipartType = "multipart/form-data; boundary=edge"
)

func describe(found Set) string {
	if found == All {
		return "all"
	}

	return strings.Join(slices.Collect(found.Methods()), " ")
}

func scan(header http.Header, body string, pieceSize int) string {
	scanner := NewScanner(header)
	if scanner == nil {
		return ""
	}

	for piece := range slices.Chunk([]byte(body), pieceSize) {
		scanner.Scan(piece)
	}
	scanner.End()

	return describe(scanner.Found())
}

func expect(t *testing.T, header http.Header, body, want string) {
	t.Helper()

	for _, pieceSize := range []int{1, 7, 1 << 20} {
		if got := scan(header, body, pieceSize); got != want {
			t.Errorf("%v, %.200q in pieces of %d: found %q, want %q", header, body, pieceSize, got, want)
		}
	}
}

func typed(contentType string) http.Header { return http.Header{"Content-Type": {contentType}} }

func TestFormsAndQueries(t *testing.T) {
	for want, forms := range map[string][]string{
		"DELETE": {
			"_method=DELETE", "a=1&_METHOD=delete&b", "a=1;_method=Delete", "%5f%6Det%68od=%44ELETE", ".method=DELETE",
			"++_method=+DELETE%0A", "[_method]=DELETE", "_method[]=DELETE", "_method%00x=DELETE", "a=%&_method=DELETE",
		},
		"PUT DELETE": {"_method=PUT&_method=DELETE"},
		"OTHER":      {"_method=card", "_method=" + strings.Repeat("x", 99)},
		"all":        {"_method=po%C5%BFt", "[_method]a=b]=DELETE"},
		"": {
			"", "_method", "_method=&a=DELETE", "method=DELETE", "pay_method=DELETE", "_methods=DELETE",
			"a[_method]=DELETE", "a=_method=DELETE", "a=%26_method%3DDELETE",
		},
	} {
		for _, form := range forms {
			expect(t, typed(formType), form, want)

			if got := describe(InQuery("/a?" + form)); got != want {
				t.Errorf("the query %q: found %q, want %q", form, got, want)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	for want, bodies := range map[string][]string{
		"DELETE": {
			`{"_method":"DELETE"}`, `{"a":{"b":["}\"\\"]}, "_method" : "delete", "c":"PUT"}`,
			`{"\u005fmeth\u006Fd":"\u0044ELETE"}`, `{"_method":["DELETE"]}`,
		},
		"all": {`{"_method":"po\u017ft"}`},
		"": {
			`{"a":{"_method":"DELETE"}}`, `[{"_method":"DELETE"}]`, `{"a":"_method","b":"DELETE"}`,
			`{"a":"\"_method\":\"DELETE\""}`, `{"_method":null,"a":"DELETE"}`, `{"url":"/?a&_method=DELETE"}`,
		},
	} {
		for _, body := range bodies {
			expect(t, typed(jsonType), body, want)
		}
	}
}

func part(headers, content string) string {
	return "--edge\r\n" + headers + "\r\n\r\n" + content + "\r\n"
}

func TestMultipart(t *testing.T) {
	const named = "Content-Disposition: form-data; name="
	const closing = "--edge--\r\n"

	file := part(named+`"f"; filename="_method"; filename*=utf-8''a`, named+"\"_method\"\r\n\r\nDELETE")

	for want, bodies := range map[string][]string{
		"DELETE": {
			part(named+`"_method"`, "DELETE"), file + part(named+"_METHOD", "delete"),
			part(named+`'.method'`, "DELETE"),
			part(named+`"\_method"`, "DELETE"), part("Content-ID: _method", "DELETE"),
			part("Content-Disposition: form-data; name*=utf-8''%5Fmethod", "DELETE"),
			part(named+`="_method"`, "DELETE"), part(named+"a", "b"+part(named+"_method", "DELETE")),
		},
		"all": {
			part(named+"\"_met\r\nhod\"", "DELETE"), "--edge\n" + named + "_method\n\nDELETE\n",
			part(named+"_method\r\nContent-Transfer-Encoding: base64", "REVMRVRF"),
			closing + part(named+"_method", "DELETE"), closing + named + "_method\r\n\r\nDELETE\r\n",
			part(named+strings.Repeat(" ", maxPartHeaders)+"_method", "DELETE"),
		},
		"": {file, part(named+`"pay_method"`, "DELETE"), part(named+`"_method"`, "")},
	} {
		for _, body := range bodies {
			expect(t, typed(multipartType), body+closing, want)
		}
	}
}

func TestAnHonestUpload(t *testing.T) {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	testenv.Must(testenv.Must(writer.CreateFormFile("photo", "100% café.jpg")).Write(make([]byte, 100<<10)))
	testenv.Check(writer.WriteField("_method", "put"))
	testenv.Check(writer.Close())

	expect(t, typed(writer.FormDataContentType()), body.String(), "PUT")
}

func TestContentTypes(t *testing.T) {
	const form = "_method=PUT"

	expect(t, http.Header{}, form, "PUT")
	expect(t, typed("text/plain; charset=utf-16"), form, "")
	expect(t, typed("Application/X-WWW-Form-Urlencoded; charset=UTF-8"), form, "PUT")
	expect(t, http.Header{"Content-Type": {"text/plain", formType}}, form, "PUT")
	expect(t, http.Header{"Content-Type": {"text/plain"}, "Connection": {"Content-Type"}}, form, "PUT")
	expect(t, typed("text/plain; a=/json"), `{"_method":"PUT"}`, "PUT")
	expect(t, typed("multipart/form-data; boundary=----WebKitFormBoundary7MA4"), "", "")

	for _, unclear := range []string{
		jsonType + "; charset=utf-16", formType + `; charset="IBM037"`, "multipart/form-data",
		multipartType + "; boundary=b", "multipart/form-data; boundary_a=b; boundary=c",
	} {
		expect(t, typed(unclear), form, "all")
	}
}

func compressed(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	testenv.Must(writer.Write([]byte(text)))
	testenv.Check(writer.Close())

	return out.String()
}

func TestCompressedBodies(t *testing.T) {
	header := http.Header{"Content-Type": {jsonType}, "Content-Encoding": {"gzip"}}

	expect(t, header, compressed(`{"a":"b"}`), "")
	expect(t, header, compressed(`{"_method":"PUT"}`), "PUT")
	expect(t, header, compressed(`{"_met`)+compressed(`hod":"PUT"}`), "PUT")
	expect(t, header, `{"not":"compressed"}`, "all")
	expect(t, header, compressed(strings.Repeat(" ", 2*freeExpansion)), "all")

	header.Set("Content-Encoding", "br")
	expect(t, header, "anything", "all")
}

func TestAMethodIsFoundBeforeItsLastLetterPasses(t *testing.T) {
	for contentType, body := range map[string]string{
		formType:      "_method=DELETE",
		jsonType:      `{"_method":"DELETE`,
		multipartType: "--edge\r\nContent-Disposition: form-data; name=_method\r\n\r\nDELETE",
	} {
		scanner := NewScanner(typed(contentType))
		scanner.Scan([]byte(body))

		if got := describe(scanner.Found()); got != "DELETE" {
			t.Errorf("%s: found %q", contentType, got)
		}
	}
}

// FuzzBodies holds that whatever Go's own parsers find is found here too.
func FuzzBodies(f *testing.F) {
	f.Add("a=1&_method=DELETE")
	f.Add(`{"a":[1],"_method":"DELETE"}`)
	f.Add(part(`Content-Disposition: form-data; name="_method"`, "DELETE") + "--edge--")

	f.Fuzz(func(t *testing.T, body string) {
		form, _ := url.ParseQuery(body) // it keeps the fields that it could read
		asked := map[string]bool{formType: slices.Contains(form[fieldName], "DELETE")}

		var object map[string]any
		asked[jsonType] = json.Unmarshal([]byte(body), &object) == nil && object[fieldName] == "DELETE"

		if parts, err := multipart.NewReader(strings.NewReader(body), "edge").ReadForm(1 << 30); err == nil {
			asked[multipartType] = slices.Contains(parts.Value[fieldName], "DELETE")
		}

		for contentType, asks := range asked {
			if got := scan(typed(contentType), body, 5); asks && got != "all" && !strings.Contains(got, "DELETE") {
				t.Errorf("as %s, found only %q", contentType, got)
			}
		}
	})
}
