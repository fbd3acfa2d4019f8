package feishu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The types of a bitable's fields whose values are not written as they are read.
const (
	columnText     = 1
	columnNumber   = 2
	columnChoices  = 4
	columnDate     = 5
	columnPerson   = 11
	columnLink     = 15
	columnCreated  = 1001
	columnModified = 1002
)

type column struct {
	Name string `json:"field_name"`
	Type int    `json:"type"`
	Kind string `json:"ui_type,omitempty"`
}

func (c column) isDate() bool {
	return c.Type == columnDate || c.Type == columnCreated || c.Type == columnModified
}

type columns []column

func (c columns) find(name string) (column, error) {
	if index := slices.IndexFunc(c, func(one column) bool { return one.Name == name }); index >= 0 {
		return c[index], nil
	}
	names := make([]string, len(c))
	for i, one := range c {
		names[i] = one.Name
	}
	return column{}, fmt.Errorf("there is no field %q; the table has %q", name, names)
}

// wireValues rewrites plain values into the forms that their fields take.
func (a *App) wireValues(fields columns, values object) error {
	for name, value := range values {
		field, err := fields.find(name)
		if err == nil {
			values[name], err = a.wireValue(field, value)
		}
		if err != nil {
			return fmt.Errorf("the field %q: %w", name, err)
		}
	}
	return nil
}

func (a *App) wireValue(field column, value any) (any, error) {
	const earliestMilliseconds = 1e11 // in 1973; as seconds it is past the year 5000
	text, isText := value.(string)
	number, isNumber := value.(float64)
	switch {
	case field.isDate() && isNumber && number > 0 && number < earliestMilliseconds:
		return nil, fmt.Errorf("%.0f looks like seconds; write the date like 2027-03-01T14:30", number)
	case field.Type == columnText && isNumber:
		return plainText(value), nil
	case !isText:
		return value, nil
	case field.isDate():
		moment, _, err := a.parseTime(text)
		return moment.UnixMilli(), err
	case field.Type == columnNumber:
		return strconv.ParseFloat(strings.TrimSpace(text), 64)
	case field.Type == columnChoices:
		return []string{text}, nil
	case field.Type == columnPerson:
		return []object{{"id": text}}, nil
	case field.Type == columnLink:
		return object{"text": text, "link": text}, nil
	}
	return value, nil
}

func plainText(value any) string {
	if number, isNumber := value.(float64); isNumber {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// showValues rewrites dates and rich text as plain text.
func (a *App) showValues(fields columns, values object) {
	for _, field := range fields {
		switch value := values[field.Name].(type) {
		case float64:
			if field.isDate() {
				values[field.Name] = a.showTime(time.UnixMilli(int64(value)))
			}
		case []any:
			if field.Type == columnText {
				values[field.Name] = joinPieces(value)
			}
		}
	}
}

func joinPieces(pieces []any) string {
	var whole strings.Builder
	for _, piece := range pieces {
		fields, _ := piece.(object)
		text, _ := fields["text"].(string)
		whole.WriteString(text)
	}
	return whole.String()
}

// filterOf returns the body of a search.
func (a *App) filterOf(args bitableArgs, fields columns) (object, error) {
	if len(args.Filter) == 0 {
		return object{}, nil
	}
	conditions := make([]object, len(args.Filter))
	for i, given := range args.Filter {
		field, err := fields.find(given.Field)
		if err != nil {
			return nil, err
		}
		values := []string{}
		if given.Operator != "isEmpty" && given.Operator != "isNotEmpty" {
			if values, err = a.filterValues(field, given.Value); err != nil {
				return nil, err
			}
		}
		conditions[i] = object{"field_name": field.Name, "operator": cmp.Or(given.Operator, "is"), "value": values}
	}
	conjunction := "and"
	if args.Any {
		conjunction = "or"
	}
	return object{"filter": object{"conjunction": conjunction, "conditions": conditions}}, nil
}

func (a *App) filterValues(field column, value any) (values []string, err error) {
	list, isList := value.([]any)
	switch {
	case value == nil:
		return nil, fmt.Errorf("the condition on %q has no value", field.Name)
	case field.isDate() && !isList:
		moment, _, err := a.parseTime(plainText(value))
		return []string{"ExactDate", strconv.FormatInt(moment.UnixMilli(), 10)}, err
	case !isList:
		list = []any{value}
	}
	for _, one := range list {
		values = append(values, plainText(one))
	}
	return values, nil
}
