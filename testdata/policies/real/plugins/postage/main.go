// Command postage is a WASM tool. It reads a zone and a weight in grams, and prints the postage in cents.
package main

import (
	"fmt"
	"os"
)

// tariffs gives each zone's price for the first kilogram, and for each further one that is begun.
var tariffs = map[string]struct{ first, further int }{
	"home":   {450, 100},
	"europe": {900, 250},
	"world":  {1800, 700},
}

func main() {
	var zone string
	var grams int
	_, err := fmt.Scan(&zone, &grams)
	tariff, known := tariffs[zone]
	if err != nil || !known || grams <= 0 {
		fmt.Fprintln(os.Stderr, "want a zone (home, europe or world) and a weight in grams")
		os.Exit(1)
	}
	fmt.Print(tariff.first + (grams-1)/1000*tariff.further)
}
