// Package markdown parses answers, for the console, the pages and the channels alike.
package markdown

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// Parse reads GitHub's Markdown, adapted to Chinese, which has no spaces. The nodes refer to source.
func Parse(source []byte) ast.Node { return shared().Parse(source) }

var shared = sync.OnceValue(func() parser.Parser {
	address := regexp.MustCompile(`^https?://[^\s<>，。；：！？、（）“”]+`)
	return parser.New(parser.WithParseDelimiterFunc(emphasis), parser.WithInlineParsers(util.Prioritized[parser.InlineParser](loneTilde{}, 0)),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser(),
			extension.NewLinkifyParser(extension.WithURLRegexp(address))))
})

// emphasis makes "**注意：**不要" bold, which CommonMark does not.
func emphasis(block text.Reader, minimum int, processor parser.DelimiterProcessor, pc parser.Context) ast.Node {
	if line, _ := block.PeekLine(); bytes.HasPrefix(line, []byte("**")) {
		return parser.ParseDelimiterSimple(block, minimum, processor, pc)
	}
	return parser.ParseDelimiter(block, minimum, processor, pc)
}

// loneTilde keeps the text between two ranges, as in "5~10 或 20~30", from being struck through.
type loneTilde struct{}

func (loneTilde) Trigger() []byte { return []byte{'~'} }

func (loneTilde) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	if line, _ := block.PeekLine(); bytes.HasPrefix(line, []byte("~~")) {
		return nil
	}
	block.Advance(1)
	return ast.NewText(text.NewSingleLineValueFromString("~", text.IdentityDecoder))
}
