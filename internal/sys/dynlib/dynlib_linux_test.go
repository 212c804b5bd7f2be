//go:build !android && (amd64 || arm64)

package dynlib

import (
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"unsafe"
)

func libc(t *testing.T) Library {
	l, err := Open("no-such-library", "libc.so.6", "libc.so")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCalls(t *testing.T) {
	var c struct{ Exit Func }
	if err := libc(t).Bind("_", &c); err != nil || c.Exit == 0 {
		t.Errorf("binding _Exit gives %v, %v", c, err)
	}
	strchr, err := libc(t).Symbol("strchr")
	if err != nil {
		t.Fatal(err)
	}
	text := []byte("warp and weft\x00")
	if found := Func(strchr).Call(uintptr(unsafe.Pointer(&text[0])), ' '); found != uintptr(unsafe.Pointer(&text[4])) {
		t.Errorf("strchr gives %#x for %p", found, text)
	}
}

func TestErrorsNameWhatIsMissing(t *testing.T) {
	if _, err := Open("no-warp", "no-weft"); err == nil || !strings.Contains(err.Error(), "no-warp") || !strings.Contains(err.Error(), "no-weft") {
		t.Errorf("got %v", err)
	}
	if err := libc(t).Bind("no", new(struct{ Such Func })); err == nil || !strings.Contains(err.Error(), "lacks noSuch") {
		t.Errorf("got %v", err)
	}
}

func TestKeepSignals(t *testing.T) {
	current := func(s syscall.Signal) (a action) { sigaction(int(s), nil, &a); return a }
	install, errInstall := libc(t).Symbol("signal")
	foreign, errForeign := libc(t).Symbol("getpid")
	if errInstall != nil || errForeign != nil {
		t.Fatal(errInstall, errForeign)
	}
	before, first := current(syscall.SIGUSR1), KeepSignals()
	if Func(install).Call(uintptr(syscall.SIGUSR1), foreign); current(syscall.SIGUSR1).handler != foreign {
		t.Fatal("the handler was not replaced")
	}
	second := KeepSignals() // which must not take that one for the program's
	signal.Ignore(syscall.SIGUSR2)
	first()
	second()
	if after := current(syscall.SIGUSR1); after.handler != before.handler {
		t.Errorf("the action is %v, not %v", after, before)
	}
	if current(syscall.SIGUSR2).handler != ignore {
		t.Error("the program's own change was undone")
	}
}
