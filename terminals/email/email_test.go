package email

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"mcp-agent/testdata/harness"
)

func read(t testing.TB, source string) (received, *body) {
	useCharsets()
	m, err := parseMail([]byte(strings.ReplaceAll(source, "\n", "\r\n")))
	harness.Check(t, err)
	return m, readBody(m.header.Header, m.body, marked)
}

func marked(html string) (string, error) { return "HTML: " + html, nil }

const alternatives = "Content-Type: multipart/alternative; boundary=a\n\n--a\n\nplain\n--a\nContent-Type: multipart/related; boundary=r\n\n" +
	"--r\nContent-Type: text/html\n\n<p>rich\n--r\nContent-Type: image/gif\n\nGIF89a\n--r--\n--a--\n"

func TestBodies(t *testing.T) {
	for source, want := range map[string]string{
		alternatives: `"plain" [{"image" "GIF89a"}] false`,
		"Content-Type: text/plain; charset=gb2312\n\n\xc4\xe3\xba\xc3\x95\x32\x82\x36":                               `"你好𠀀" [] false`,
		"Content-Type: text/plain; charset=ISO-8859-1\nContent-Transfer-Encoding: Quoted-Printable\n\n=80 caf=\n=E9": `"€ café" [] false`,
		"Content-Type: text/plain; charset=martian\n\nok \xff":                                                       `"ok �" [] false`,
		"Content-Type: text/plain; format=flowed; delsp=yes\n\n很长 \n的行\n> a  \n> b\n-- \nAnn":                        `"很长的行\n> a b\n-- \nAnn" [] false`,
		"Content-Type: TEXT/HTML\n\n<p>a":                                                                            `"HTML: <p>a" [] false`,
		"Content-Type: text/csv; charset=gbk; name=\"=?gbk?B?x+W1pS5jc3Y=?=\"\n\n\xc4\xe3":                           `"" [{"清单.csv" "\xc4\xe3"}] false`,
		"Content-Disposition: attachment; filename*=UTF-8''%E6%B8%85.txt\n\na":                                       `"" [{"清.txt" "a"}] false`,
		"Content-Type: message/rfc822\n\nSubject: a":                                                                 `"" [{"mail.eml" "Subject: a"}] false`,
		"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nkept\n--b\nContent-Type: image/png\n\ncut":              `"kept" [] true`,
		"Content-Type: multipart/mixed\n\nno boundary":                                                               `"" [] true`,
	} {
		if _, b := read(t, source); fmt.Sprintf("%q %q %v", b.text(), b.files, b.damaged) != want {
			t.Errorf("%q gives %q %q %v, want %s", source, b.text(), b.files, b.damaged, want)
		}
	}
}

func TestHistoryIsNotTheSendersOwn(t *testing.T) {
	for _, test := range []struct {
		text, own string
		needed    bool
	}{
		{"Yes.\n\nOn Mon, Jan 4, 2027 at 10:00 AM Agent <a@b.test> wrote:\n\n> old", "Yes.", false},
		{"Yes.\n\nOn Mon, Jan 4, 2027 at 10:00 AM Agent <\na@b.test> wrote:\n> old\n\n-- \nAnn", "Yes.\n\n\n--\nAnn", false},
		{"Yes.\n\n> On 4 Jan 2027, at 10:00, Agent wrote:\n> \n> old", "Yes.", false},
		{"好。\n\n在 2027-01-04 10:00:00，\"a\" <a@b.test> 写道：\n>old", "好。", false},
		{"好。\n\n------------------ 原始邮件 ------------------\n发件人: a\nold", "好。", false},
		{"好。\n---- 回复的原邮件 ----\n| 发件人 | a |\nold", "好。", false},
		{"Yes.\n________________________________\nFrom: a@b.test\nSent: Monday\nTo: Ann\n\nold", "Yes.", false},
		{"Ja.\n\n**Von:** a@b.test  \n**Gesendet:** Montag  \n**An:** Ann\n\nold", "Ja.", false},
		{"> old one?\nYes.\n> old two?\nNo.", "Yes.\nNo.", true},
		{"Look.\n\n---------- Forwarded message ---------\nold", "Look.", true},
		{"Look.\n\nBegin forwarded message:\n\nold", "Look.", true},
	} {
		got := separate(test.text, false)
		if got.own != test.own || got.needed != test.needed || !strings.Contains(got.others, "old") {
			t.Errorf("%q gives %+v", test.text, got)
		}
	}
	for _, own := range []string{"Book a train.\nFrom: Paris\nTo: Rome\nDate: Friday", "At 10:00 do this:\n\n1. a\n---\n2. b", "--- my notes ---\na"} {
		if got := separate(own, false); got.own != own {
			t.Errorf("%q gives %+v", own, got)
		}
	}
}

