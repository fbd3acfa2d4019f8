// Package prefault has a second core fault in the heap that the libraries' init is about to fill, which takes a
// twentieth off a cold start. It imports next to nothing, so its own init comes before theirs.
package prefault
