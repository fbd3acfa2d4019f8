package intl

import (
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryLocaleHasItsPatterns(t *testing.T) {
	formats := [][3]string{
		{"number", `{"style": "currency", "currency": "USD", "currencyDisplay": "name"}`, "-42"},
		{"number", `{"style": "unit", "unit": "meter", "notation": "compact"}`, "42"},
		{"all", `{"timeZone": "Asia/Tokyo", "timeZoneName": "long"}`, "42000"},
		{"any", `{"dateStyle": "full", "timeStyle": "medium", "hour12": true, "timeZone": "UTC"}`, "42000"},
	}
	for name := range strings.FieldsSeq(loadTable("common").get("locales")) {
		for _, format := range formats {
			f, err := New(format[0], name, format[1])
			if err != nil {
				t.Fatal(name, format, err)
			}
			if text, err := f.Format(format[2]); err != nil || !strings.Contains(text, "42") || strings.ContainsAny(text, "{}") {
				t.Errorf("%s %v: %q, %v", name, format, text, err)
			}
		}
	}
}

// math/big rounds halves away from zero too.
func TestRoundingAgreesWithExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strconv.Itoa(rapid.IntRange(0, 9999999).Draw(t, "digits")) + "e" + strconv.Itoa(rapid.IntRange(-12, 5).Draw(t, "exponent"))
		places := rapid.IntRange(1, 6).Draw(t, "places")
		exact, _ := new(big.Rat).SetString(text)
		whole, fraction := parseDecimal(text).rounded(places, "halfExpand").written(1, places)
		if got, want := whole+"."+fraction, exact.FloatString(places); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
