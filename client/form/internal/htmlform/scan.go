package htmlform

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxElements is the most elements that a page may have.
const maxElements = 50_000

func tooManyElements() error {
	return refuse(TooLarge, "the page has more than %d elements", maxElements)
}

// A tagScan is the result of one pass over a page's tags, before any tree is built.
//
// The pass refuses a page that would cost too much to parse. It also records what the tree will not show:
// a control belongs to the form whose tag was open at its place in the source, and in <table><form><tr> that
// form is not its ancestor. So each form and control gets its offset in the source as an extra attribute.
type tagScan struct {
	// annotated is the source with those attributes added.
	annotated []byte
	// offsetAttribute is their name. It is random, so that a page cannot forge one.
	offsetAttribute string
	// formEnds has the offset of each </form>, in ascending order.
	formEnds []int
}

// A tagScanner is the state of the pass that makes a [tagScan].
type tagScanner struct {
	tagScan

	source    []byte
	tokenizer *html.Tokenizer
	// copied is how many bytes of source have gone into annotated.
	copied int

	elementCount int
	copies       copyEstimate
	// templateDepth counts the open template elements, and foreignDepth the open svg and math elements.
	templateDepth int
	foreignDepth  int
}

func scanTags(source []byte) (*tagScan, error) {
	scanner := &tagScanner{
		tagScan: tagScan{
			annotated:       make([]byte, 0, len(source)+len(source)/8),
			offsetAttribute: "data-" + strings.ToLower(rand.Text()[:13]),
		},
		source:    source,
		tokenizer: html.NewTokenizer(bytes.NewReader(source)),
		copies:    copyEstimate{openCount: map[string]int{}},
	}

	end := 0
	for {
		kind := scanner.tokenizer.Next()
		start := end
		end += len(scanner.tokenizer.Raw())

		switch kind {
		case html.StartTagToken, html.SelfClosingTagToken:
			scanner.startTag(start, end, kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			scanner.endTag(start)
		case html.ErrorToken: // The source has ended.
			scanner.annotated = append(scanner.annotated, source[scanner.copied:]...)
			return &scanner.tagScan, nil
		}

		if scanner.elementCount > maxElements {
			return nil, tooManyElements()
		}
		if scanner.copies.total > maxCopyCost {
			return nil, refuse(TooLarge, "the page leaves too many formatting tags open")
		}
	}
}

// startTag handles the start tag at source[start:end].
func (s *tagScanner) startTag(start, end int, selfClosing bool) {
	name, _ := s.tokenizer.TagName()
	tag := atom.Lookup(name)

	s.elementCount++
	s.copies.startTag(tag, s.source[start:end], s.tokenizer)

	switch {
	case tag == atom.Template:
		s.templateDepth++
	case isForeignRoot(tag) && !selfClosing:
		s.foreignDepth++
	case s.foreignDepth > 0 && selfClosing:
		// In an SVG icon, <title/> is complete. The tokenizer alone would read all that follows as its text.
		s.tokenizer.NextIsNotRawText()
	case tag == atom.Form || tag == atom.Object || isControl(tag):
		s.annotate(start, len(name))
	}
}

// endTag handles the end tag at an offset.
func (s *tagScanner) endTag(offset int) {
	name, _ := s.tokenizer.TagName()
	tag := atom.Lookup(name)

	s.copies.endTag(tag)

	switch {
	case tag == atom.Template:
		s.templateDepth = max(0, s.templateDepth-1)
	case isForeignRoot(tag):
		s.foreignDepth = max(0, s.foreignDepth-1)
	case tag == atom.Form && s.templateDepth == 0:
		s.formEnds = append(s.formEnds, offset)
	}
}

// annotate adds the offset attribute to the start tag at an offset, right after the tag's name.
func (s *tagScanner) annotate(offset, nameLength int) {
	afterName := offset + len("<") + nameLength

	s.annotated = append(s.annotated, s.source[s.copied:afterName]...)
	s.annotated = append(s.annotated, " "+s.offsetAttribute+`="`+strconv.Itoa(offset)+`"`...)
	s.copied = afterName
}

// isForeignRoot reports whether a tag opens content that is not HTML.
func isForeignRoot(tag atom.Atom) bool {
	return tag == atom.Svg || tag == atom.Math
}

const (
	// maxCopyCost limits the memory that the parser may spend on copies. The unit is one attribute.
	maxCopyCost = 4_000_000
	// nodeCost is the cost of a node with at most one attribute.
	nodeCost = 3
	// maxEqualTags is how many equal open tags the parser keeps for copying.
	maxEqualTags = 3
)

// A copyEstimate is an upper bound on the nodes that the parser will add by itself. The parser copies each
// unclosed formatting tag, such as <b> or <font>, into every later paragraph, so a small page could make millions.
type copyEstimate struct {
	stack []openTag
	// openCount says how many formatting tags with each key are open.
	openCount map[string]int
	// perCopy is the cost of copying the open formatting tags once.
	perCopy int
	// total is the cost of all copies so far.
	total int
}

// An openTag is a start tag whose end tag has not come yet.
type openTag struct {
	tag atom.Atom
	// key is the same for formatting tags that count as equal.
	key string
	// cost is the cost of one copy. It is 0 for a tag that the parser never copies.
	cost int
}

// startTag counts a start tag, whose source text is raw. It reads the tag's attributes from the tokenizer.
func (c *copyEstimate) startTag(tag atom.Atom, raw []byte, tokenizer *html.Tokenizer) {
	c.total += c.perCopy

	switch tag {
	case atom.Br, atom.Img, atom.Input, atom.Wbr:
		// These have no end tag.
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small,
		atom.Strike, atom.Strong, atom.Tt, atom.U:
		c.openFormattingTag(tag, raw, costOfTag(tokenizer))
	default:
		c.stack = append(c.stack, openTag{tag: tag})
	}
}

func (c *copyEstimate) openFormattingTag(tag atom.Atom, raw []byte, cost int) {
	key := string(raw)
	if tag == atom.A {
		key = strconv.Itoa(cost) // One link closes another, so links of the same size count as equal.
	}

	c.openCount[key]++
	if c.openCount[key] <= maxEqualTags {
		c.perCopy += cost
	}

	c.stack = append(c.stack, openTag{tag: tag, key: key, cost: cost})
}

// costOfTag returns the cost of one copy of the tokenizer's current tag.
func costOfTag(tokenizer *html.Tokenizer) int {
	cost := nodeCost

	for {
		_, _, more := tokenizer.TagAttr()
		if !more {
			return cost
		}
		cost++
	}
}

// endTag counts an end tag. Only a well-nested one closes anything, since the parser may ignore another.
func (c *copyEstimate) endTag(tag atom.Atom) {
	last := len(c.stack) - 1
	if last < 0 || c.stack[last].tag != tag {
		c.total += c.perCopy
		return
	}

	closed := c.stack[last]
	c.stack = c.stack[:last]
	if closed.cost == 0 {
		return
	}

	c.openCount[closed.key]--
	if c.openCount[closed.key] < maxEqualTags {
		c.perCopy -= closed.cost
	}
}
