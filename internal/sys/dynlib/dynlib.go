// Package dynlib calls vendors' C libraries without cgo, on Linux, macOS and Windows for
// amd64 and arm64. Elsewhere no library opens.
//
// [Open] takes the names of a library, and [Library.Bind] fills a struct with its
// functions, each a [Func] that can be called.
//
// Of weft's packages it may import only pages. On Linux it makes a program dynamically linked,
// so only packages that users opt into, such as the GPU drivers and mpi, may import it.
package dynlib

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Library is a loaded library.
type Library struct {
	name   string
	handle uintptr
}

// Named returns the names to try for a library. That is the value of the environment
// variable if it is set. Otherwise it is the usual names that suit this system: those that
// end in .dll on Windows, and the others elsewhere.
func Named(variable string, usual ...string) []string {
	if name := os.Getenv(variable); name != "" {
		return []string{name}
	}
	return slices.DeleteFunc(slices.Clone(usual), func(name string) bool {
		return strings.HasSuffix(name, ".dll") != (runtime.GOOS == "windows")
	})
}

// Open loads the first of the named libraries that it can. A name without a
// folder is looked for where the system keeps its libraries.
func Open(names ...string) (Library, error) { return openFirst(names, false) }

// OpenGlobal is Open for a library whose plug-ins need its symbols. It makes those visible
// to all that the process loads later, where they may clash with another vendor's.
func OpenGlobal(names ...string) (Library, error) { return openFirst(names, true) }

func openFirst(names []string, global bool) (Library, error) {
	defer KeepSignals()()
	var reasons []string
	for _, name := range names {
		handle, err := open(name, global)
		if err == nil {
			return Library{name, handle}, nil
		}
		reasons = append(reasons, err.Error())
	}
	return Library{}, errors.New(strings.Join(reasons, "; "))
}

// Close unloads a library, which runs its exit handlers. The library must have no threads
// left.
func (l Library) Close() error { return unload(l.handle) }

// Symbol returns the address of a function or variable.
func (l Library) Symbol(name string) (uintptr, error) {
	address, err := lookup(l.handle, name)
	if err != nil {
		return 0, fmt.Errorf("%s lacks %s", l.name, name)
	}
	return address, nil
}

// Bind takes a pointer to a struct whose fields are exported Funcs, and sets each field to
// the library's function of that name. The name is the prefix, the field's name and the
// field's tag "version". With the prefix "cu", this field gets cuMemAlloc_v2:
//
//	MemAlloc dynlib.Func `version:"_v2"`
func (l Library) Bind(prefix string, table any) error {
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		address, err := l.Symbol(prefix + field.Name + field.Tag.Get("version"))
		if err != nil {
			return err
		}
		value.SetUint(uint64(address))
	}
	return nil
}

// Func is a C function whose arguments and result are integers or pointers.
// Arguments after the eighth must have 64 bits, since macOS packs smaller ones.
type Func uintptr

// Call calls f. A pointer that is converted to uintptr in the list of arguments
// is valid until Call returns. Of a narrow result, only the low bits mean anything.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr { return call(uintptr(f), args) }

// Bytes views memory that a library owns. That is sound as it is not on Go's heap.
func Bytes(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// String copies the text that a library keeps at an address, which may be 0.
func String(address uintptr) string {
	n := 0
	for address != 0 && Bytes(address, n+1)[n] != 0 {
		n++
	}
	return string(Bytes(address, n))
}
