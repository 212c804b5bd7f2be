// Package nvrtc binds NVIDIA's run-time compiler, which turns CUDA C++ into machine code or PTX.
// It needs no GPU and no context, and imports only leaves of weft.
package nvrtc

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

type functions struct {
	Version, GetErrorString, GetNumSupportedArchs, GetSupportedArchs dynlib.Func
	CreateProgram, CompileProgram, DestroyProgram                    dynlib.Func
	GetProgramLogSize, GetProgramLog                                 dynlib.Func
	GetCUBINSize, GetCUBIN, GetPTXSize, GetPTX                       dynlib.Func
}

// Library is one version of the compiler.
type Library struct {
	Major, Minor int
	archs        []int32 // in order, such as 75 for compute capability 7.5
	api          functions
}

// Open loads the first of the named libraries that it can.
func Open(names ...string) (*Library, error) {
	loaded, err := dynlib.Open(names...)
	if err != nil {
		return nil, err
	}
	l := new(Library)
	if err := loaded.Bind("nvrtc", &l.api); err != nil {
		return nil, err
	}
	var major, minor, n int32
	if err := cmp.Or(
		l.check("nvrtcVersion", l.api.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))),
		l.check("nvrtcGetNumSupportedArchs", l.api.GetNumSupportedArchs.Call(uintptr(unsafe.Pointer(&n)))),
	); err != nil {
		return nil, err
	}
	l.Major, l.Minor, l.archs = int(major), int(minor), make([]int32, n)
	l.loadBuiltins(names)
	return l, l.check("nvrtcGetSupportedArchs", l.api.GetSupportedArchs.Call(uintptr(unsafe.Pointer(unsafe.SliceData(l.archs)))))
}

// loadBuiltins loads NVRTC's companion library from the folder of one of the named files. NVRTC opens
// it by name alone, which fails outside the system's search path unless it is already loaded.
func (l *Library) loadBuiltins(names []string) {
	builtins := fmt.Sprintf("libnvrtc-builtins.so.%d.%d", l.Major, l.Minor)
	if runtime.GOOS == "windows" {
		builtins = fmt.Sprintf("nvrtc-builtins64_%d%d.dll", l.Major, l.Minor)
	}
	var paths []string
	for _, name := range names {
		if file, err := filepath.EvalSymlinks(name); err == nil && filepath.Base(name) != name {
			paths = append(paths, filepath.Dir(file)+string(filepath.Separator)+builtins)
		}
	}
	_, _ = dynlib.Open(paths...) // or else the system finds it, or the compiler's log says that it does not
}

func (l *Library) check(call string, result uintptr) error {
	if uint32(result) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s", call, dynlib.String(l.api.GetErrorString.Call(result)))
}

// Arch is what code is compiled for: a real architecture such as "sm_80", or a
// virtual one such as "compute_80".
type Arch string

// ArchFor returns the best architecture for a compute capability, such as 86.
//
// A capability that the library does not know gets the first architecture of a major version.
// A later minor version might be a Tegra's, whose machine code runs on nothing else. If that
// major version is not the GPU's own, the result is virtual and the driver compiles the PTX.
// The driver can do that, since it knows a GPU that is newer than the library.
func (l *Library) ArchFor(capability int) (Arch, error) {
	for _, arch := range slices.Backward(l.archs) {
		if int(arch) == capability || int(arch) == capability/10*10 {
			return Arch(fmt.Sprint("sm_", arch)), nil
		} else if int(arch) < capability && arch%10 == 0 {
			return Arch(fmt.Sprint("compute_", arch)), nil
		}
	}
	return "", fmt.Errorf("NVRTC %d.%d is too new for compute capability %d.%d", l.Major, l.Minor, capability/10, capability%10)
}

// Compile returns a cubin for a real architecture, and PTX with its final NUL for a virtual one.
func (l *Library) Compile(source string, arch Arch, options ...string) ([]byte, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	text := func(s string) *byte {
		first := &[]byte(s + "\x00")[0]
		pins.Pin(first)
		return first
	}
	var program uintptr
	if err := l.check("nvrtcCreateProgram", l.api.CreateProgram.Call(uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(text(source))), 0, 0, 0, 0)); err != nil {
		return nil, err
	}
	defer func() { l.api.DestroyProgram.Call(uintptr(unsafe.Pointer(&program))) }()
	list := []*byte{text("--gpu-architecture=" + string(arch))}
	for _, option := range options {
		list = append(list, text(option))
	}
	restore := dynlib.KeepSignals()
	err := l.check("nvrtcCompileProgram", l.api.CompileProgram.Call(program, uintptr(len(list)), uintptr(unsafe.Pointer(&list[0]))))
	restore()
	if err != nil {
		log, _ := l.log(program) // the failure is known without it
		return nil, fmt.Errorf("%w\n%.4000s", err, strings.Trim(string(log), "\x00\n"))
	}
	if strings.HasPrefix(string(arch), "sm_") {
		return l.cubin(program)
	}
	return l.ptx(program)
}

func (l *Library) log(program uintptr) ([]byte, error) {
	return l.fetch("nvrtcGetProgramLog",
		func(size *uint64) uintptr {
			return l.api.GetProgramLogSize.Call(program, uintptr(unsafe.Pointer(size)))
		},
		func(into *byte) uintptr { return l.api.GetProgramLog.Call(program, uintptr(unsafe.Pointer(into))) })
}

func (l *Library) cubin(program uintptr) ([]byte, error) {
	return l.fetch("nvrtcGetCUBIN",
		func(size *uint64) uintptr { return l.api.GetCUBINSize.Call(program, uintptr(unsafe.Pointer(size))) },
		func(into *byte) uintptr { return l.api.GetCUBIN.Call(program, uintptr(unsafe.Pointer(into))) })
}

func (l *Library) ptx(program uintptr) ([]byte, error) {
	return l.fetch("nvrtcGetPTX",
		func(size *uint64) uintptr { return l.api.GetPTXSize.Call(program, uintptr(unsafe.Pointer(size))) },
		func(into *byte) uintptr { return l.api.GetPTX.Call(program, uintptr(unsafe.Pointer(into))) })
}

func (l *Library) fetch(call string, measure func(*uint64) uintptr, read func(*byte) uintptr) ([]byte, error) {
	var size uint64
	if err := l.check(call+"Size", measure(&size)); err != nil {
		return nil, err
	} else if size == 0 {
		return nil, fmt.Errorf("%s gives nothing", call)
	}
	data := make([]byte, size)
	return data, l.check(call, read(&data[0]))
}
