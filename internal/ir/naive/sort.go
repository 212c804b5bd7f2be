package naive

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Order returns the positions of a row's elements in the order of kernel.Sort.
func Order(row []dtype.Scalar, descending bool) []int {
	holds := func(op kernel.Op, x, y dtype.Scalar) bool { return Apply(op, dtype.Bool, x, y).Bits != 0 }
	less := func(x, y dtype.Scalar) bool {
		return holds(kernel.Lt, x, y) || holds(kernel.Eq, x, x) && holds(kernel.Ne, y, y)
	}
	order := make([]int, len(row))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		if descending {
			i, j = j, i
		}
		switch {
		case less(row[i], row[j]):
			return -1
		case less(row[j], row[i]):
			return 1
		}
		return 0
	})
	return order
}

func sortRows(k *kernel.Kernel, buffers []Buffer) {
	element := func(buffer, i int) []byte {
		size := k.Buffers[buffer].Size()
		return buffers[buffer].Data[buffers[buffer].Offset:][i*size:][:size]
	}
	sort, row := k.Call.Routine.(kernel.Sort), make([]dtype.Scalar, k.Dims[1])
	for r := range k.Dims[0] {
		for i := range row {
			row[i] = dtype.Read(k.Buffers[0], element(0, r*len(row)+i))
		}
		for i, from := range Order(row, sort.Descending)[:sort.Keep] {
			if k.Call.Results[0] != nil {
				copy(element(1, r*sort.Keep+i), element(0, r*len(row)+from))
			}
			if k.Call.Results[1] != nil {
				binary.LittleEndian.PutUint64(element(len(buffers)-1, r*sort.Keep+i), uint64(from))
			}
		}
	}
}
