package pdf

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"
	"golang.org/x/text/unicode/norm"
)

// line is text on one baseline. Positions are in points, and grow to the right and upwards.
type line struct {
	// spans are its stretches of text between blanks. It has at least one.
	spans       []span
	top, bottom float32
}

type span struct {
	text        string
	left, right float32
}

func (l line) height() float32 { return l.top - l.bottom }

func (l line) String() string {
	words := make([]string, len(l.spans))
	for i, s := range l.spans {
		words[i] = s.text
	}
	return strings.Join(words, " ")
}

// textPage is a page whose text is loaded.
type textPage struct {
	file
	loaded   references.FPDF_TEXTPAGE
	rotation enums.FPDF_PAGE_ROTATION
}

// lines returns a page's text in the order in which it is drawn.
func (f file) lines(index int) ([]line, error) {
	turned, err := f.FPDFPage_GetRotation(&requests.FPDFPage_GetRotation{Page: f.page(index)})
	if err != nil {
		return nil, err
	}
	loaded, err := f.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: f.page(index)})
	if err != nil {
		return nil, err
	}
	page := textPage{f, loaded.TextPage, turned.PageRotation}
	defer func() { _, _ = f.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: page.loaded}) }() // the instance ends anyway
	text, err := page.characters()
	var lines []line
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) && text[end] != '\n' && text[end] != lineEndHyphen {
			end++
		}
		end = min(end+1, len(text))
		if next := page.line(text[:end], start); next.spans != nil {
			lines = append(lines, next)
		}
	}
	return lines, err
}

// characters returns the text so that an index into it is one of PDFium's. Its quick call for all of the text leaves
// out control characters, so a page that has any is read one by one.
func (p textPage) characters() ([]rune, error) {
	count, err := p.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: p.loaded})
	if err != nil || count.Count <= 0 {
		return nil, err
	}
	all, err := p.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: p.loaded, Count: count.Count})
	if err != nil {
		return nil, err
	}
	if text := []rune(strings.ReplaceAll(all.Text, "\ufffe", string(lineEndHyphen))); len(text) == count.Count {
		return text, nil
	}
	text, request := make([]rune, count.Count), &requests.FPDFText_GetUnicode{TextPage: p.loaded}
	for request.Index = range text {
		found, err := p.FPDFText_GetUnicode(request)
		if err != nil {
			return nil, err
		}
		text[request.Index] = rune(found.Unicode)
	}
	return text, nil
}

// box returns a character's place on the page as it is shown.
func (p textPage) box(index int) structs.FPDF_FS_RECTF {
	found, err := p.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: p.loaded, Index: index})
	if err != nil {
		return structs.FPDF_FS_RECTF{}
	}
	box := found.Rect
	for range p.rotation { // quarter turns, clockwise
		box = structs.FPDF_FS_RECTF{Left: box.Bottom, Right: box.Top, Top: -box.Left, Bottom: -box.Right}
	}
	return box
}

// line makes one of text[start:].
func (p textPage) line(text []rune, start int) (l line) {
	for end := start; start < len(text); start, end = end+1, end+1 {
		for end < len(text) && !unicode.IsSpace(text[end]) {
			end++
		}
		word := clean(text[start:end])
		if word == "" {
			continue
		}
		first := p.box(start)
		last := first
		if end-1 > start {
			last = p.box(end - 1)
		}
		if l.spans == nil {
			l.top, l.bottom = first.Top, first.Bottom
		}
		l.spans = append(l.spans, span{word, min(first.Left, last.Left), max(first.Right, last.Right)})
	}
	return l
}

// lineEndHyphen is PDFium's mark for a hyphen that ends a line, after which it puts no line break.
const lineEndHyphen = '\x02'

// lookalikes are what fonts report in place of ordinary characters, which a search would then miss: radicals for
// Chinese characters of the same shape, and ligatures.
var lookalikes = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x2e80, Hi: 0x2fdf, Stride: 1}, {Lo: 0xf900, Hi: 0xfb06, Stride: 1}}}

// radicals pairs the simplified radicals that are whole characters with those. Unicode's normal forms leave them out.
const radicals = "⺠民⻁虎⻄西⻅见⻆角⻉贝⻋车⻑長⻒镸⻓长⻔门⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻲亀⻳龟"

func clean(text []rune) string {
	const symbolBullet = 0xf0b7 // of Word's lists
	var cleaned strings.Builder
	cleaned.Grow(len(text))
	for i, r := range text {
		switch {
		case utf16.IsSurrogate(r):
			if i > 0 && utf16.DecodeRune(text[i-1], r) != unicode.ReplacementChar {
				cleaned.WriteRune(utf16.DecodeRune(text[i-1], r))
			}
		case r == lineEndHyphen:
			cleaned.WriteByte('-')
		case r == symbolBullet:
			cleaned.WriteRune('•')
		case unicode.IsControl(r):
		case r <= unicode.MaxASCII || !unicode.Is(lookalikes, r):
			cleaned.WriteRune(r)
		default:
			if _, after, paired := strings.Cut(radicals, string(r)); paired {
				cleaned.WriteRune([]rune(after)[0])
			} else {
				cleaned.WriteString(norm.NFKC.String(string(r)))
			}
		}
	}
	return cleaned.String()
}
