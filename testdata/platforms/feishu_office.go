package platforms

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// feishuOffice is the documents, one bitable ("base1", also the wiki page "wikibase") and one calendar.
type feishuOffice struct {
	Documents map[string]*Document
	// Records are those of the table "Tasks".
	Records []object
	Events  map[string]*CalendarEvent
}

// Document is a Feishu document. The app sees only one that is Open to it.
type Document struct {
	Title, Text string
	Open        bool
	SharedWith  []string
}

const feishuTable = "/bitable/v1/apps/base1/tables/tblTasks"

var feishuFields = map[string]int{"Name": 1, "Hours": 2, "Due": 5, "Who": 11, "Link": 15}

func (f *Feishu) openOffice() {
	f.Documents, f.Events = map[string]*Document{}, map[string]*CalendarEvent{}
	f.api("GET /wiki/v2/spaces/get_node", func(w http.ResponseWriter, r *http.Request) {
		node := object{"obj_token": strings.TrimPrefix(r.FormValue("token"), "wiki"), "obj_type": "docx"}
		if r.FormValue("token") == "wikibase" {
			node = object{"obj_token": "base1", "obj_type": "bitable"}
		}
		feishuData(w, object{"node": node})
	})
	f.api("POST /docx/v1/documents", f.createDocument)
	f.api("POST /docx/v1/documents/blocks/convert", f.convert)
	f.document("GET /docx/v1/documents/{id}/raw_content", func(w http.ResponseWriter, _ *http.Request, document *Document) {
		feishuData(w, object{"content": document.Title + "\n" + document.Text})
	})
	f.document("POST /docx/v1/documents/{id}/blocks/{block}/descendant", f.insert)
	f.document("POST /drive/v1/permissions/{id}/members", f.share)

	f.api("GET /bitable/v1/apps/base1/tables", func(w http.ResponseWriter, r *http.Request) {
		f.page(w, r, 100, []object{{"table_id": "tblTasks", "name": "Tasks"}, {"table_id": "tblOther", "name": "Other"}})
	})
	f.api("GET /bitable/v1/apps/base1/tables/{table}/fields", func(w http.ResponseWriter, r *http.Request) {
		var fields []object
		for _, name := range slices.Sorted(maps.Keys(feishuFields)) {
			fields = append(fields, object{"field_name": name, "type": feishuFields[name]})
		}
		f.page(w, r, 100, fields)
	})
	f.api("POST "+feishuTable+"/records/search", f.search)
	f.api("POST "+feishuTable+"/records/batch_create", f.addRecords)
	f.api("PUT "+feishuTable+"/records/{id}", f.updateRecord)
	f.openCalendar()
}

func (f *Feishu) document(pattern string, handle func(http.ResponseWriter, *http.Request, *Document)) {
	f.api(pattern, func(w http.ResponseWriter, r *http.Request) {
		if document := f.Documents[r.PathValue("id")]; document != nil && document.Open {
			handle(w, r, document)
		} else {
			feishuError(w, http.StatusForbidden, 1770032)
		}
	})
}

func (f *Feishu) createDocument(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Title  string
		Folder string `json:"folder_token"`
	}
	if f.read(w, r, &given) {
		id := f.newID("doxcn")
		f.Documents[id] = &Document{Title: given.Title, Open: true}
		feishuData(w, object{"document": object{"document_id": id}})
	}
}

// convert makes a block of each line, and a table with one cell of a line that starts with a bar. They come in no order.
func (f *Feishu) convert(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Type    string `json:"content_type"`
		Content string
	}
	if !f.read(w, r, &given) {
		return
	}
	var top []string
	var blocks []object
	for line := range strings.Lines(given.Content) {
		id := f.newID("block")
		if blocks = append(blocks, object{"block_id": id, "text": strings.TrimSpace(line)}); line[0] == '|' {
			table := object{"property": object{"row_size": 1, "merge_info": []object{{"row_span": 1}}}}
			blocks, id = append(blocks, object{"block_id": "table" + id, "children": []string{id}, "table": table}), "table"+id
		}
		top = append(top, id)
	}
	slices.Reverse(blocks)
	feishuData(w, object{"first_level_block_ids": top, "blocks": blocks})
}

