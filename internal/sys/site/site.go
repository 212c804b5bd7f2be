// Package site finds the line of the user's code that called into weft, for errors and
// profiles to show. It imports nothing of weft's.
package site

import (
	"runtime"
	"strings"
	"sync"
)

const module = "github.com/weft/weft"

// Site is a place in source code. The zero value is an unknown one.
type Site struct {
	Function, File string
	Line           int
}

// Caller returns the innermost place on the stack that is outside weft's
// libraries. It takes about half a microsecond, so it is not for hot paths.
func Caller() Site {
	// Unwinding costs time for each frame, and an op's caller is nearly always among the first few.
	const near, far = 8, 32
	var callers [far]uintptr
	n := runtime.Callers(2, callers[:near])
	at := firstOutside(callers[:n])
	if at == (Site{}) && n == near {
		at = firstOutside(callers[:runtime.Callers(2+near, callers[:far-near])])
	}
	return at
}

func firstOutside(callers []uintptr) Site {
	for _, pc := range callers {
		at, ok := sites.Load(pc)
		if !ok {
			f, _ := runtime.CallersFrames([]uintptr{pc}).Next()
			if at = (Site{}); !inLibrary(f) {
				at = Site{f.Function, f.File, f.Line}
			}
			sites.Store(pc, at)
		}
		if at != (Site{}) {
			return at.(Site)
		}
	}
	return Site{}
}

// sites has the Site of each return address that was met, or the zero one for weft's
// own. The program's size bounds it.
var sites sync.Map

func inLibrary(f runtime.Frame) bool {
	for _, prefix := range []string{module + ".", module + "/", "reflect.", "runtime."} {
		if strings.HasPrefix(f.Function, prefix) {
			return !strings.HasSuffix(f.File, "_test.go")
		}
	}
	return false
}
