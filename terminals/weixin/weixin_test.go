package weixin

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type object = map[string]any

type rig struct {
	*platforms.Rig
	fake *platforms.Weixin
	bot  *Bot
}

func newRig(t *testing.T) rig {
	t.Parallel()
	fake := platforms.NewWeixin(t)
	r := rig{Rig: platforms.NewRig(t, Type, fake), fake: fake}
	r.bot = r.Platform.(*Bot)
	return r
}

func TestTimeoutsAreEmptyPolls(t *testing.T) {
	r := newRig(t)
	r.bot.pollMargin = 500 * time.Millisecond
	r.fake.Fail("getupdates", platforms.Fault{Status: 524}, platforms.Fault{Body: `{}`}, platforms.Fault{Body: `{"ret":0,"longpolling_timeout_ms":1}`})
	r.Listen()
	harness.Eventually(t, "a poll after one that was never answered", func() bool { return r.fake.Calls("getupdates") >= 5 })
	platforms.Equal(t, "connections", r.fake.Calls("notifystart"), 1)
}

func TestTheCursorIsStoredWithItsBatchAndNeverEmptied(t *testing.T) {
	r := newRig(t)
	r.Listen()
	first := r.Hear("one")
	var before, after string
	harness.Check(t, r.State(t.Context(), channel.CursorState, &before))
	r.fake.Set(func() { r.fake.EmptyCursor = true })
	second := r.Hear("two")
	harness.Check(t, r.State(t.Context(), channel.CursorState, &after))
	if before == "" || after != before || !r.fake.Acknowledged(first) {
		t.Errorf("the cursor went from %q to %q", before, after)
	}
	platforms.Equal(t, "ids that are one float64", []string{first, second}, []string{"9223372036854775808", "9223372036854775809"})
}

func TestABatchIsKeptWhateverElseItsAnswerSays(t *testing.T) {
	r := newRig(t)
	batch := func(id, more string) platforms.Fault {
		return platforms.Fault{Body: `{"msgs":[{"message_id":` + id + `,"from_user_id":"` + platforms.Owner + `"}],` + more + `}`}
	}
	r.fake.Fail("getupdates", batch("1", `"longpolling_timeout_ms":"35000"`), batch("2", `"ret":-1`))
	platforms.WantFailure(t, r.Listen()(), channel.Unexplained, "-1")
	r.Taken("1")
	r.Taken("2")
}

func TestARefusedSendIsTriedOnceMoreAndThenHeld(t *testing.T) {
	r := newRig(t)
	r.Listen()
	held := r.Text("reminder")
	platforms.WantFailure(t, r.Try(held), channel.Closed, "next write")
	platforms.Equal(t, "requests", r.fake.Calls("sendmessage"), 2)

	r.Hear("hello")
	r.Send(held)
	r.fake.Advance(25 * time.Hour)
	platforms.WantFailure(t, r.Try(r.Text("late")), channel.Closed, "24 hours")
	platforms.Equal(t, "sent", r.fake.Texts(platforms.Owner), []string{"reminder"})
}

func TestTheContextTokenAndItsCountOutliveTheProcess(t *testing.T) {
	r := newRig(t)
	r.Listen()
	r.Hear("hello")
	for range sendsPerMessage {
		part := r.Text("part")
		part.More = true
		_, err := New(r.Channel).Send(t.Context(), part)
		harness.Check(t, err)
	}
	platforms.Equal(t, "the last two", r.fake.Texts(platforms.Owner)[8:], []string{"part", "part" + lastSendNote})
}

func TestAStaleTokenPausesEveryCall(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.Token = "bound elsewhere" })
	for range 3 {
		platforms.WantFailure(t, r.Try(r.Text("hello")), channel.Temporary, "mcp-agent weixin login")
	}
	platforms.Equal(t, "requests", r.fake.Calls("/ilink"), 1)
}

func TestEveryFormOfDownload(t *testing.T) {
	r := newRig(t)
	r.Listen()
	for i, form := range []string{"", "raw", "hex", "none"} {
		r.fake.Set(func() { r.fake.KeyForm, r.fake.FullURLs = form, i%2 == 1 })
		file := platforms.File{Kind: "image", Data: platforms.PNG + strings.Repeat("x", 3+i)}
		data, err := r.bot.Download(t.Context(), r.Taken(r.fake.Say(platforms.Incoming{File: &file})).Media[0])
		if err != nil || string(data) != file.Data {
			t.Errorf("with the key %q came %q, %v", form, data, err)
		}
	}
}

