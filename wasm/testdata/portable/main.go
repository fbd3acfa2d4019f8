//go:build wasip1

// Command portable is a plugin for any Extism host.
package main

import (
	"encoding/json"
	"strconv"

	"mcp-agent/wasm/testdata/wordwise"
)

// Echo returns its input.
//
//go:wasmexport echo
func Echo() { wordwise.Output(wordwise.Input()) }

// EchoJSON decodes {"text"} and encodes it again, as a typed function does.
//
//go:wasmexport echo_json
func EchoJSON() {
	var value struct {
		Text string `json:"text"`
	}
	if err := json.Unmarshal(wordwise.Input(), &value); err != nil {
		panic(err)
	}
	encoded, _ := json.Marshal(value)
	wordwise.Output(encoded)
}

// Primes outputs CountPrimes.
//
//go:wasmexport primes
func Primes() { wordwise.Output(strconv.AppendInt(nil, int64(CountPrimes(0)), 10)) }

// CountPrimes counts the primes below five million with a sieve. It needs no imports, so bare wazero can run it.
//
//go:wasmexport count_primes
func CountPrimes(count int32) int32 {
	composite := make([]bool, 5_000_000)
	for n := 2; n < len(composite); n++ {
		if composite[n] {
			continue
		}
		count++
		for multiple := 2 * n; multiple < len(composite); multiple += n {
			composite[multiple] = true
		}
	}
	return count
}

func main() {}
