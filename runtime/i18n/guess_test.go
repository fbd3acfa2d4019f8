package i18n

import "testing"

func TestAMessageTellsItsLanguageOrNothing(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Language{
		"你好": Chinese, "帮我看一下 docker compose 的日志": Chinese, "這個怎麼用？": Chinese,
		"What is the time?": English, "今日は何曜日ですか": English, "Quelle heure est-il donc ?": English,
		"how do I pronounce 北京": "", "ok": "", "thank you": "", "https://example.com/a b/c 42": "", "👍": "", "": "",
	} {
		if got := Guess(text); got != want {
			t.Errorf("%q gives %q, and not %q", text, got, want)
		}
	}
}
