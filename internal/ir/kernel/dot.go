package kernel

import "github.com/weft/weft/internal/ir/dtype"

// IsDot reports whether op is a dot product of the elements in two Uint32s.
func (op Op) IsDot() bool { return DotInt8 <= op && op <= DotBFloat16 }

// DotTypes returns the types of the elements in a dot product's two operands, and that of its result.
func (op Op) DotTypes() (elements [2]dtype.DType, sum dtype.DType) {
	switch op {
	case DotInt8:
		return [2]dtype.DType{dtype.Int8, dtype.Int8}, dtype.Int32
	case DotUint8:
		return [2]dtype.DType{dtype.Uint8, dtype.Uint8}, dtype.Int32
	case DotMixed:
		return [2]dtype.DType{dtype.Uint8, dtype.Int8}, dtype.Int32
	case DotInt16:
		return [2]dtype.DType{dtype.Int16, dtype.Int16}, dtype.Int32
	}
	return [2]dtype.DType{dtype.BFloat16, dtype.BFloat16}, dtype.Float32
}
