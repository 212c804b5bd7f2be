// Package native puts machine code into executable memory and calls it. It takes a
// function from vector programs to [Code], and returns a vec.Backend. It imports only vec and pages.
package native

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/sys/pages"
)

// Alignment is what the address of a routine's Bytes is a multiple of.
const Alignment = 64

// Code is a routine's position-independent machine code, with its constants.
type Code struct {
	Bytes  []byte
	Entry  int
	Spills int
}

// Available reports whether the process may execute code that it has written.
// Hardened applications and some security policies may not.
var Available = sync.OnceValue(func() bool {
	if needsSignatures() {
		return false
	}
	page, err := install(make([]byte, 1))
	if err == nil {
		pages.Free(page)
	}
	return err == nil
})

// install returns pages with code that any core can run.
func install(code ...[]byte) ([]byte, error) {
	mapped, err := pages.Executable(code...)
	if err != nil {
		return nil, err
	}
	if err := publish(mapped); err != nil {
		pages.Free(mapped)
		return nil, err
	}
	return mapped, nil
}

// Backend returns the backend that runs what generate makes of each program.
func Backend(t vec.Target, generate func(*vec.Program) Code) *vec.Backend {
	assemble := func(p *vec.Program) []byte {
		c := generate(p)
		return c.Bytes[c.Entry:]
	}
	return &vec.Backend{Target: t, Assemble: assemble, Load: func(programs []*vec.Program) ([]vec.Routine, error) {
		size, parts := 0, make([][]byte, len(programs))
		routines, entries := make([]routine, len(programs)), make([]int, len(programs))
		for i, p := range programs {
			c := generate(p)
			routines[i].spills, entries[i] = c.Spills, size+c.Entry
			parts[i] = append(c.Bytes, make([]byte, -len(c.Bytes)&(Alignment-1))...)
			size += len(parts[i])
		}
		mapped, err := install(parts...)
		if err != nil {
			return nil, err
		}
		// The routines are one allocation, which a pointer to any of them keeps alive.
		runtime.AddCleanup(&routines[0], pages.Free, mapped)
		loaded := make([]vec.Routine, len(programs))
		for i := range routines {
			routines[i].entry, loaded[i] = unsafe.Pointer(&mapped[entries[i]]), &routines[i]
		}
		return loaded, nil
	}}
}

type routine struct {
	entry  unsafe.Pointer
	spills int
}

func (r *routine) Spills() int { return r.spills }

// Run must keep its stack check, which is the only point at which a loop of
// calls can be preempted.
//
//go:noinline
func (r *routine) Run(f *vec.Frame) {
	call(r.entry, unsafe.Pointer(f))
	runtime.KeepAlive(r)
}
