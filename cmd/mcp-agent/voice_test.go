package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

const (
	transcriptionKey = "key-of-the-transcriber"
	oggStart         = "OggS\x00\xff"
)

// startTranscriber returns the config's section for a server that hears what follows oggStart. As OpenAI's does, it
// goes by the file's extension. Its first answer is a passing fault.
func startTranscriber(t *testing.T) string {
	var requests atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/audio/transcriptions", func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		if err != nil || path.Ext(header.Filename) != ".ogg" || r.FormValue("model") != "ears" || r.Header.Get("Authorization") != "Bearer "+transcriptionKey {
			t.Errorf("a bad request for a transcript: %v", err)
			return
		}
		audio, _ := io.ReadAll(file)
		switch words := strings.TrimPrefix(string(audio), oggStart); {
		case requests.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case words == "noise":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":{"message":"Too short for %s."}}`, transcriptionKey)
		default:
			fmt.Fprintf(w, `{"text":" %s\n"}`, words)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return fmt.Sprintf("[transcription]\nbase_url = '%s/v1'\napi_key = '%s'\nmodel = 'ears'\n", server.URL, transcriptionKey)
}

func TestRecordingsArriveAsText(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, startTranscriber(t)+asTerminal(feishu, "user_open_id", chatOwner))
	say := func(kind, words, answer string) string {
		r.Say(platforms.Incoming{File: &platforms.File{Kind: kind, Name: "memo.opus", Data: oggStart + words}})
		return r.Await(chatOwner, answer).Text
	}
	mustHold(t, say("audio", "Buy milk.", "heard: Buy milk."), "voice message")
	mustHold(t, string(r.Events()[0].Data), `"text":"Buy milk."`)
	say("audio", "/new", "heard: /new") // what is spoken is never a command
	say("file", "The minutes.", `Its transcript: "The minutes."`)
	mustHold(t, say("audio", "noise", "could not be transcribed"), "Too short for [hidden]")

	r.Write("mcp-agent.toml", asTerminal(feishu, "user_open_id", chatOwner))
	r.crash()
	say("audio", "Hello?", "no [transcription] section")
}

func TestAskAttachesARecording(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"memo.opus": oggStart + "Buy milk."})
	mustFail(t, f.Run("ask", "--attach", "memo.opus", "Sum up."), 1, "memo.opus could not be transcribed", "[transcription]")
	f.Write("mcp-agent.toml", startTranscriber(t))
	f.Model.Script(harness.Say("Milk."))
	f.Output("ask", "--attach", "memo.opus", "Sum up.")
	mustEqual(t, "the question", lastRequest(f).Last().Content, "Sum up.\n\nThe transcript of memo.opus:\n\nBuy milk.")
}
