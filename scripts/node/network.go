package node

import (
	"encoding/json"
	"net/http"
	"net/netip"
)

// ipVersion is net.isIP: 4, 6, or 0 for text that is no address.
func ipVersion(text string) int {
	address, err := netip.ParseAddr(text)
	switch {
	case err != nil:
		return 0
	case address.Is4():
		return 4
	}
	return 6
}

// statusTexts is http.STATUS_CODES, as JSON.
func statusTexts() (string, error) {
	// Go has older words for these.
	texts := map[int]string{413: "Payload Too Large", 414: "URI Too Long", 416: "Range Not Satisfiable", 418: "I'm a Teapot", 509: "Bandwidth Limit Exceeded"}
	for code := 100; code < 600; code++ {
		if text := http.StatusText(code); text != "" && texts[code] == "" {
			texts[code] = text
		}
	}
	encoded, err := json.Marshal(texts)
	return string(encoded), err
}
