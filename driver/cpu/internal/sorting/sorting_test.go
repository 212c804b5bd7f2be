package sorting

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/arm64"
	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/testkit/testenv"
)

// backends returns those that this process can run, the fastest first.
func backends() (all []*vec.Backend) {
	if x := cpu.X86; x.HasAVX2 && x.HasFMA && native.Available() {
		if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
			all = append(all, amd64.AVX512)
		}
		all = append(all, amd64.AVX2)
	}
	if runtime.GOARCH == "arm64" && native.Available() {
		all = append(all, arm64.NEON)
	}
	return append(all, interp.Backend)
}

// nativeBackends leaves out the interpreter, and skips the test if there is no other.
func nativeBackends(t *testing.T) []*vec.Backend {
	all := backends()
	if len(all) == 1 {
		testenv.Skip(t, "this process cannot run generated code")
	}
	return all[:len(all)-1]
}

// source makes element i of a test's input.
type source func(r *rand.Rand, t dtype.DType, i int) dtype.Scalar

func anyBits(r *rand.Rand, t dtype.DType, _ int) dtype.Scalar {
	if t == dtype.Bool {
		return dtype.Truth(r.IntN(2) == 0)
	}
	return dtype.Scalar{Type: t, Bits: r.Uint64() >> (64 - 8*t.Size())}
}

func normal(r *rand.Rand, _ dtype.DType, _ int) dtype.Scalar {
	return dtype.Float(30 * r.NormFloat64())
}

// special has both zeros and infinities, and NaNs of both signs with any payload.
func special(r *rand.Rand, t dtype.DType, i int) dtype.Scalar {
	x := dtype.Float([]float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1)}[r.IntN(6)]).To(t)
	if t.IsFloat() && math.IsInf(x.Float(), 0) && r.IntN(2) == 0 {
		x.Bits |= anyBits(r, t, i).Bits
	}
	return x
}

// clustered has nearly all its elements in a bucket that must be cut again, and again.
func clustered(r *rand.Rand, t dtype.DType, i int) dtype.Scalar {
	x := anyBits(r, t, i)
	if r.IntN(50) > 0 {
		x.Bits >>= 8 * t.Size() * (2 + min(r.IntN(20), 1)) / 4
	}
	return x
}

var sources = map[string]source{
	"any bits": anyBits, "normal": normal, "special": special, "clustered": clustered,
	"equal":   func(*rand.Rand, dtype.DType, int) dtype.Scalar { return dtype.Int(7) },
	"rising":  func(_ *rand.Rand, _ dtype.DType, i int) dtype.Scalar { return dtype.Int(int64(i / 3)) },
	"falling": func(_ *rand.Rand, _ dtype.DType, i int) dtype.Scalar { return dtype.Int(int64(-i)) },
}

func fill(t dtype.DType, n int, s source) (data []byte) {
	r := rand.New(rand.NewPCG(uint64(n), uint64(t)))
	for i := range n {
		data = binary.LittleEndian.AppendUint64(data, s(r, t, i).To(t).Bits)[:(i+1)*t.Size()]
	}
	return slices.Clip(data)
}

// request is a sort with the results that are wanted of it.
type request struct {
	Keep                        int
	Descending, Values, Indices bool
}

func (r request) kernel(t dtype.DType, rows, length int) *kernel.Kernel {
	call := &kernel.Call{Routine: kernel.Sort{Keep: r.Keep, Descending: r.Descending}, Args: []*layout.Layout{layout.Dense(t, layout.Shape{rows, length})}}
	call.Results = call.Routine.Results(call.Args)
	for slot, wanted := range []bool{r.Values, r.Indices} {
		if !wanted {
			call.Results[slot] = nil
		}
	}
	return call.Kernel("sort")
}

