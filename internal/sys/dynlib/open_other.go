//go:build !((darwin || (linux && !android) || windows) && (amd64 || arm64))

package dynlib

import (
	"errors"
	"fmt"
	"runtime"
)

func open(name string, _ bool) (uintptr, error) {
	return 0, fmt.Errorf("%s: weft loads no libraries on %s/%s", name, runtime.GOOS, runtime.GOARCH)
}

func unload(uintptr) error { return errors.ErrUnsupported }

func lookup(uintptr, string) (uintptr, error) { return 0, errors.ErrUnsupported }

func call(uintptr, []uintptr) uintptr { panic("dynlib: a call with no library") }