func TestSettings(t *testing.T) {
	good := map[string]string{"address": "a@b.test", "owner": "o'neil@c.test", "imap": "b.test", "smtp": "b.test:587", "password": "s3cr3t"}
	for change, want := range map[string]string{
		"":                             "{b.test 993 false} {b.test 587 true}",
		"imap=imap://b.test":           "{b.test 143 true}",
		"smtp=smtp://b.test:465":       "{b.test 465 false}",
		"smtp=smtp://[::1]:1025":       "{::1 1025 true}",
		"imap=https://b.test":          "imap must name",
		"smtp=":                        "smtp must name",
		"smtp=a:s3cr3t@b.test":         "smtp must name",
		"owner=":                       "email has no pairing",
		"owner=Ann <o@c.test>":         "owner must be",
		"owner=A@B.test":               "answer itself",
		"password=":                    "either password or oauth",
		"password= oauth=google":       "needs client_id",
		"password= oauth=http://c.tes": "oauth must be",
		"secret=s3cr3t":                "at least 12",
		"dns=1.1.1.1 auth_server=a.b":  "keep one",
		"dns=dns.test":                 "an IP address",
		"hourly_mails=0":               "from 1 up",
	} {
		keys := maps.Clone(good)
		for pair := range strings.FieldsSeq(change) {
			key, value, _ := strings.Cut(pair, "=")
			keys[key] = value
		}
		s, err := settingsOf(keys)
		got := fmt.Sprint(s.imap, s.smtp)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "s3cr3t") {
			t.Errorf("%q gives %q, want %q", change, got, want)
		}
	}
}

func TestARenumberedInboxAfterALongStop(t *testing.T) {
	for age, want := range map[time.Duration]int{time.Hour: 1, 30 * 24 * time.Hour: 2} {
		last := time.Now().Add(-age)
		entries := []entry{{1, 0, last.Add(-time.Second)}, {2, 0, last}, {3, 0, last.Add(time.Second)}}
		if got := lastHandled(entries, last); int(got) != want {
			t.Errorf("after %v it goes on from %d, want %d", age, got, want)
		}
	}
}

func FuzzMail(f *testing.F) {
	useCharsets()
	harness.Seed(f, alternatives, "Subject: =?gbk?B?x+W1pQ==?=\nReferences: <a@b> <c@d>\nContent-Type: text/plain; format=flowed\n\na \n> b\nFrom: a@b\nTo: c\nSent: d",
		"Authentication-Results: a.b; dmarc=pass (a (b) \"c\") header.from=c\nContent-Type: text/html\n\n<table><tr><td><blockquote>a")
	f.Fuzz(func(t *testing.T, source []byte) {
		m, err := parseMail(source)
		if err != nil {
			return
		}
		a := &account{settings: settings{authServer: "a.b"}}
		_, _, _ = a.proveByDMARC(m), automatic(m.header), referencesOf(m.header)
		subject := subjectOf(m.header)
		own, others := a.wordsOf(subject, readBody(m.header.Header, m.body, marked).text(), false)
		if !utf8.ValidString(own+others) || strings.ContainsAny(subject, "\r\n") {
			t.Errorf("%q gives %q, %q and %q", source, subject, own, others)
		}
	})
}
