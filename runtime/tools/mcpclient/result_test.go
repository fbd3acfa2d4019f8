package mcpclient

import (
	"encoding/json"
	"reflect"
	"testing"

	"mcp-agent/runtime/tools"
)

func TestConvertResult(t *testing.T) {
	png := []tools.Image{{MIME: "image/png", Data: []byte("\x89PNG")}}
	for raw, want := range map[string]tools.Result{
		`{}`: {},
		`{"content":[{"type":"text","text":""}]}`:                                               {},
		`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"isError":true}`:    {Text: "a\nb", IsError: true},
		`{"content":[{"type":"image","mimeType":"image/png","data":"iVBORw=="}]}`:               {Text: "[image/png, 4 bytes]", Images: png},
		`{"content":[{"type":"text","text":"data:image/png;base64,iVBORw=="}]}`:                 {Text: "[image/png, 4 bytes]", Images: png},
		`{"content":[{"type":"image","mimeType":"image/png","data":"?"}]}`:                      {Text: "[image/png was left out: it is not valid base64]"},
		`{"content":[{"type":"audio","mimeType":"audio/wav","data":"UklGRg=="}]}`:               {Text: "[audio/wav, 4 bytes, was left out]"},
		`{"content":[{"type":"resource","resource":{"uri":"repo://a.go","text":"package a"}}]}`: {Text: "package a"},
		`{"content":[{"type":"resource","resource":{"uri":"repo://a.txt","blob":"5paH5qGj"}}]}`: {Text: "文档"},
		`{"contents":[{"uri":"f://a.zip","mimeType":"application/zip","blob":"UEsAAA=="}]}`:     {Text: "[application/zip f://a.zip, 4 bytes, was left out]"},
		`{"content":[{"type":"resource_link","name":"log","uri":"f://log"}]}`:                   {Text: "[resource log: f://log]"},
		`{"content":[{"type":"hologram","data":{}},{"type":"text","text":"kept"}]}`:             {Text: "[content of type \"hologram\" was left out]\nkept"},
		`{"content":[],"structuredContent":{"id":9007199254740993}}`:                            {Text: `{"id":9007199254740993}`, Structured: json.RawMessage(`{"id":9007199254740993}`)},
		`{"content":"not a list"}`: {Text: `{"content":"not a list"}`},
		`{"messages":[{"role":"user","content":{"text":"q"}},{"role":"assistant","content":{"text":"a"}}]}`: {Text: "q\nassistant: a"},
	} {
		if got := ConvertResult(json.RawMessage(raw)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %+v\nwant %+v", raw, got, want)
		}
	}
}
