package node

import (
	"bytes"
	"hash/crc32"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/crypto/scrypt"
	"golang.org/x/net/idna"

	"mcp-agent/scripts/intl"
	"mcp-agent/scripts/language"
)

// Native returns the Go function that lib/native.d.ts declares under that name, or nil.
func Native(name string) any { return natives()[name] }

var natives = sync.OnceValue(func() map[string]any {
	return map[string]any{
		"builtinName": builtinName,
		"workaround":  workaround,
		"moduleNames": func() string { return modules },
		"platform":    func() string { return strings.Replace(runtime.GOOS, "windows", "win32", 1) },
		"arch":        func() string { return strings.NewReplacer("amd64", "x64", "386", "ia32").Replace(runtime.GOARCH) },
		"cpuCount":    runtime.NumCPU,
		"heapSize":    heapSize,

		"encode":        encode,
		"decode":        decode,
		"charsetName":   charsetName,
		"decodeCharset": decodeCharset,
		"isUTF8":        utf8.Valid,
		"byteLength":    func(text string) int { return len(text) },
		"compare":       bytes.Compare,
		"indexOf":       bytes.Index,
		"lastIndexOf":   bytes.LastIndex,

		"hashNames":   hashNames,
		"digest":      digest,
		"keyedDigest": keyedDigest,
		"pbkdf2":      derivePBKDF2,
		"hkdf":        deriveHKDF,
		"scrypt":      scrypt.Key,
		"aesBlocks":   aesBlocks,
		"aesStream":   aesStream,
		"aesUpdate":   aesUpdate,
		"aesSeal":     aesSeal,

		"convertKey":   convertKey,
		"generateKey":  generateKey,
		"keyToJWK":     keyToJWK,
		"keyFromJWK":   keyFromJWK,
		"sign":         sign,
		"verify":       verify,
		"rsaEncrypt":   rsaEncrypt,
		"rsaDecrypt":   rsaDecrypt,
		"sharedSecret": sharedSecret,

		"newDeflater":   newDeflater,
		"deflate":       (*deflater).deflate,
		"newInflater":   newInflater,
		"inflate":       (*inflater).inflate,
		"inflaterTaken": (*inflater).taken,
		"isCutShort":    (*inflater).isCutShort,
		"crc32":         func(data []byte, start uint32) uint32 { return crc32.Update(start, crc32.IEEETable, data) },

		"ipVersion":       ipVersion,
		"statusTexts":     statusTexts,
		"toPunycode":      idna.Punycode.ToASCII,
		"fromPunycode":    idna.Punycode.ToUnicode,
		"parseURL":        parseURL,
		"percentEncode":   percentEncode,
		"percentDecode":   percentDecode,
		"domainToUnicode": func(domain string) (string, error) { return domains().ToUnicode(domain) },

		"intlFormatter": intl.New,
		"intlFormat":    (*intl.Formatter).Format,
		"intlParts":     (*intl.Formatter).Parts,
		"intlRange":     (*intl.Formatter).FormatRange,
		"intlPlural":    (*intl.Formatter).Plural,
		"intlResolved":  (*intl.Formatter).Resolved,
		"intlText":      intl.Text,
		"intlCanonical": intl.Canonical,
		"intlZones":     intl.Zones,
		"segment":       intl.Segment,

		"withoutClassSets": func(pattern string) []string {
			plain, problem := language.WithoutClassSets(pattern)
			return []string{plain, problem}
		},

		"width":        columns,
		"quote":        quote,
		"hexPairs":     hexPairs,
		"stripEscapes": func(text string) string { return terminalEscapes().ReplaceAllString(text, "") },
	}
})

func heapSize() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
