package engine

import (
	"strings"
	"unsafe"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
)

// place is where a part of a bundle came from. One without a File is the bundler's own code.
type place struct {
	Frame
	// from is the name of the npm package, or "" for the user's own files.
	from string
}

func (p place) isUsers() bool { return p.File != "" && p.from == "" }

func placeOf(position file.Position) place {
	name := plainFileName(position.Filename)
	if name == bundleName {
		return place{}
	}
	found := place{Frame: Frame{File: name, Line: position.Line}}
	const packages = "/node_modules/"
	if at := strings.LastIndex("/"+name, packages); at >= 0 {
		parts := strings.SplitN(name[at+len(packages)-1:], "/", 3)
		if found.from = parts[0]; strings.HasPrefix(found.from, "@") && len(parts) > 1 {
			found.from += "/" + parts[1]
		}
	} else if strings.HasPrefix(name, libraryPrefix) { // the stub that imports one of Node's modules
		found.from = name
	}
	return found
}

// placeAt finds the code that starts at an offset in the bundle.
func (p *topLevel) placeAt(offset int) place { return placeOf(p.source.Position(offset)) }

// placeOfRange finds a declaration or a function. The source map leaves out what the bundler puts in front of a
// module, which thus seems to be part of the one before, so the end is the better witness.
func (p *topLevel) placeOfRange(start, end int) place {
	if known, found := p.places.Load([2]int{start, end}); found {
		return known.(place)
	}
	found, first := p.placeAt(end-1), p.placeAt(start)
	if found.File == "" || found.File == first.File {
		found = first
	}
	p.places.Store([2]int{start, end}, found)
	return found
}

// offsetOf finds a function's text in the bundle. goja's parser takes it as a slice of the source.
func (p *topLevel) offsetOf(text string) (offset int, found bool) {
	source := p.source.Source()
	distance := uintptr(unsafe.Pointer(unsafe.StringData(text))) - uintptr(unsafe.Pointer(unsafe.StringData(source)))
	return int(distance), text != "" && distance < uintptr(len(source))
}

// callers says who has called the native function that is running: the packages whose code lies between it and the
// user's, and the user's line, or else the outermost package's. A package that is being loaded was not called by the user.
func (vm *VM) callers() (packages []string, outermost place) {
	for _, frame := range vm.Runtime.CaptureCallStack(4*maxFrames, nil) {
		switch at := vm.placeOfFrame(frame); {
		case at.isUsers():
			return packages, at
		case at.from != "":
			packages, outermost = append(packages, at.from), at
		case len(packages) > 0 && frame.SrcName() == bundleName && isModuleLoader(&frame):
			return packages, outermost
		}
	}
	return packages, outermost
}

// placeOfFrame has no File for code outside the bundle.
func (vm *VM) placeOfFrame(frame goja.StackFrame) place {
	if frame.SrcName() != bundleName {
		return place{}
	}
	known, found := vm.reuse.top.places.Load(frame)
	if !found {
		known = placeOf(frame.Position())
		vm.reuse.top.places.Store(frame, known)
	}
	return known.(place)
}

// isModuleLoader knows esbuild's helpers that evaluate a module when it is first required.
func isModuleLoader(frame *goja.StackFrame) bool {
	return strings.HasPrefix(frame.FuncName(), "__require") || strings.HasPrefix(frame.FuncName(), "__init")
}