func (f *Feishu) insert(w http.ResponseWriter, r *http.Request, document *Document) {
	type block struct {
		ID       string `json:"block_id"`
		Text     string
		Children []string
		Table    struct {
			Property struct {
				Rows int `json:"row_size"`
			}
		}
	}
	var given struct {
		Top         []string `json:"children_id"`
		Descendants []block
		Index       int
	}
	if !f.read(w, r, &given) { // which refuses merge_info
		return
	}
	if len(given.Descendants) > 1000 || given.Index != -1 {
		f.refuse(w, "%d blocks at %d", len(given.Descendants), given.Index)
		return
	}
	blocks := map[string]block{}
	for _, one := range given.Descendants {
		blocks[one.ID] = one
	}
	for _, id := range given.Top {
		if children := blocks[id].Children; children != nil {
			id = children[0]
		}
		document.Text += blocks[id].Text + "\n"
	}
	feishuData(w, object{})
}

func (f *Feishu) share(w http.ResponseWriter, r *http.Request, document *Document) {
	var given map[string]string
	if !f.read(w, r, &given) || r.FormValue("type") != "docx" || given["member_type"] != "openid" || given["perm"] != "full_access" {
		f.refuse(w, "the sharing %v", given)
		return
	}
	document.SharedWith = append(document.SharedWith, given["member_id"])
	feishuData(w, object{})
}

// page makes the first page short and the second empty.
func (f *Feishu) page(w http.ResponseWriter, r *http.Request, largest int, items []object) {
	size, _ := strconv.Atoi(r.FormValue("page_size"))
	if size < 1 || size > largest {
		f.refuse(w, "the page size %d", size)
		return
	}
	var number, start int
	_, _ = fmt.Sscanf(r.FormValue("page_token"), "%d+%d", &number, &start)
	end := min(start+[]int{1, 0, size}[min(number, 2)], len(items))
	data := object{"has_more": end < len(items), "page_token": fmt.Sprintf("%d+%d", number+1, end)}
	if end > start {
		data["items"] = items[start:end]
	}
	feishuData(w, data)
}

func (f *Feishu) search(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Filter struct {
			Conjunction string
			Conditions  []struct {
				Field    string `json:"field_name"`
				Operator string
				Value    []string
			}
		}
	}
	if !f.read(w, r, &given) {
		return
	}
	var found []object
	for i, record := range f.Records {
		met := 0
		for _, condition := range given.Filter.Conditions {
			value := fmt.Sprint(record[condition.Field])
			if number, isNumber := record[condition.Field].(float64); feishuFields[condition.Field] == 5 && isNumber {
				value = fmt.Sprintf("ExactDate %.0f", number)
			}
			if wanted := strings.Join(condition.Value, " "); value == wanted || condition.Operator == "contains" && strings.Contains(value, wanted) {
				met++
			}
		}
		if met == len(given.Filter.Conditions) || met > 0 && given.Filter.Conjunction == "or" {
			fields := maps.Clone(record)
			fields["Name"] = []object{{"type": "text", "text": record["Name"]}}
			found = append(found, object{"record_id": fmt.Sprint("rec", i), "fields": fields})
		}
	}
	f.page(w, r, 500, found)
}

func (f *Feishu) fieldsFit(w http.ResponseWriter, fields object) bool {
	for name, value := range fields {
		number, _ := value.(float64)
		wanted := map[int]string{1: "string", 2: "float64", 5: "float64", 11: "[]interface {}", 15: "map[string]interface {}"}[feishuFields[name]]
		if fmt.Sprintf("%T", value) != wanted || feishuFields[name] == 5 && number < 1e12 {
			f.refuse(w, "the value %#v of the field %s", value, name)
			return false
		}
	}
	return true
}

func (f *Feishu) addRecords(w http.ResponseWriter, r *http.Request) {
	var given struct{ Records []struct{ Fields object } }
	if !f.read(w, r, &given) || len(given.Records) > 500 {
		f.refuse(w, "a batch of %d records", len(given.Records))
		return
	}
	var added []object
	for _, record := range given.Records {
		if !f.fieldsFit(w, record.Fields) {
			return
		}
		added = append(added, object{"record_id": fmt.Sprint("rec", len(f.Records))})
		f.Records = append(f.Records, record.Fields)
	}
	feishuData(w, object{"records": added})
}

func (f *Feishu) updateRecord(w http.ResponseWriter, r *http.Request) {
	var given struct{ Fields object }
	index, err := strconv.Atoi(strings.TrimPrefix(r.PathValue("id"), "rec"))
	if err != nil || index >= len(f.Records) {
		feishuError(w, http.StatusOK, 1254043)
	} else if f.read(w, r, &given) && f.fieldsFit(w, given.Fields) {
		maps.Copy(f.Records[index], given.Fields)
		feishuData(w, object{})
	}
}
