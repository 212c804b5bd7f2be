package interp

import (
	"encoding/binary"

	"github.com/weft/weft/driver/cpu/internal/vec"
)

func buffer(f *vec.Frame, i int16) []byte {
	if i == vec.Locals {
		return f.Locals
	}
	return f.Args[i].Host
}

func read(in *vec.Instr, width int, data []byte, pointer int64, dst, low, high register) {
	at, size := pointer+in.Imm, int64(in.From.Size())
	switch {
	case in.Op == vec.Load && in.Stride == 0:
		fill(in, dst, element(in, data[at:]))
		return
	case in.Op == vec.Load && in.Stride == size && size >= 4:
		copy(dst[:], data[at:at+int64(in.Lanes)*size])
		return
	}
	per := int16(width / 8)
	offsets := [2][]int64{lanes[int64](low, per), lanes[int64](high, per)}
	for i := range int64(in.Lanes) {
		from := at + i*in.Stride
		if in.Op == vec.Gather && i < int64(per) {
			from += offsets[0][i] * size
		} else if in.Op == vec.Gather {
			from += offsets[1][i-int64(per)] * size
		}
		if bits := element(in, data[from:]); size == 8 {
			binary.LittleEndian.PutUint64(dst[8*i:], bits)
		} else {
			binary.LittleEndian.PutUint32(dst[4*i:], uint32(bits))
		}
	}
}

func readIf(in *vec.Instr, data []byte, pointer int64, dst, mask register) {
	at, size := pointer+in.Imm, int64(in.Type.Size())
	for i := range int64(in.Lanes) {
		if lane := dst[i*size:][:size]; mask[i*size] != 0 {
			copy(lane, data[at+i*size:][:size])
		} else {
			clear(lane)
		}
	}
}

// element returns the bits of the lane for the element at the start of data.
func element(in *vec.Instr, data []byte) uint64 {
	switch size, signed := in.From.Size(), in.Type.IsSigned(); {
	case size == 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case size == 8:
		return binary.LittleEndian.Uint64(data)
	case size == 2 && signed:
		return uint64(int16(binary.LittleEndian.Uint16(data)))
	case size == 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case signed:
		return uint64(int8(data[0]))
	}
	return uint64(data[0])
}

func write(in *vec.Instr, data []byte, pointer int64, from register) {
	at, size := pointer+in.Imm, int64(in.From.Size())
	if in.Stride == size && size >= 4 {
		copy(data[at:at+int64(in.Lanes)*size], from[:])
		return
	}
	for i := range int64(in.Lanes) {
		switch to, lane := data[at+i*in.Stride:], from[i*max(size, 4):]; size {
		case 8:
			*(*[8]byte)(to) = [8]byte(lane)
		case 4:
			*(*[4]byte)(to) = [4]byte(lane)
		case 2:
			*(*[2]byte)(to) = [2]byte(lane)
		default:
			to[0] = lane[0]
		}
	}
}
