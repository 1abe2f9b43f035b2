package httpcache

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

const unlimited = int64(Unlimited / time.Second)

func headerOf(lines string) http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}

	return header
}

// at returns an HTTP date, some seconds from noon.
func at(seconds time.Duration) string {
	return noon.Add(seconds * time.Second).Format(http.TimeFormat)
}

func TestReadTakesTheStrictestReading(t *testing.T) {
	for lines, want := range map[string]struct {
		stated         bool
		fresh, onError int64
	}{
		"Server: any":                                         {false, 0, unlimited},
		"Cache-Control: private":                              {false, 0, unlimited},
		"Cache-Control: stale-if-error=30":                    {false, 0, 30},
		`Cache-Control: Public , MAX-AGE="30"`:                {true, 30, unlimited},
		"Cache-Control: max-age=99999999999999999999":         {true, 1<<31 - 1, unlimited},
		"Cache-Control: max-age=10, max-age=90":               {true, 10, unlimited},
		"Cache-Control: max-age=100\nAge: 70":                 {true, 30, unlimited},
		"Cache-Control: max-age=100\nAge: 70, 20":             {true, 30, unlimited},
		"Cache-Control: max-age=100\nAge: 700":                {true, 0, unlimited},
		"Cache-Control: max-age=0":                            {true, 0, 0},
		"Cache-Control: max-age=soon":                         {true, 0, 0},
		"Cache-Control: max-age=0, stale-if-error=40":         {true, 0, 40},
		"Cache-Control: max-age=9, stale-if-error=0":          {true, 9, 9},
		"Cache-Control: max-age=9, stale-if-error=9\nAge: 12": {true, 0, 6},
		"Cache-Control: no-store, stale-if-error=40":          {true, 0, 0},
		"Cache-Control: max-age=99\nCache-Control: no-cache":  {true, 0, 0},
		`Cache-Control: no-cache="a, no-store", max-age=9`:    {true, 9, unlimited},
		`Cache-Control: a="b, no-store`:                       {true, 0, 0},
		"Cache-Control: must-revalidate":                      {true, 0, 0},
		"Cache-Control: max-age=60, must-revalidate":          {true, 60, 60},
		"Cache-Control: max-age=60, proxy-revalidate":         {true, 60, 60},
		"Cache-Control: max-age=60, s-maxage=20":              {true, 20, 20},
		"Cache-Control: max-age=20, s-maxage=60":              {true, 20, 20},
		"Pragma: no-cache":                                    {true, 0, 0},
		"Pragma: no-cache\nCache-Control: max-age=9":          {true, 9, unlimited},
		"Expires: 0":                                   {true, 0, 0},
		"Expires: 0\nCache-Control: max-age=9":         {true, 9, unlimited},
		"Expires: " + at(-1):                           {true, 0, 0},
		"Expires: Mon, 01 Jan 0001 00:00:00 GMT":       {true, 0, 0},
		"Expires: " + at(40):                           {true, 40, unlimited},
		"Expires: " + at(40) + "\nAge: 15":             {true, 25, unlimited},
		"Expires: " + at(3640) + "\nDate: " + at(3600): {true, 40, unlimited},
		"Expires: " + at(10) + "\nDate: " + at(-30):    {true, 10, unlimited},
	} {
		got := Read(headerOf(lines), noon)

		fresh := time.Duration(want.fresh) * time.Second
		onError := time.Duration(want.onError) * time.Second
		if got != (Freshness{want.stated, fresh, onError}) {
			t.Errorf("%q: got %+v, want %+v", lines, got, want)
		}
	}
}

func TestLongestTakesTheMostGenerousReading(t *testing.T) {
	for lines, want := range map[string]struct {
		stated  bool
		seconds int64
	}{
		"Server: any":                                             {false, 0},
		"Cache-Control: no-store, max-age=60":                     {true, 0},
		"Cache-Control: max-age=12\nAge: 10":                      {true, 12},
		"Cache-Control: max-age=12, s-maxage=600":                 {true, 600},
		"Cache-Control: max-age=12, stale-while-revalidate=30":    {true, 42},
		"Cache-Control: no-cache\nCDN-Cache-Control: max-age=90":  {true, 90},
		"Cache-Control: max-age=1\nSurrogate-Control: max-age=90": {true, 90},
		"Cache-Control: max-age=12\nExpires: " + at(500):          {true, 12},
		"Expires: " + at(10) + "\nDate: " + at(-30):               {true, 40},
		"Expires: " + at(-10):                                     {true, 0},
	} {
		got, stated := Longest(headerOf(lines), noon)
		if stated != want.stated || got != time.Duration(want.seconds)*time.Second {
			t.Errorf("%q: got %s and %v, want %+v", lines, got, stated, want)
		}
	}
}

func TestStoringAndLifetimeAreReadFromEveryLine(t *testing.T) {
	for lines, want := range map[string]struct{ forbids, states bool }{
		"Expires: " + at(40):                                {false, false},
		"Cache-Control: MAX-AGE=0":                          {false, true},
		"Cache-Control: max-age=soon":                       {false, false},
		"Cache-Control: s-maxage=9":                         {false, false},
		"Cache-Control: no-cache":                           {false, true},
		"Cache-Control: max-age=9\nCache-Control: No-Store": {true, true},
	} {
		header := headerOf(lines)
		if ForbidsStoring(header) != want.forbids || StatesLifetime(header) != want.states {
			t.Errorf("%q: want %+v", lines, want)
		}
	}
}
