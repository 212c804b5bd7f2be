//go:build amd64 || arm64

package native

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/testkit/testenv"
)

// entry is the size of the traps that setFailed starts with.
const entry = 4

func setFailed(n int) (code []byte) {
	const offset = unsafe.Offsetof(vec.Frame{}.Failed)
	if runtime.GOARCH == "amd64" {
		const trap, ret = 0xcc, 0xc3
		return []byte{trap, trap, trap, trap, 0xc7, 0x87, byte(offset), 0, 0, 0, byte(n), 0, 0, 0, ret}
	}
	const trap, movW1, strW1, ret = 0, 0x52800001, 0xb9000001, 0xd65f03c0
	for _, word := range []uint32{trap, movW1 | uint32(n)<<5, strW1 | uint32(offset)/4<<10, ret} {
		code = binary.LittleEndian.AppendUint32(code, word)
	}
	return code
}

// load returns routines that each set Frame.Failed to their number, counted from 1.
func load(t *testing.T, n int) []vec.Routine {
	if !Available() {
		testenv.Skip(t, "this process may not execute generated code")
	}
	number := 0
	routines, err := Backend(vec.Target{}, func(*vec.Program) Code {
		number++
		return Code{Bytes: setFailed(number), Entry: entry, Spills: 64 * number}
	}).Load(make([]*vec.Program, n))
	if err != nil {
		t.Fatal(err)
	}
	return routines
}

func entryOf(r vec.Routine) uintptr { return uintptr(r.(*routine).entry) }

// protection returns the permissions of the page at an address, or "" if it is not mapped.
func protection(t *testing.T, address uintptr) string {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var permissions string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &permissions); err == nil && start <= address && address < end {
			return permissions
		}
	}
	return ""
}

func TestLoad(t *testing.T) {
	for i, r := range load(t, 100) {
		var f vec.Frame
		if r.Run(&f); int(f.Failed) != i+1 || r.Spills() != 64*(i+1) {
			t.Fatalf("routine %d gives %d and has %d bytes of spills", i+1, f.Failed, r.Spills())
		}
		if start := entryOf(r) - entry; start%Alignment != 0 {
			t.Fatalf("routine %d starts at %#x", i+1, start)
		}
	}
}

func TestPagesLastAsLongAsAnyRoutine(t *testing.T) {
	last := load(t, 3)[2]
	address := entryOf(last)
	for range 5 {
		runtime.GC()
		time.Sleep(time.Millisecond) // for cleanups to run
		if got := protection(t, address); got != "r-xp" {
			t.Fatalf("a live routine's page is %q", got)
		}
		last.Run(new(vec.Frame))
	}
	for start := time.Now(); protection(t, address) == "r-xp"; runtime.GC() {
		if time.Since(start) > 20*time.Second {
			t.Fatal("the page outlives its routines")
		}
	}
}