func TestEveryFormOfUpload(t *testing.T) {
	r := newRig(t)
	r.Listen()
	r.Hear("hello")
	r.fake.Fail("/c2c/upload", platforms.Fault{Status: http.StatusBadGateway})
	for i, file := range []platforms.File{
		{Kind: "image", Data: platforms.PNG}, {Kind: "file", Name: "笔记.txt", Data: "sixteen bytes ok"}, {Kind: "video", Data: "\x00\x00\x00\x10ftypmp42\x00\x00\x00\x00 film"},
	} {
		r.fake.Set(func() { r.fake.FullURLs = i%2 == 1 })
		r.Send(r.File(file.Name, file.Data))
		platforms.Equal(t, "the file", r.fake.Sent()[i].File, file)
	}
	r.fake.Fail("/c2c/upload", platforms.Fault{Status: http.StatusForbidden, Header: map[string]string{"X-Error-Message": "too big"}})
	platforms.WantFailure(t, r.Try(r.File("a.txt", "a")), channel.Refused, "too big")
}

func TestItemsAsTheyAreRead(t *testing.T) {
	r := newRig(t)
	r.Listen()
	read := func(items ...any) channel.Message { return r.Taken(r.fake.SayItems(platforms.Owner, items...)) }
	media := object{"encrypt_query_param": "p"}
	platforms.Equal(t, "a transcript", read(object{"type": 3, "voice_item": object{"text": "said aloud", "media": media}}).Text, "said aloud")
	platforms.Equal(t, "a voice", read(object{"type": 3, "voice_item": object{"media": media}}).Media[0].Name, "voice.silk")
	platforms.Equal(t, "a number as len", read(object{"type": 4, "file_item": object{"len": 5, "file_name": "a.txt", "media": media}}).Media[0].Name, "a.txt")
	quote := object{"message_item": object{"type": 1, "text_item": object{"text": "It rains."}}}
	platforms.Equal(t, "a quote", read(object{"type": 1, "text_item": object{"text": "why?"}, "ref_msg": quote}).Quote, "It rains.")
	byID := func(quote object) string {
		return read(object{"type": 1, "text_item": object{"text": "why?"}, "ref_msg": quote}).QuoteID
	}
	empty := object{"type": 0, "msg_id": uint64(1<<63 + 1)}
	platforms.Equal(t, "an empty quoted item", byID(object{"message_item": empty}), "9223372036854775809")
	platforms.Equal(t, "one with both ids", byID(object{"message_item": empty, "svr_id": "7"}), "7")
	if unknown := read(object{"type": 11, "card_item": object{}}, "not an item"); !strings.Contains(unknown.Text, "cannot be read") {
		t.Errorf("an unknown item became %q", unknown.Text)
	}
}

func TestMarksThatWeChatDoesNotShowAreTakenOut(t *testing.T) {
	const code = "`![kept]`\n```\n##### kept ![kept](a)\n```\n"
	platforms.Equal(t, "the text", simplify("#### Four\n##### Five\n![cat](a.png) "+code), "#### Four\nFive\n[cat](a.png) "+code)
}

func FuzzMessage(f *testing.F) {
	const sample = `{"message_id":18446744073709551615,"from_user_id":"u","context_token":"t","item_list":[{"type":2,"image_item":{"aeskey":"00","media":{}},` +
		`"ref_msg":{"svr_id":"5","message_item":{"type":4,"file_item":{"media":{"full_url":"a"}}}}},{"type":1,"text_item":{"text":"hi"}},null]}`
	for _, data := range harness.Mutations([]byte(sample), 300) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if messages := parseMessages([]json.RawMessage{data, []byte(sample)}); messages[len(messages)-1].ID != "18446744073709551615" {
			t.Fatalf("%q spoils the next message: %+v", data, messages)
		}
	})
}

func FuzzCipher(f *testing.F) {
	for _, data := range harness.Mutations(bytes.Repeat([]byte{16, 0, 255}, 22), 100) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		key := [16]byte{1}
		encoded := base64.StdEncoding.EncodeToString(key[:])
		if plain, err := decrypt(encrypt(data, key), encoded); err != nil || !bytes.Equal(plain, data) {
			t.Fatalf("%x came back as %x, %v", data, plain, err)
		}
		if plain, err := decrypt(bytes.Clone(data), encoded); err == nil && !bytes.Equal(encrypt(plain, key), data) {
			t.Fatalf("%x decrypts, but is no ciphertext", data)
		}
	})
}
