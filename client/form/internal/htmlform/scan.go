package htmlform

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// MaxElements is the most that a page may have.
const MaxElements = 50_000

func tooManyElements() error {
	return refuse(TooLarge, "the page has more than %d elements", MaxElements)
}

// A scan is one pass over the tags, before any tree is built. It refuses a page
// that is too large, and records what the tree will not show: a control belongs
// to the form whose tag was open where it stood, which in <table><form><tr> is
// not its ancestor. So the tags of forms and controls get their offset as an attribute.
type scan struct {
	marked   []byte
	mark     string // that attribute's name, which no page can guess
	formEnds []int  // the offset of each </form>
}

func scanTags(source []byte) (*scan, error) {
	s := &scan{mark: "data-" + strings.ToLower(rand.Text()[:13]), marked: make([]byte, 0, len(source)+len(source)/8)}
	z := html.NewTokenizer(bytes.NewReader(source))
	copies := copyBudget{open: map[string]int{}}
	var offset, copied, elements, templates, foreign int
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		start := offset
		offset += len(z.Raw())
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken && kind != html.EndTagToken {
			continue
		}
		name, _ := z.TagName()
		tag, step := atom.Lookup(name), 1
		if kind == html.EndTagToken {
			step = -1
			copies.end(tag)
		} else {
			elements++
			copies.start(tag, source[start:offset], z)
		}
		switch {
		case elements > MaxElements:
			return nil, tooManyElements()
		case copies.spent > maxCopies:
			return nil, refuse(TooLarge, "the page leaves too many formatting tags open")
		case tag == atom.Template:
			templates = max(0, templates+step)
		case (tag == atom.Svg || tag == atom.Math) && kind != html.SelfClosingTagToken:
			foreign = max(0, foreign+step)
		case foreign > 0 && kind == html.SelfClosingTagToken:
			z.NextIsNotRawText() // <title/> in an icon
		case tag == atom.Form && kind == html.EndTagToken && templates == 0:
			s.formEnds = append(s.formEnds, start)
		case kind != html.EndTagToken && (tag == atom.Form || tag == atom.Object || isControl(tag)):
			afterName := start + len("<") + len(name)
			s.marked = append(s.marked, source[copied:afterName]...)
			s.marked = append(s.marked, " "+s.mark+`="`+strconv.Itoa(start)+`"`...)
			copied = afterName
		}
	}
	s.marked = append(s.marked, source[copied:]...)
	return s, nil
}

func isControl(tag atom.Atom) bool {
	return tag == atom.Input || tag == atom.Button || tag == atom.Select || tag == atom.Textarea
}

// maxCopies is in attributes, of which a node weighs three.
const maxCopies = 4_000_000

// A copyBudget bounds what the parser may add. It copies each unclosed <b> or
// <font> into every later paragraph, so a small page could make millions of nodes.
type copyBudget struct {
	stack         []openTag
	open          map[string]int // how many of each formatting tag are unclosed
	weight, spent int
}

type openTag struct {
	tag    atom.Atom
	key    string
	weight int
}

// maxAlike is how many equal tags the parser keeps for copying.
const maxAlike = 3

func (b *copyBudget) start(tag atom.Atom, raw []byte, z *html.Tokenizer) {
	b.spent += b.weight
	t := openTag{tag: tag}
	switch tag {
	case atom.Br, atom.Img, atom.Input, atom.Wbr:
		return
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		for t.weight = 3; ; t.weight++ {
			if _, _, more := z.TagAttr(); !more {
				break
			}
		}
		if t.key = strconv.Itoa(t.weight); tag != atom.A { // one link closes another
			t.key = string(raw)
		}
		if b.open[t.key]++; b.open[t.key] <= maxAlike {
			b.weight += t.weight
		}
	}
	b.stack = append(b.stack, t)
}

// end trusts only a tag that is well nested, since the parser may ignore another.
func (b *copyBudget) end(tag atom.Atom) {
	last := len(b.stack) - 1
	if last < 0 || b.stack[last].tag != tag {
		b.spent += b.weight
		return
	}
	if t := b.stack[last]; t.weight > 0 {
		if b.open[t.key]--; b.open[t.key] < maxAlike {
			b.weight -= t.weight
		}
	}
	b.stack = b.stack[:last]
}
