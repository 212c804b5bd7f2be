//go:build (darwin || (linux && !android)) && (amd64 || arm64)

package dynlib

import (
	"sync"
	"syscall"
)

// SIG_DFL and SIG_IGN, the two handlers that are not functions.
const (
	defaultAction = 0
	ignore        = 1
)

// kept holds the signal actions from before the first of any overlapping calls of
// KeepSignals. A later call must not read them again, as a library may have replaced some
// by then.
var kept struct {
	sync.Mutex
	calls   int
	actions [32]action // real-time signals are left out, as the C library uses some
}

// KeepSignals notes the process's signal handlers, and returns a function that
// puts back those that a library has replaced. It goes around each call that may
// start a vendor's runtime or compiler: under their handlers, a nil dereference
// that the program would recover from kills it, and os/signal misses signals.
func KeepSignals() (restore func()) {
	kept.Lock()
	defer kept.Unlock()
	if kept.calls++; kept.calls == 1 {
		for signal := 1; signal < len(kept.actions); signal++ {
			sigaction(signal, nil, &kept.actions[signal])
		}
	}
	return restoreSignals
}

func restoreSignals() {
	kept.Lock()
	defer kept.Unlock()
	kept.calls--
	goHandler := kept.actions[syscall.SIGSEGV].handler
	for signal := 1; signal < len(kept.actions); signal++ {
		var now action
		sigaction(signal, nil, &now)
		switch before := &kept.actions[signal]; now.handler {
		case before.handler, goHandler, defaultAction, ignore: // which os/signal may have set meanwhile
		default:
			sigaction(signal, before, nil)
		}
	}
}
