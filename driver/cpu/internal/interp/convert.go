package interp

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

func convert(in *vec.Instr, width int, dst, x, y register) {
	switch in.From {
	case dtype.Float32:
		convertFrom[float32](in, width, dst, x, y)
	case dtype.Float64:
		convertFrom[float64](in, width, dst, x, y)
	case dtype.Int32:
		convertFrom[int32](in, width, dst, x, y)
	case dtype.Int64:
		convertFrom[int64](in, width, dst, x, y)
	case dtype.Uint32:
		convertFrom[uint32](in, width, dst, x, y)
	}
}

func convertFrom[From number](in *vec.Instr, width int, dst, x, y register) {
	per := int16(width / in.From.Size())
	first, second := lanes[From](x, per)[in.Imm*int64(per)/2:], lanes[From](y, per)
	switch in.Type {
	case dtype.Float32:
		convertLanes(lanes[float32](dst, in.Lanes), first, second)
	case dtype.Float64:
		convertLanes(lanes[float64](dst, in.Lanes), first, second)
	case dtype.Int32:
		convertLanes(lanes[int32](dst, in.Lanes), first, second)
	case dtype.Int64, dtype.Uint64:
		convertLanes(lanes[int64](dst, in.Lanes), first, second)
	}
}

// convertLanes fills out from one source after the other.
func convertLanes[To, From number](out []To, sources ...[]From) {
	for _, source := range sources {
		source = source[:min(len(source), len(out))]
		for i, v := range source {
			out[i] = To(v)
		}
		out = out[len(source):]
	}
}
