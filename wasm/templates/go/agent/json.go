//go:build wasip1

package agent

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// encoding/json is slow on long strings here, so the host codes those. They travel after the JSON and a zero byte,
// and in the JSON each has the stand-in "MARK START END". The results are encoding/json's.

const longString = 4 << 10

var mark = rand.Uint64() //nolint:gosec // it is seeded by the host, and never shown

func standInPrefix() string { return fmt.Sprintf("%016x ", mark) }

// decode is json.Unmarshal into a new value.
func decode[T any](data []byte) (value T, err error) {
	if len(data) >= longString {
		var quick T
		outline, texts, _ := bytes.Cut(take(splitJSON(address(data), uint32(len(data)), mark)), []byte{0})
		if len(texts) > 0 && json.Unmarshal(outline, &quick) == nil && fillIn(&quick, outline, texts) {
			return quick, nil
		}
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

// fillIn replaces the stand-ins in a value. It fails if one has gone to anything but a plain string.
func fillIn(value any, outline, texts []byte) bool {
	prefix, all := standInPrefix(), unsafe.String(unsafe.SliceData(texts), len(texts))
	missing := bytes.Count(outline, []byte(prefix))
	eachString(value, math.MaxInt, func(text string, set func(string)) {
		if place, ok := strings.CutPrefix(text, prefix); ok {
			var start, end int
			_, _ = fmt.Sscan(place, &start, &end) // the host wrote it
			set(all[start:end])
			missing--
		}
	})
	return missing == 0
}

// encode is json.Marshal.
func encode(value any) ([]byte, error) {
	var texts []string
	var restores []func()
	defer func() {
		for _, restore := range restores {
			restore()
		}
	}()
	size := 0
	eachString(&value, 2000, func(text string, set func(string)) { // the limit ends a cycle
		if len(text) >= longString {
			set(fmt.Sprintf("%s%d %d", standInPrefix(), size, size+len(text)))
			texts, size, restores = append(texts, text), size+len(text), append(restores, func() { set(text) })
		}
	})
	data, err := json.Marshal(value)
	if err != nil || size == 0 {
		return data, err
	}
	data = append(slices.Grow(data, 1+size), 0)
	for _, text := range texts {
		data = append(data, text...)
	}
	return take(joinJSON(address(data), uint32(len(data)), mark)), nil
}

// eachString visits the strings that encoding/json codes as they are, among the first limit values under a pointer.
func eachString(pointer any, limit int, visit func(text string, set func(string))) {
	var walk func(v reflect.Value, store func())
	// What is in a map or an interface can only be changed as a copy, which is then stored.
	walkCopy := func(v reflect.Value, store func(reflect.Value)) {
		changeable := reflect.New(v.Type()).Elem()
		changeable.Set(v)
		walk(changeable, func() { store(changeable) })
	}
	walk = func(v reflect.Value, store func()) {
		if limit--; limit < 0 || !v.CanSet() || v.IsZero() {
			return
		}
		switch v.Addr().Interface().(type) {
		case json.Marshaler, json.Unmarshaler, encoding.TextMarshaler, encoding.TextUnmarshaler, *json.Number, *[]byte:
			return
		}
		switch v.Kind() {
		case reflect.String:
			visit(v.String(), func(text string) { v.SetString(text); store() })
		case reflect.Pointer:
			walk(v.Elem(), store)
		case reflect.Interface:
			walkCopy(v.Elem(), func(changed reflect.Value) { v.Set(changed); store() })
		case reflect.Map:
			for entry := v.MapRange(); limit > 0 && entry.Next(); {
				key := entry.Key()
				walkCopy(entry.Value(), func(changed reflect.Value) { v.SetMapIndex(key, changed) })
			}
		case reflect.Slice, reflect.Array:
			for i := 0; limit > 0 && i < v.Len(); i++ {
				walk(v.Index(i), store)
			}
		case reflect.Struct:
			for i := range v.NumField() {
				if tag := v.Type().Field(i).Tag.Get("json"); tag != "-" && !strings.Contains(tag, ",string") {
					walk(v.Field(i), store)
				}
			}
		}
	}
	walk(reflect.ValueOf(pointer).Elem(), func() {})
}
