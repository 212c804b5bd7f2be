// Package dynlib calls the C libraries of a machine's vendors without cgo, on
// Linux, macOS and Windows for amd64 and arm64. Elsewhere no library opens.
//
// On Linux, importing it makes a program dynamically linked, so only packages
// that users choose to import may do so.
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

// Named returns the library that an environment variable names, or else
// those of the usual names that have the form of this system's.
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
func Open(names ...string) (Library, error) {
	defer KeepSignals()()
	var reasons []string
	for _, name := range names {
		handle, err := open(name)
		if err == nil {
			return Library{name, handle}, nil
		}
		reasons = append(reasons, err.Error())
	}
	return Library{}, errors.New(strings.Join(reasons, "; "))
}

// Close unloads a library, which must have no threads left, and so runs its handlers for exit.
func (l Library) Close() error { return unload(l.handle) }

// Symbol returns the address of a function or variable.
func (l Library) Symbol(name string) (uintptr, error) {
	address, err := lookup(l.handle, name)
	if err != nil {
		return 0, fmt.Errorf("%s lacks %s", l.name, name)
	}
	return address, nil
}

// Bind takes a pointer to a struct of exported Funcs, and sets each to the
// function that has its name after a prefix, and then the field's tag "version".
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
