package web_test

import (
	"database/sql"
	"testing"

	_ "modernc.org/sqlite"

	"mcp-agent/testdata/harness"
)

func TestAScheduledTaskReportsToItsPageAfterARestart(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	f.Model.Script(harness.Use("time__set_timer", `{"message":"Check the weather.","cron":"0 8 * * *","run":true}`), harness.Say("It is set."),
		harness.Say("It is sunny."), harness.Say("It is still set."))
	agent := f.Start()
	c := dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "web:trip"})
	c.send("say", object{"id": "a", "chat": "web:trip", "text": "Every morning at eight, check the weather and tell me."})
	c.await("chat", "It is set.")
	agent.Stop()

	db, err := sql.Open("sqlite", f.Path(".mcp-agent/agent.db"))
	harness.Check(t, err)
	_, err = db.Exec("UPDATE timers SET due = due - 86400000")
	harness.Check(t, err)
	harness.Check(t, db.Close())

	f.Start()
	c = dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "web:trip"})
	c.await("chat", "It is sunny.")
	c.send("say", object{"id": "b", "chat": "web:trip", "text": "/retry"})
	c.await("chat", "It is still set.")
	if got := f.Model.Requests()[3].Last().Content; got != "Every morning at eight, check the weather and tell me." {
		t.Errorf("/retry sent %q", got)
	}
}
