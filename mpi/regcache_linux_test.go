package mpi

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func init() {
	launched["reusedAddresses"] = reusedAddresses
	launched["goesStale"] = goesStale
	launched["givesUp"] = func(r rank) { r.givesUp(weft.FromSlice) }
	launched["givesUpBorrowed"] = func(r rank) { r.givesUp(weft.Borrow) }
}

// TestRegistrationCache runs jobs on testdata/regcache.c, which sends old pages as a network card would.
func TestRegistrationCache(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		library := "WEFT_MPI_LIBRARY=" + buildLibrary(t, "regcache", "-l:"+libraries[l.Name])
		ranks := 2
		if l.Name == mpitest.OpenMPI.Name { // MPICH is slow with more ranks than cores
			ranks = 3
		}
		mustPass(t, launch(t, l, ranks, "reusedAddresses,goesStale", library), ranks)
		for _, scenario := range []string{"givesUp", "givesUpBorrowed"} {
			cmd := launch(t, l, 2, scenario, library)
			cmd.Args = append(cmd.Args, "-test.v") // so that it prints its errors before it exits
			if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "nothing was harmed") {
				t.Errorf("%s:\n%s", scenario, out)
			}
		}
	})
}

// regcache is what the test library tells of itself.
type regcache struct{ Hits, Stale, Dropped, Open, FinishLate dynlib.Func }

func (r rank) regcache() (c regcache) {
	lib, err := dynlib.Open(os.Getenv("WEFT_MPI_LIBRARY"))
	r.must(err)
	r.must(lib.Bind("regcache_", &c))
	return c
}

// reusedAddresses runs every collective, again and again, on new pages at old addresses. Closing
// a runtime unmaps its large arrays, and FreeOSMemory drops the pages of the heap's small ones.
func reusedAddresses(r rank) {
	for i := range testenv.Scale(3, 20) {
		for _, size := range []int{200, 40 << 10, 400 << 10} {
			rt, g := r.group(1)
			r.matchesOneProcess(rt, g, everything, weft.Float32, size-i, 0)
			r.must(rt.Close())
			debug.FreeOSMemory()
		}
	}
	rt, g := r.group(1)
	for value := range byte(6) {
		r.borrows(g, rt, []int{10 << 10, 3 << 20}[value/3], value)
	}
	// With none dropped, large arrays would have been copied, which is right but slow.
	if c := r.regcache(); c.Stale.Call() > 0 || c.Hits.Call() == 0 || c.Dropped.Call() == 0 {
		r.Errorf("rank %d: %d of %d hits were stale, and munmap dropped %d entries", r.Rank(), c.Stale.Call(), c.Hits.Call(), c.Dropped.Call())
	}
}

// borrows sends from a slice that the program maps and unmaps by itself, as it might a file.
func (r rank) borrows(g *weft.Group, rt *weft.Runtime, size int, value byte) {
	data, err := pages.Alloc(size)
	r.must(err)
	defer pages.Free(data)
	copy(data, bytes.Repeat([]byte{value}, size))
	out, err := weft.PMap(g, sum).Call(r.Context(), weft.Borrow(rt, data, 1, size))
	r.must(err)
	r.expect("the number of right sums", out[0].Equal(int(value)*r.Size()).Sum(), float64(size))
}

// goesStale tests the test library. It hands that a page directly, and replaces the page as Go's runtime does.
func goesStale(r rank) {
	page, err := pages.Alloc(os.Getpagesize())
	r.must(err)
	comm, arrived := r.session.comm, make([]byte, 3)
	for _, text := range []string{"old", "new"} {
		r.must(syscall.Madvise(page, syscall.MADV_DONTNEED))
		const tag = 9
		receive, err := comm.Receive(arrived, r.Rank(), tag)
		r.must(err)
		send, err := comm.Send(page[:copy(page, text)], r.Rank(), tag)
		r.must(err)
		for ended := false; !ended; r.must(err) {
			ended, err = comm.Test(send)
		}
		for ended := false; !ended; r.must(err) {
			ended, err = comm.Test(receive)
		}
	}
	if string(arrived) != "old" {
		r.Errorf("the library sent %q", arrived)
	}
}

// givesUp has rank 0 cancel a sum with large transfers open, as rank 1's device is stuck. The
// transfers then happen after all, while it uses new arrays and when it has let go of everything.
// Array makes the argument from a slice.
func (r rank) givesUp(array func(*weft.Runtime, []byte, ...int) *weft.Array) {
	const size = 4 << 20
	c, rt, stuck := r.regcache(), testrt.Open(r), testdevice.New(testdevice.Config{})
	on := odd(r, rt, testrt.On(r, rt, stuck))
	g, err := r.Group(r.Context(), rt, on.DefaultDevice())
	r.must(err)
	data := bytes.Repeat([]byte{1}, size)
	x := array(on, data, 1, size)
	r.must(x.Wait(r.Context()))
	stuck.Hook(testdevice.Execute, func() error { time.Sleep(time.Minute); return nil })

	ctx, cancel := context.WithCancel(r.Context())
	go func() {
		for c.Open.Call() < size {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	_, err = weft.PMap(g, sum).Call(ctx, x.Donate())
	r.refuses(err, ErrBroken, "canceled")

	clear(data)
	later := arrays{rt.Zeros(weft.Uint8, size).Copy(), rt.Zeros(weft.Uint8, size/2).Copy()}
	c.FinishLate.Call()
	r.expect("the greatest of later zeros", later[0].Max().Maximum(later[1].Max()), 0)
	r.must(rt.Close())
	debug.FreeOSMemory()
	if c.FinishLate.Call(); !r.Failed() && c.Stale.Call() == 0 {
		fmt.Println("nothing was harmed")
	}
	syscall.Exit(1)
}
