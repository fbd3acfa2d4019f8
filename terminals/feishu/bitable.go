package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

const (
	recordsAtOnce  = 500
	defaultRecords = 100
	mostRecords    = 20_000
)

type bitableArgs struct {
	Base, Table, Record string
	Filter              []condition
	Any                 bool
	Offset, Limit       int
	Records             []object
	Fields              object
}

type condition struct {
	Field, Operator string
	Value           any
}

type record struct {
	ID     string `json:"record_id,omitempty"`
	Fields object `json:"fields"`
}

type tableInfo struct {
	ID     string  `json:"table_id"`
	Name   string  `json:"name"`
	Fields columns `json:"fields"`
}

func (a *App) bitableTools() []tools.Tool {
	base, table, offset, limit := required("base"), mcp.WithString("table"), mcp.WithInteger("offset"), mcp.WithInteger("limit")
	text := object{"type": "string"}
	operators := []string{"is", "isNot", "contains", "doesNotContain", "isEmpty", "isNotEmpty", "isGreater", "isGreaterEqual", "isLess", "isLessEqual"}
	filter := object{"type": "object", "properties": object{"field": text, "operator": object{"type": "string", "enum": operators}, "value": text}}
	return []tools.Tool{
		tools.Define(reading("list_tables", "List a Feishu bitable's tables and their fields. base is its id or link.", base), tools.Harmless, a.listTables),
		tools.Define(reading("list_records", "List a bitable table's records. table is its name or id.", base, table, offset, limit), tools.Harmless, a.searchRecords),
		tools.Define(reading("search_records", "Find the bitable records that meet all conditions, or any.", base, table, offset, limit,
			mcp.WithArray("filter", mcp.Required(), mcp.Items(filter)), mcp.WithBoolean("any")), tools.Harmless, a.searchRecords),
		tools.Define(changing("add_records", "Add bitable records, each {field name: value}. Dates are like 2027-03-01T14:30.", base, table,
			mcp.WithArray("records", mcp.Required(), mcp.Items(object{"type": "object"}))), tools.Edits, a.addRecords),
		tools.Define(changing("update_record", "Change fields of a bitable record.", base, table,
			required("record"), mcp.WithObject("fields", mcp.Required())), tools.Edits, a.updateRecord),
	}
}

// tables returns the path of a bitable's tables, and the tables without their fields.
func (a *App) tables(ctx context.Context, base string) (string, []tableInfo, error) {
	token, err := a.resolve(ctx, "bitable", base)
	if err != nil {
		return "", nil, err
	}
	path := "/bitable/v1/apps/" + token + "/tables"
	list, err := collect[tableInfo](ctx, a, channel.Get(path+"?page_size=100"), math.MaxInt)
	return path, list, err
}

func (a *App) columnsAt(ctx context.Context, tablePath string) (columns, error) {
	return collect[column](ctx, a, channel.Get(tablePath+"/fields?page_size=100"), math.MaxInt)
}

func (a *App) listTables(ctx context.Context, args bitableArgs) (tools.Result, error) {
	path, list, err := a.tables(ctx, args.Base)
	for i := 0; i < len(list) && err == nil; i++ {
		list[i].Fields, err = a.columnsAt(ctx, path+"/"+url.PathEscape(list[i].ID))
	}
	return structured(object{"tables": list}), err
}

// openTable returns the path and the fields of the table that is named, is in the link, or is the only one.
func (a *App) openTable(ctx context.Context, args bitableArgs) (string, columns, error) {
	path, list, err := a.tables(ctx, args.Base)
	if err != nil {
		return "", nil, err
	}
	if link, err := url.Parse(args.Base); err == nil {
		args.Table = cmp.Or(args.Table, link.Query().Get("table"))
	}
	var names []string
	for _, table := range list {
		if table.ID == args.Table || table.Name == args.Table || args.Table == "" && len(list) == 1 {
			path += "/" + url.PathEscape(table.ID)
			fields, err := a.columnsAt(ctx, path)
			return path, fields, err
		}
		names = append(names, table.Name)
	}
	return "", nil, fmt.Errorf("table must be one of %q", names)
}

func (a *App) searchRecords(ctx context.Context, args bitableArgs) (tools.Result, error) {
	if args.Offset < 0 || args.Limit < 0 || args.Offset > math.MaxInt32 || args.Limit > mostRecords {
		return tools.Result{}, fmt.Errorf("offset cannot be negative, and limit is from 1 to %d", mostRecords)
	}
	path, fields, err := a.openTable(ctx, args)
	if err != nil {
		return tools.Result{}, err
	}
	body, err := a.filterOf(args, fields)
	if err != nil {
		return tools.Result{}, err
	}
	end := args.Offset + cmp.Or(args.Limit, defaultRecords)
	found, err := collect[record](ctx, a, channel.Post(fmt.Sprint(path, "/records/search?page_size=", min(end+1, recordsAtOnce)), body), end)
	shown := append([]record{}, found[min(args.Offset, len(found)):min(end, len(found))]...)
	for _, one := range shown {
		a.showValues(fields, one.Fields)
	}
	result := object{"records": shown}
	if len(found) > end {
		result["next_offset"] = end
	}
	return structured(result), err
}

func (a *App) addRecords(ctx context.Context, args bitableArgs) (tools.Result, error) {
	if len(args.Records) == 0 {
		return tools.Result{}, errors.New("records is empty")
	}
	path, fields, err := a.openTable(ctx, args)
	records := make([]record, len(args.Records))
	for i := 0; i < len(records) && err == nil; i++ {
		records[i].Fields, err = args.Records[i], a.wireValues(fields, args.Records[i])
	}
	if err != nil {
		return tools.Result{}, err
	}
	a.writing.Lock()
	defer a.writing.Unlock()
	var ids []string
	for batch := range slices.Chunk(records, recordsAtOnce) {
		var added struct{ Records []record }
		if err := a.patiently(ctx, channel.Post(path+"/records/batch_create", object{"records": batch}), &added); err != nil {
			return tools.Result{}, fmt.Errorf("the first %d of %d records were added, and then: %w", len(ids), len(records), err)
		}
		for _, one := range added.Records {
			ids = append(ids, one.ID)
		}
	}
	return structured(object{"added": ids}), nil
}

func (a *App) updateRecord(ctx context.Context, args bitableArgs) (tools.Result, error) {
	id, err := segment("a record", args.Record)
	if err != nil {
		return tools.Result{}, err
	}
	path, fields, err := a.openTable(ctx, args)
	if err == nil {
		err = a.wireValues(fields, args.Fields)
	}
	if err != nil {
		return tools.Result{}, err
	}
	a.writing.Lock()
	defer a.writing.Unlock()
	request := channel.Request{Method: http.MethodPut, URL: path + "/records/" + id, Body: record{Fields: args.Fields}}
	return tools.Textf("Updated %s.", id), a.patiently(ctx, request, nil)
}
