// Package pages takes memory straight from the operating system, outside the Go heap.
// Running out of it is an error, whereas running out of heap ends the process.
//
// It takes a size and returns a byte slice, which the caller must free. [AllocBlock] is for
// arrays' storage, and [Executable] for generated machine code.
//
// Of weft's packages it may import only fault.
package pages

import "github.com/weft/weft/internal/sys/fault"

// HugePage is the size of a huge page, where the system has them.
const HugePage = 2 << 20

// Alloc returns size zeroed bytes that start at a page.
func Alloc(size int) ([]byte, error) { return alloc(size, false) }

// AllocHuge is Alloc with huge pages, where the system has them.
func AllocHuge(size int) ([]byte, error) { return alloc(size, true) }

func alloc(size int, huge bool) ([]byte, error) {
	data, err := reserve(size, huge)
	if err != nil {
		return nil, fault.New(fault.OutOfMemory, "out of memory: the system refused %s: %w", fault.Bytes(int64(size)), err)
	}
	return data, nil
}

// Executable returns pages that hold some pieces of code, one after another, and can never be written again.
func Executable(code ...[]byte) ([]byte, error) {
	size := 0
	for _, piece := range code {
		size += len(piece)
	}
	data, err := Alloc(size)
	if err != nil {
		return nil, err
	}
	Prefault(data)
	rest := data
	for _, piece := range code {
		rest = rest[copy(rest, piece):]
	}
	if err := seal(data); err != nil {
		Free(data)
		return nil, fault.New(fault.Unsupported, "the system refused executable memory: %w", err)
	}
	return data, nil
}