// prepare returns a plan with its arguments: the data, the outputs and the workspace.
func prepare(tb testing.TB, b *vec.Backend, t dtype.DType, rows int, data []byte, s request) (*Plan, []driver.Region) {
	p, err := New(s.kernel(t, rows, len(data)/t.Size()/rows), b)
	if err != nil {
		tb.Fatal(err)
	}
	args := []driver.Region{{Memory: driver.Memory{Host: data}}}
	add := func(wanted bool, size int) {
		if wanted {
			args = append(args, driver.Region{Memory: driver.Memory{Host: bytes.Repeat([]byte{0xa5}, 16+size)[: 16+size : 16+size]}, Offset: 16})
		}
	}
	add(s.Values, rows*s.Keep*t.Size())
	add(s.Indices, rows*s.Keep*8)
	add(p.Workspace() > 0, int(p.Workspace()))
	return p, args
}

// check compares with package naive, for each choice of outputs and several numbers to keep.
func check(t *testing.T, element dtype.DType, rows, n int, s source, descending bool) {
	t.Helper()
	checkOn(t, backends()[0], element, rows, n, s, descending)
}

// checkOn is check on a given backend. It returns the plan that sorted whole rows for their values alone.
func checkOn(t *testing.T, b *vec.Backend, element dtype.DType, rows, n int, s source, descending bool) (whole *Plan) {
	t.Helper()
	size := element.Size()
	data := fill(element, rows*n, s)
	values, indices := make([][]byte, rows), make([][]byte, rows)
	for r := range rows {
		row := make([]dtype.Scalar, n)
		for i := range row {
			row[i] = dtype.Read(element, data[(r*n+i)*size:])
		}
		for _, i := range naive.Order(row, descending) {
			values[r] = append(values[r], data[(r*n+i)*size:][:size]...)
			indices[r] = binary.LittleEndian.AppendUint64(indices[r], uint64(i))
		}
	}
	for _, keep := range []int{1, min(10, n), max(min(n/sparsity, mostSelected), 1), (n + 2) / 3, n} {
		for outputs := 1; outputs <= 3; outputs++ {
			sort := request{Descending: descending, Keep: keep, Values: outputs&1 != 0, Indices: outputs&2 != 0}
			p, args := prepare(t, b, element, rows, data, sort)
			ok := p.Run(context.Background(), args)
			for r := range rows {
				ok = ok && (!sort.Values || bytes.HasPrefix(args[1].Host[16+r*keep*size:], values[r][:keep*size]))
				ok = ok && (!sort.Indices || bytes.HasPrefix(args[1+outputs/3].Host[16+r*keep*8:], indices[r][:keep*8]))
			}
			if !ok {
				t.Errorf("%d×%d %v, %+v: wrong result", rows, n, element, sort)
			}
			if keep == n && !sort.Indices {
				whole = p
			}
		}
	}
	return whole
}

func TestShortRows(t *testing.T) {
	for name, s := range sources {
		t.Run(name, func(t *testing.T) {
			for _, element := range dtype.Reals() {
				for _, n := range []int{1, 2, few, few + 1, 100, 700} {
					check(t, element, 2, n, s, false)
					check(t, element, 2, n, s, true)
				}
			}
		})
	}
	check(t, dtype.Float32, 301, 50, normal, false)
	check(t, dtype.Float64, 1, piece, normal, true)
}

func TestManyShortRows(t *testing.T) {
	for _, b := range backends() {
		t.Run(b.Name, func(t *testing.T) {
			for i, element := range dtype.Reals() {
				checkOn(t, b, element, worthCompiling+i, 1+i, anyBits, i%2 == 0)
				if p := checkOn(t, b, element, worthCompiling+i, 14-i, special, i%2 == 1); b.Shuffles && p.network == nil {
					t.Errorf("rows of %d %v get no network, but %s", 14-i, element, p.Describe())
				}
			}
			checkOn(t, b, dtype.Float32, worthCompiling+1, 100, normal, false)
		})
	}
	check(t, dtype.Int64, worthCompiling, longestNetwork, anyBits, true)
}

