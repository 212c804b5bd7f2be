//go:build unix

package opencl

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/internal/testkit/testenv"
)

var nowhere *int

func recoversFromNil() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	*nowhere = 1
	return false
}

// TestSignalHandlersSurvive needs a process in which the library has yet to load.
func TestSignalHandlersSurvive(t *testing.T) {
	if !testenv.IsChild(t) {
		t.Parallel()
		testHardware(t)
		testenv.RunChild(t)
		return
	}
	signals, received := []os.Signal{syscall.SIGUSR1, syscall.SIGQUIT, syscall.SIGINT, syscall.SIGTERM}, make(chan os.Signal, 1)
	signal.Notify(received, signals...)
	rt, _ := openRuntime(t)
	succeeds(t, addTo(rt, 7, 1))

	for _, s := range signals {
		succeeds(t, syscall.Kill(os.Getpid(), s.(syscall.Signal)))
		select {
		case got := <-received:
			if got != s {
				t.Errorf("sent %v, got %v", s, got)
			}
		case <-time.After(20 * time.Second):
			t.Fatalf("%v was swallowed", s)
		}
	}
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 1000 {
				if !recoversFromNil() {
					t.Error("there was no panic")
				}
			}
		})
	}
	if err := addTo(rt, 8, 1); err != nil { // which builds another program meanwhile
		t.Error(err)
	}
	all.Wait()
}
