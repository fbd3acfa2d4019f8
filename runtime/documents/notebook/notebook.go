// Package notebook reads Jupyter notebooks: each cell's source and output, without the bytes of pictures.
package notebook

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/documents/layout"
)

// noise matches a terminal's colours, and the bytes of a picture that is part of a text.
var noise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]|(;base64,)[A-Za-z0-9+/=]{64,}`)
})

// Text gives a notebook's cells. A file that is not one, as after a merge conflict, comes as it is, so that it can be mended.
func Text(data []byte, out layout.Output) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	cells := gjson.GetBytes(data, "cells")
	// Python writes these two as numbers.
	if !gjson.Valid(strings.NewReplacer("NaN", "0", "Infinity", "0").Replace(string(data))) || !cells.IsArray() {
		out.Print("[This is not the valid JSON of a version 4 notebook, so it is shown as it is.]\n" + string(data))
		return
	}
	all := cells.Array()
	for i, cell := range all {
		out.Begin(layout.Page{Name: fmt.Sprint("cell ", i+1)}, fmt.Sprintf("Cell %d of %d: %s", i+1, len(all), cell.Get("cell_type").Str))
		out.Print(lines(cell.Get("source"), ""))
		for _, output := range cell.Get("outputs").Array() {
			out.Print("[Output]\n" + outputText(output))
		}
	}
}

func outputText(output gjson.Result) string {
	switch output.Get("output_type").Str {
	case "stream":
		return lines(output.Get("text"), "")
	case "error":
		return output.Get("ename").Str + ": " + output.Get("evalue").Str + "\n" + lines(output.Get("traceback"), "\n")
	}
	var text, pictures string
	forms := output.Get("data").Map()
	for _, kind := range []string{"text/markdown", "text/plain", "text/html"} {
		if text == "" {
			text = lines(forms[kind], "")
		}
	}
	for kind := range output.Get("data").ForEach {
		if strings.HasPrefix(kind.Str, "image/") {
			pictures += "[A picture, " + kind.Str + "]\n"
		}
	}
	return text + pictures
}

// lines reads a string, or a list of strings, as whole lines.
func lines(value gjson.Result, separator string) string {
	var parts []string
	for _, part := range value.Array() {
		parts = append(parts, part.Str)
	}
	text := noise().ReplaceAllString(strings.Join(parts, separator), "$1")
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
