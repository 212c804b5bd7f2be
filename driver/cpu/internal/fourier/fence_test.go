//go:build unix

package fourier_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testenv"
)

// fenced returns memory that has inaccessible pages on both sides.
func fenced(t *testing.T) []byte {
	const size, margin = 4 << 20, 1 << 20
	plot, err := unix.Mmap(-1, 0, size+2*margin, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		err = unix.Mprotect(plot[margin:][:size], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Munmap(plot); err != nil {
			t.Error(err)
		}
	})
	return plot[margin:][:size:size]
}

// TestStaysInItsBuffers puts the arrays and the workspace against each side of a fence, where a stray access ends
// the process. It also runs each backend's programs in the interpreter, which checks the bounds of tiles and tables too.
func TestStaysInItsBuffers(t *testing.T) {
	plots, r := [][]byte{fenced(t), fenced(t), fenced(t)}, rand.New(rand.NewPCG(2, 3))
	for _, b := range backends() {
		for i := range testenv.Scale(24, 600) {
			p := randomProblem(r)
			c := p.prepare(t, b)
			c.Run(context.Background(), c.args)
			if i%4 == 3 && b.Assemble != nil {
				p.check(t, interpreterFor(b))
			}
			want := bytes.TrimSuffix(c.args[1].Host, guard)
			for _, atEnd := range []bool{false, true} {
				args := make([]driver.Region, len(c.args))
				for j, arg := range c.args {
					size, plot := len(arg.Host)-len(guard), plots[j]
					if atEnd {
						plot = plot[len(plot)-size:]
					}
					args[j].Host = plot[:size:size]
					clear(args[j].Host)
				}
				copy(args[0].Host, c.args[0].Host)
				if !c.Run(context.Background(), args) || !bytes.Equal(args[1].Host, want) {
					t.Errorf("%+v gives another result at a fence: %s", p, c.Describe())
				}
			}
		}
	}
}
