//go:build (darwin || (linux && !android)) && (amd64 || arm64)

package dynlib

import "github.com/ebitengine/purego"

func open(name string, global bool) (uintptr, error) {
	if global {
		return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	}
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func unload(library uintptr) error { return purego.Dlclose(library) }

func lookup(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

func call(f uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(f, args...)
	return result
}
