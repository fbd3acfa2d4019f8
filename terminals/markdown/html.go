package markdown

import (
	"html"
	"strings"
)

// HTML is the markup of a text's Elements, for a reader that has none of our styles. It loads nothing.
func HTML(text string) string {
	var out strings.Builder
	writeHTML(&out, Elements(text))
	return out.String()
}

func writeHTML(out *strings.Builder, nodes []any) {
	for _, node := range nodes {
		e, isElement := node.(element)
		if !isElement {
			out.WriteString(html.EscapeString(node.(string)))
			continue
		}
		name := e[0].(string)
		attrs, _ := e[1].(attributes)
		out.WriteString("<" + name)
		for _, key := range []string{"href", "title", "start"} {
			if attrs[key] != "" {
				out.WriteString(" " + key + `="` + html.EscapeString(attrs[key]) + `"`)
			}
		}
		if name == "table" {
			out.WriteString(` border="1" cellpadding="4" style="border-collapse:collapse"`)
		} else if attrs["class"] == "plain" {
			out.WriteString(` style="white-space:pre-wrap"`)
		}
		out.WriteString(">")
		if name != "br" && name != "hr" {
			writeHTML(out, e[2:])
			out.WriteString("</" + name + ">")
		}
	}
}
