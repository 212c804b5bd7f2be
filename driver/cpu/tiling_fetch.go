package cpu

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// A step's kernels walk through a tile of keys in an order that hardware prefetchers do not follow. With many rows
// of queries, they prefetch the next tile as they go. With few, as in decoding, there is too little arithmetic to hide
// that behind, and the cache has usually lost the keys since the last token. A step then first reads its tiles in memory order.

const (
	cacheLine = 64
	// fetchStreams is how many parts of a tile are read side by side, to keep more requests in flight.
	fetchStreams = 4
)

// fetch is a tile of an argument: some runs of bytes, a stride apart. Their number is a multiple of fetchStreams.
type fetch struct {
	buffer                       int
	offset, runs, length, stride int64
}

// findFetches returns what a step reads before it starts. That is nothing if it has many rows, or reads one array, which is easy to prefetch.
func findFetches(t *kernel.Tiling) (fetches []fetch) {
	const fewRows = 16
	if layout.Shape(t.Tile[:t.Outer]).Size() > fewRows {
		return nil
	}
	for _, l := range t.Tasks[0][kernel.Step] {
		for _, a := range l.Kernel.Accesses {
			if a.Buffer == kernel.NoBuffer {
				continue
			}
			b, size := l.Buffers[a.Buffer], int64(l.Kernel.Buffers[a.Buffer].Size())
			if b >= len(t.Strides) || t.Strides[b][len(t.Dims)-1] <= 0 {
				continue
			}
			if f, ok := runsOf(a, l.Kernel.Dims, size); ok {
				f.buffer, f.offset = b, l.Offsets[a.Buffer]+a.Offset*size
				fetches = append(fetches, f)
			}
		}
	}
	if len(fetches) < 2 {
		return nil
	}
	return fetches
}

// runsOf describes the elements of an access as runs, if they are runs of at least a cache line with one stride.
func runsOf(a kernel.Access, dims []int, size int64) (f fetch, ok bool) {
	f = fetch{runs: 1, length: size}
	order := layout.Span(0, len(dims))
	slices.SortFunc(order, func(d, e int) int { return cmp.Compare(a.Strides[d], a.Strides[e]) })
	for _, d := range order {
		switch stride, n := a.Strides[d]*size, int64(dims[d]); {
		case stride == 0:
		case f.runs == 1 && stride == f.length:
			f.length *= n
		case f.runs == 1 && stride > f.length:
			f.runs, f.stride = n, stride
		default:
			return f, false
		}
	}
	if f.runs == 1 {
		f.runs, f.length, f.stride = fetchStreams, f.length/fetchStreams, f.length/fetchStreams
	}
	f.runs -= f.runs % fetchStreams
	return f, f.length >= cacheLine
}

// read loads a byte of each cache line of the tile at some offset. It returns their sum, so that the loads are not optimised away.
func (f *fetch) read(memory []byte, offset int64) (sum byte) {
	part := f.runs / fetchStreams * f.stride
	first := offset + f.offset
	for start := first; start < first+part; start += f.stride {
		for at := start; at < start+f.length; at += cacheLine {
			sum += memory[at] + memory[at+part] + memory[at+2*part] + memory[at+3*part]
		}
	}
	return sum
}

// ahead returns, for each buffer of a step's kernel, how many bytes further on the next step reads it.
// That is 0 for an array that is likely to be in a cache, where prefetching would only cost time.
func (e *tiling) ahead(l kernel.Link) []int64 {
	const farthest = 1 << 26 // an instruction has room for such an offset
	_, l3 := sysinfo.Caches()
	last, bytes := len(e.Dims)-1, make([]int64, len(l.Buffers))
	if e.fetches != nil || layout.Shape(e.Tile[:e.Outer]).Size() == 1 { // one row leaves no arithmetic to hide the wait behind
		return bytes
	}
	for j, b := range l.Buffers {
		if b >= len(e.Strides) {
			continue
		}
		var size int64
		for d, stride := range e.Strides[b] {
			size += stride * int64(e.Dims[d]-1)
		}
		if step := e.Strides[b][last] * int64(e.Tile[last]); 0 < step && step < farthest && size > int64(l3/4) {
			bytes[j] = step
		}
	}
	return bytes
}
