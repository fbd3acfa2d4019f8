package fetch

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// declaredEncoding returns the one that the header names, or else the XML declaration or a meta tag, or else UTF-8.
func declaredEncoding(header string, body []byte, isHTML bool) encoding.Encoding {
	if declared, err := htmlindex.Get(header); err == nil {
		return declared
	}
	if rest, isXML := bytes.CutPrefix(bytes.TrimSpace(body), []byte("<?xml")); isXML {
		declaration, _, _ := bytes.Cut(rest, []byte(">"))
		if declared := encodingInText(valueAfter(string(declaration), "encoding")); declared != nil {
			return declared
		}
	}
	for tokens := html.NewTokenizer(bytes.NewReader(body)); isHTML && tokens.Next() != html.ErrorToken; {
		if name, more := tokens.TagName(); string(name) == "meta" && more {
			if declared := encodingInText(metaCharset(tokens)); declared != nil {
				return declared
			}
		}
	}
	return unicode.UTF8
}

// encodingInText finds an encoding by a name that was read as ASCII, which proves a claim of UTF-16 false.
func encodingInText(label string) encoding.Encoding {
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return unicode.UTF8
	}
	found, _ := htmlindex.Get(label) // an unknown name declares nothing
	return found
}

// metaCharset reads the attributes of the meta tag that tokens has just met.
func metaCharset(tokens *html.Tokenizer) string {
	var inContent string
	var isHeader bool
	for more := true; more; {
		var key, value []byte
		switch key, value, more = tokens.TagAttr(); string(key) {
		case "charset":
			return string(value)
		case "http-equiv":
			isHeader = strings.EqualFold(string(value), "content-type")
		case "content":
			inContent = valueAfter(string(value), "charset")
		}
	}
	if isHeader {
		return inContent
	}
	return ""
}

// valueAfter returns the x of key=x or key="x".
func valueAfter(text, key string) string {
	_, rest, _ := strings.Cut(strings.ToLower(text), key)
	for value := range strings.FieldsFuncSeq(rest, func(r rune) bool { return strings.ContainsRune("=\"';? \t\r\n", r) }) {
		return value
	}
	return ""
}
