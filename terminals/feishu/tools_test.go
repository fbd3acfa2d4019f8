package feishu

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func (r rig) try(t *testing.T, name string, args object) (string, error) {
	all := r.app.Tools()
	result, err := all[slices.IndexFunc(all, func(tool tools.Tool) bool { return tool.Name == name })].Run(t.Context(), []byte(harness.JSON(args)))
	return result.Text, err
}

func (r rig) use(t *testing.T, name string, args object) string {
	t.Helper()
	text, err := r.try(t, name, args)
	harness.Check(t, err)
	return text
}

func (r rig) wantRefusal(t *testing.T, name string, args object, words string) {
	t.Helper()
	if _, err := r.try(t, name, args); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%s %v: got %v, want %q", name, args, err, words)
	}
}

func TestDocuments(t *testing.T) {
	r := newRig(t)
	var markdown strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&markdown, "| 第 %d 行，写得长一些\n", i)
	}
	id := harness.Lines[struct{ Document string }](t, r.use(t, "create_document", object{"title": "Notes", "markdown": markdown.String()}))[0].Document
	r.fake.Fail("descendant", platforms.Fault{Status: 429, Body: `{"code":99991400}`})
	r.use(t, "append_document", object{"document": "https://acme.feishu.example/docx/" + id + "?from=share", "markdown": "The end."})
	r.fake.Set(func() { r.fake.Documents["private"] = &platforms.Document{} })
	platforms.Equal(t, "shared with", r.fake.Documents[id].SharedWith, []string{platforms.Owner})

	first, note, _ := strings.Cut(r.use(t, "read_document", object{"document": "https://acme.feishu.example/wiki/wiki" + id}), "\n[Cut")
	if !strings.HasSuffix(note, fmt.Sprintf("offset=%d.]", len(first))) {
		t.Fatalf("the first page ends with %q", note)
	}
	platforms.Equal(t, "the text", first+r.use(t, "read_document", object{"document": id, "offset": len(first)}), "Notes\n"+markdown.String()+"The end.\n")

	r.wantRefusal(t, "read_document", object{"document": "private"}, "share this with the app")
	r.wantRefusal(t, "read_document", object{"document": "https://acme.feishu.example/wiki/wikibase"}, "is a bitable")
	r.wantRefusal(t, "read_document", object{"document": ".."}, "not the id")
	r.fake.Fail("permissions", platforms.Fault{Status: 400, Body: `{"code":99991672}`})
	r.wantRefusal(t, "create_document", object{"title": "Other"}, "do not create it again")
}

func TestBitable(t *testing.T) {
	r := newRig(t)
	const link = "https://acme.feishu.example/wiki/wikibase?table=tblTasks"
	tables := harness.Lines[struct{ Tables []tableInfo }](t, r.use(t, "list_tables", object{"base": "base1"}))[0].Tables
	platforms.Equal(t, "tables and fields", []int{len(tables), len(tables[1].Fields)}, []int{2, 5})

	records := make([]object, 1200)
	for i := range records {
		records[i] = object{"Name": fmt.Sprint("task ", i), "Hours": i}
	}
	r.fake.Fail("batch_create", platforms.Fault{Body: `{"code":1254291}`})
	r.use(t, "add_records", object{"base": link, "records": records})
	r.use(t, "update_record", object{"base": "base1", "table": "Tasks", "record": "rec1100", "fields": object{"Due": "2027-03-01 09:30", "Who": "ou_wu", "Link": "https://a.example", "Hours": "2.5"}})
	platforms.Equal(t, "the date", r.fake.Records[1100]["Due"], time.Date(2027, 3, 1, 1, 30, 0, 0, time.UTC).UnixMilli())

	type listing struct {
		Records []record
		Next    int `json:"next_offset"`
	}
	page := harness.Lines[listing](t, r.use(t, "list_records", object{"base": link, "offset": 5, "limit": 1000}))[0]
	platforms.Equal(t, "the page", []any{len(page.Records), page.Records[999].Fields["Name"], page.Next}, []any{1000, "task 1004", 1005})
	platforms.Equal(t, "found", r.use(t, "search_records", object{"base": link, "filter": []object{
		{"field": "Name", "operator": "contains", "value": 110}, {"field": "Due", "value": "2027-03-01T09:30"},
	}}), `{"records":[{"record_id":"rec1100","fields":{"Due":"2027-03-01T09:30:00+08:00","Hours":2.5,`+
		`"Link":{"link":"https://a.example","text":"https://a.example"},"Name":"task 1100","Who":[{"id":"ou_wu"}]}}]}`)

	r.wantRefusal(t, "list_records", object{"base": "base1"}, `"Tasks" "Other"`)
	r.wantRefusal(t, "add_records", object{"base": link, "records": []object{{"Title": "x"}}}, `"Name"`)
	r.wantRefusal(t, "add_records", object{"base": link, "records": []object{{"Due": 1800000000}}}, "seconds")
	r.wantRefusal(t, "update_record", object{"base": link, "record": "rec9999", "fields": object{"Name": "x"}}, "1254043")
	endless := platforms.Fault{Body: `{"data":{"has_more":true,"page_token":"same"}}`}
	r.fake.Fail("search", endless, endless)
	r.wantRefusal(t, "list_records", object{"base": link}, "circle")
}

func TestCalendar(t *testing.T) {
	r := newRig(t)
	create := func(args object) string {
		return harness.Lines[shownEvent](t, r.use(t, "create_event", args))[0].Event
	}
	lunch := create(object{"summary": "Lunch", "start": "2027-03-01T12:00", "end": "2027-03-01T05:00:00Z", "attendees": []string{"ou_wu"}})
	trip := create(object{"summary": "Trip", "start": "2027-04-05", "end": "2027-04-12"})
	gone := create(object{"summary": "Gone", "start": "2027-03-02", "end": "2027-03-02"})
	r.use(t, "update_event", object{"event": lunch, "location": "Canteen"})
	r.use(t, "delete_event", object{"event": gone})
	stored := r.fake.Events[lunch]
	platforms.Equal(t, "stored", []any{stored.Start, stored.Invited, r.fake.Events[trip].End.Date},
		[]any{platforms.EventTime{Timestamp: "1803873600", Timezone: "Asia/Shanghai"}, []string{platforms.Owner, "ou_wu"}, "2027-04-13"})

	platforms.Equal(t, "listed", harness.Lines[struct{ Events []shownEvent }](t, r.use(t, "list_events", object{"start": "2027-03-01", "end": "2027-06-30"}))[0].Events, []shownEvent{
		{Event: lunch, Summary: "Lunch", Start: "2027-03-01T12:00:00+08:00", End: "2027-03-01T13:00:00+08:00", Location: "Canteen"},
		{Event: trip, Summary: "Trip", Start: "2027-04-05", End: "2027-04-12"},
	})
	platforms.Equal(t, "busy", r.use(t, "free_busy", object{"start": "2027-02-01", "end": "2027-03-31"}),
		`{"busy":[{"start":"2027-03-01T12:00:00+08:00","end":"2027-03-01T13:00:00+08:00"}]}`)

	r.wantRefusal(t, "create_event", object{"summary": "x", "start": "2027-03-01T12:00", "end": "2027-03-01T11:00"}, "after start")
	r.wantRefusal(t, "list_events", object{"start": "tomorrow", "end": "2027-03-01"}, "is not a time")
	r.wantRefusal(t, "update_event", object{"event": lunch}, "something to change")
}
