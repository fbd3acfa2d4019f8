package store

import (
	"encoding/json"
	"time"
)

// Time is a moment in Unix milliseconds, which is RFC 3339 in JSON.
type Time int64

// At converts to a Time.
func At(moment time.Time) Time { return Time(moment.UnixMilli()) }

// Now is the wall clock's Time.
func Now() Time { return At(time.Now()) }

// Time converts back.
func (t Time) Time() time.Time { return time.UnixMilli(int64(t)) }

// Add returns the Time that much later.
func (t Time) Add(duration time.Duration) Time { return t + Time(duration.Milliseconds()) }

// MarshalText writes the time in UTC, as JavaScript's toISOString does.
func (t Time) MarshalText() ([]byte, error) {
	return t.Time().UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z"), nil
}

// JSON is JSON text as it is stored. The empty string stands for no value.
type JSON string

// MarshalJSON writes the text as it is.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("null"), nil
	}
	return []byte(j), nil
}

// UnlessEmpty is no value in place of an empty object or array.
func (j JSON) UnlessEmpty() JSON {
	if j == "{}" || j == "[]" {
		return ""
	}
	return j
}

// Encode returns a value that cannot fail to marshal, such as a struct of strings and numbers, as JSON.
func Encode(value any) JSON {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return JSON(text)
}

// Decode reads the JSON into value, which no JSON at all leaves as it is.
func (j JSON) Decode(value any) error {
	if j == "" {
		return nil
	}
	return json.Unmarshal([]byte(j), value)
}