func TestBlocks(t *testing.T) {
	for _, b := range nativeBackends(t) {
		i := 0
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			for _, element := range []dtype.DType{dtype.Float32, dtype.Int32, dtype.Uint32, dtype.Float64} {
				i++
				n := []int{64, 100, 256, 257, 1000, 2048, 4097, 9000, piece}[i%9]
				p := checkOn(t, b, element, fewestForBlocks/n+1, n, sources[name], i%2 == 0)
				if wanted := element.Size() == 4 || b == amd64.AVX512; wanted && p.blocks == nil {
					t.Errorf("%s sorts rows of %d %v with no blocks: %s", b.Name, n, element, p.Describe())
				}
			}
			checkOn(t, b, dtype.Float32, 1, piece+1000*i, sources[name], i%8 == 0)
		}
	}
}

// Only AVX-512 has the lanes for which eight-byte blocks pay, but their code is right on any.
func TestWideBlocks(t *testing.T) {
	for _, b := range nativeBackends(t) {
		p, args := prepare(t, b, dtype.Float64, 2, fill(dtype.Float64, 600, special), request{Keep: 300, Values: true})
		p.Run(context.Background(), args)
		want := bytes.Clone(args[1].Host)
		clear(args[1].Host[16:])
		if err := p.addBlocks(300, 300, b); err != nil || !p.Run(context.Background(), args) || !bytes.Equal(args[1].Host, want) {
			t.Errorf("on %s the blocks differ from the radix sort, %v", b.Name, err)
		}
	}
}

func TestLongRows(t *testing.T) {
	check(t, dtype.Float32, 3, piece+1, normal, false)
	check(t, dtype.Float64, 1, 2*piece+5, special, true)
	check(t, dtype.Float16, 1, 2*piece+5, anyBits, false)
	check(t, dtype.Int64, 1, bucket+piece, clustered, false)
	check(t, dtype.Uint32, 1, 2*piece+1, sources["rising"], true)
	check(t, dtype.Int8, 1, piece+9, anyBits, true)
	check(t, dtype.Bool, 1, bucket+piece, clustered, true)
}

func TestSieve(t *testing.T) {
	for _, b := range nativeBackends(t) {
		for i, name := range slices.Sorted(maps.Keys(sources)) {
			for j, element := range []dtype.DType{dtype.Float32, dtype.Int32, dtype.Float64, dtype.Uint64} {
				n := 3*sieveGroups*sieveDepth*b.Lanes(element.Size()) + 10*sieveAfter + 37*i
				if p, _ := prepare(t, b, element, 1, make([]byte, n*element.Size()), request{Keep: 10, Indices: true}); p.sieve == nil {
					t.Fatalf("%s has no sieve for %d of %v", b.Name, n, element)
				}
				checkOn(t, b, element, 1, n, sources[name], (i+j)%2 == 0)
			}
		}
	}
}

func TestCancellation(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	data := fill(dtype.Int32, 4*piece, anyBits)
	for _, rows := range []int{1, 64, 4096} {
		for _, keep := range []int{3, 2000} {
			p, args := prepare(t, backends()[0], dtype.Int32, rows, data, request{Keep: min(keep, 4*piece/rows), Values: true})
			if p.Run(ended, args) || bytes.Count(args[1].Host, []byte{0xa5}) != len(args[1].Host) {
				t.Errorf("%s: went on after it was cancelled", p.Describe())
			}
		}
	}
}

func BenchmarkSort(b *testing.B) {
	for _, c := range []struct {
		element dtype.DType
		rows, n int
		source  source
	}{
		{dtype.Float32, 1, 1 << 20, normal}, {dtype.Int64, 1, 1 << 20, anyBits}, {dtype.Float32, 10000, 100, normal},
	} {
		data := fill(c.element, c.rows*c.n, c.source)
		for i, s := range []request{{Keep: c.n, Values: true}, {Keep: c.n, Indices: true}, {Keep: 10, Values: true, Descending: true}} {
			b.Run(fmt.Sprintf("%v/%dx%d/%s", c.element, c.rows, c.n, []string{"sort", "argsort", "top10"}[i]), func(b *testing.B) {
				p, args := prepare(b, backends()[0], c.element, c.rows, data, s)
				for b.Loop() {
					p.Run(context.Background(), args)
				}
			})
		}
	}
}
