package site

import (
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// Stack returns the places, among what [runtime.Callers] gave, that are outside
// weft's libraries. The weft command has none: its user writes no Go.
func Stack(callers []uintptr) (sites []Site) {
	frames := runtime.CallersFrames(callers)
	for more := !isCommand(); more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.Function != "" && !inLibrary(f) {
			sites = append(sites, Site{f.Function, f.File, f.Line})
		}
	}
	return sites
}

var isCommand = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && strings.TrimSuffix(info.Path, ".test") == module+"/cmd/weft"
})
