package intl

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// collator takes each character's weights from x/text, and builds the keys itself, because x/text lacks caseFirst,
// Chinese before Latin, and today's pinyin, and misorders numbers.
type collator struct {
	numeric, ignorePunctuation, accents, cases, upperFirst, hanFirst bool
	pinyin                                                           map[rune]uint32

	mu      sync.Mutex
	source  *collate.Collator
	weights map[rune]weights
	keys    map[string]string // a sort compares each string many times
	keyed   int               // bytes in keys
}

// weights are a character's part in each level of a key.
type weights struct{ primary, secondary, tertiary []byte }

// maxKeyed bounds the memory of a collator's keys.
const maxKeyed = 8 << 20

func newCollator(tags string, o *options) *collator {
	o.owner = "Intl.Collator"
	first, _, _ := strings.Cut(tags, " ")
	tag, err := parseTag(cmp.Or(first, "en-US"))
	o.fail(err)
	o.resolve("locale", tag.String())
	o.settle("usage", "sort", "search")
	sensitivity := o.settle("sensitivity", "variant", "base", "accent", "case")
	c := &collator{
		accents: sensitivity == "variant" || sensitivity == "accent", cases: sensitivity == "variant" || sensitivity == "case",
		ignorePunctuation: o.flag("ignorePunctuation"), weights: map[rune]weights{}, keys: map[string]string{},
	}
	c.numeric = o.flag("numeric") || !o.has("numeric") && strings.Contains(first, "-kn") && tag.TypeForKey("kn") != "false"
	order := cmp.Or(o.text("collation"), tag.TypeForKey("co"))
	o.resolve("ignorePunctuation", c.ignorePunctuation)
	o.resolve("collation", cmp.Or(order, "default"))
	o.resolve("numeric", c.numeric)
	c.upperFirst = o.settle("caseFirst", cmp.Or(tag.TypeForKey("kf"), "false"), "false", "upper", "lower") == "upper"
	lang, _ := tag.Base()
	if script, _ := tag.Script(); lang.String() == "zh" {
		c.hanFirst = true
		if order == "" && script.String() == "Hant" {
			order = "stroke"
		} else if order == "" || order == "pinyin" {
			order, c.pinyin = "", pinyinRanks()
		}
	}
	source := language.Make(lang.String())
	if order != "" {
		source, _ = source.SetTypeForKey("co", order) // an unknown order is the usual one, as in Node
	}
	c.source = collate.New(source)
	return c
}

var pinyinRanks = sync.OnceValue(func() map[rune]uint32 {
	ranks := make(map[rune]uint32, 21000)
	for _, char := range loadTable("pinyin").get("order") {
		ranks[char] = uint32(len(ranks) + 1)
	}
	return ranks
})

// otherReadings respells the few words, such as 重庆, that do not sort by their first character's usual reading.
var otherReadings = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for entry := range strings.FieldsSeq(loadTable("pinyin").get("words")) {
		chars := []rune(entry)
		pairs = append(pairs, string(chars[:2]), string(chars[2])+string(chars[1]))
	}
	return strings.NewReplacer(pairs...)
})

// Compare orders two strings by a collator.
func (f *Formatter) Compare(a, b string) int {
	c := f.collator
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Compare(c.key(a), c.key(b))
}

// A primary weight is a class and three bytes. Numbers and Chinese get classes of their own, to be ordered apart.
const (
	classSymbol byte = 1 + iota
	classDigit
	classFirstHan
	classLetter
)

func (c *collator) key(text string) string {
	if key, ok := c.keys[text]; ok {
		return key
	}
	var all weights
	spelled := norm.NFC.String(text)
	if c.pinyin != nil {
		spelled = otherReadings().Replace(spelled)
	}
	for rest := []rune(spelled); len(rest) > 0; {
		w, size := c.weigh(rest[0]), 1
		if c.numeric && isDigit(rest[0]) {
			w, size = c.weighNumber(rest)
		}
		all = weights{append(all.primary, w.primary...), append(all.secondary, w.secondary...), append(all.tertiary, w.tertiary...)}
		rest = rest[size:]
	}
	key := string(all.primary) + "\x00"
	if c.accents {
		key += string(all.secondary) + "\x00\x00"
	}
	if c.cases {
		key += string(all.tertiary)
	}
	if c.keyed += len(text) + len(key) + 32; c.keyed > maxKeyed {
		c.keys, c.keyed = map[string]string{}, 0
	}
	c.keys[strings.Clone(text)] = key
	return key
}

func isDigit(char rune) bool { return '0' <= char && char <= '9' }

// weighNumber orders the digits at the start by how many they are, and then by what they are.
func (c *collator) weighNumber(text []rune) (w weights, size int) {
	for size < len(text) && isDigit(text[size]) {
		size++
	}
	digits := strings.TrimLeft(string(text[:size]), "0")
	w = c.weigh('0')
	length := strconv.Itoa(len(digits))
	w.primary = append([]byte{classDigit, 0, byte(len(length))}, length+digits...)
	return w, size
}

func (c *collator) weigh(char rune) weights {
	w, known := c.weights[char]
	if known || c.ignorePunctuation && (unicode.IsPunct(char) || unicode.IsSpace(char)) {
		return w
	}
	// x/text's key is primaries of two or three bytes, two zeros, secondaries of two bytes, two zeros, and tertiaries.
	key := c.source.KeyFromString(new(collate.Buffer), string(char))
	for key[0]|key[1] != 0 {
		primary, size := uint32(binary.BigEndian.Uint16(key)), 2
		if key[0] >= 0x80 {
			primary, size = primary&0x7fff<<8|uint32(key[2]), 3
		}
		w.primary, key = binary.BigEndian.AppendUint32(w.primary, c.classify(char, primary)), key[size:]
	}
	for key = key[2:]; key[0]|key[1] != 0; key = key[2:] {
		w.secondary = append(w.secondary, key[:2]...)
	}
	w.tertiary = key[2:]
	if !c.accents { // an accent adds a weight at this level too
		w.tertiary = w.tertiary[:min(len(w.tertiary), len(w.primary)/4)]
	}
	if c.upperFirst && unicode.IsUpper(char) && len(w.tertiary) > 0 {
		w.tertiary[0] = 1
	}
	c.weights[char] = w
	return w
}

func (c *collator) classify(char rune, primary uint32) uint32 {
	class := classLetter
	switch {
	case c.hanFirst && unicode.Is(unicode.Han, char):
		class, primary = classFirstHan, cmp.Or(c.pinyin[char], primary)
	case unicode.IsNumber(char):
		class = classDigit
	case !unicode.IsLetter(char) && !unicode.IsMark(char):
		class = classSymbol
	}
	return uint32(class)<<24 | primary
}
