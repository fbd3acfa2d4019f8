package sandbox

import "os"

func newLink() (ours, theirs link, err error) {
	if ours.in, theirs.out, err = os.Pipe(); err != nil {
		return link{}, link{}, err
	}
	if theirs.in, ours.out, err = os.Pipe(); err != nil {
		link{ours.in, theirs.out}.close()
	}
	return ours, theirs, err
}

// parentLink is the worker's end.
func parentLink() link { return link{os.Stdin, os.Stdout} }
