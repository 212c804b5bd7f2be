// Package libmpi binds the few MPI functions that weft needs, in each of the binary interfaces that libraries have.
//
// It may import internal/sys.
package libmpi

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// abi is the constants of a binary interface. A handle fits a word in each, and on
// little-endian machines a narrower one may be kept in a word that was zeroed.
type abi struct {
	name string

	commWorld, infoNull, errorsReturn, byteType, statusIgnore uintptr
	anySource, threadSerialized, commTypeShared               int32
}

// standard is the interface of the MPI-5 standard.
var standard = abi{
	name:      "the standard ABI",
	commWorld: 0x101, infoNull: 0x130, errorsReturn: 0x143, byteType: 0x247, statusIgnore: 0,
	anySource: -1, threadSerialized: 2048, commTypeShared: 221,
}

var mpich = abi{
	name:      "MPICH's ABI",
	commWorld: 0x44000000, infoNull: 0x1c000000, errorsReturn: 0x54000001, byteType: 0x4c00010d, statusIgnore: 1,
	anySource: -2, threadSerialized: 2, commTypeShared: 1,
}

// mpichFamily is what the versions of the libraries with MPICH's interface say. Cray's and ParaStation's say MPICH.
var mpichFamily = []string{"MPICH", "Intel", "MVAPICH", "ParaStation", "Microsoft"}

// openMPI returns Open MPI's interface, whose handles are the addresses of variables.
func openMPI(lib dynlib.Library) (abi, error) {
	var errs []error
	handle := func(name string) uintptr {
		address, err := lib.Symbol("ompi_mpi_" + name)
		errs = append(errs, err)
		return address
	}
	a := abi{
		name:      "Open MPI's ABI",
		commWorld: handle("comm_world"), infoNull: handle("info_null"), errorsReturn: handle("errors_return"), byteType: handle("byte"),
		anySource: -1, threadSerialized: 2, commTypeShared: 0,
	}
	return a, errors.Join(errs...)
}

// functions are named as in C, after "MPI_".
type functions struct {
	Get_library_version, Error_string                    dynlib.Func
	Initialized, Init_thread, Finalize                   dynlib.Func
	Comm_dup, Comm_split_type, Comm_free                 dynlib.Func
	Comm_set_errhandler, Comm_rank, Comm_size, Allgather dynlib.Func
	Isend, Irecv, Iprobe, Test                           dynlib.Func
}

// Library is a loaded MPI library.
type Library struct {
	loaded dynlib.Library
	// Version is the first line of what it says of itself.
	Version string
	abi
	c functions
}

// Open loads the first of the named libraries that it can, and finds out its interface.
func Open(names ...string) (*Library, error) {
	lib, err := dynlib.OpenGlobal(names...) // as Open MPI's manual asks, for its components
	if err != nil {
		return nil, err
	}
	l := &Library{loaded: lib}
	if err := lib.Bind("MPI_", &l.c); err != nil {
		return nil, err
	}
	text, length := make([]byte, 8192), new(int32) // the longest in any interface
	l.c.Get_library_version.Call(uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(length)))
	l.Version = firstLine(text)
	if isStandard(lib) {
		l.abi = standard
	} else if a, err := openMPI(lib); err == nil {
		l.abi = a
	} else if slices.ContainsFunc(mpichFamily, func(name string) bool { return strings.Contains(l.Version, name) }) {
		l.abi = mpich
	} else {
		return nil, fmt.Errorf("%q has neither Open MPI's binary interface, nor MPICH's, nor the standard one", l.Version)
	}
	return l, nil
}

// isStandard asks for the version of the standard interface, which is -1 in an MPI-5 library that has another.
func isStandard(lib dynlib.Library) bool {
	address, err := lib.Symbol("MPI_Abi_get_version")
	major, minor := new(int32), new(int32)
	if err == nil {
		dynlib.Func(address).Call(uintptr(unsafe.Pointer(major)), uintptr(unsafe.Pointer(minor)))
	}
	return *major == 1
}

// String names the library and its interface.
func (l *Library) String() string { return fmt.Sprintf("%s (%s)", l.Version, l.name) }

func firstLine(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	line, _, _ := strings.Cut(string(text), "\n")
	line, _, _ = strings.Cut(line, ", package:")
	return strings.Join(strings.Fields(line), " ")
}

// check returns the error for a function's result.
func (l *Library) check(function string, result uintptr) error {
	if int32(result) == 0 {
		return nil
	}
	text, length := make([]byte, 1024), new(int32)
	l.c.Error_string.Call(uintptr(int32(result)), uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(length)))
	text, _, _ = bytes.Cut(text, []byte{0})
	return fmt.Errorf("MPI_%s: %s", function, strings.Join(strings.Fields(string(text)), " "))
}
