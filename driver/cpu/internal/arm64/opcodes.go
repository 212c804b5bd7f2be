package arm64

import "math/bits"

// opcode is an instruction whose register fields are 0. Those on vectors work on
// all 128 bits, unless they change the size of lanes.
type opcode uint32

// family is an instruction that has a form for each size of lane, in bytes.
type family interface{ of(size int) opcode }

type (
	integer opcode
	float   opcode
)

func (o integer) of(size int) opcode { return opcode(o) | log2(size)<<22 }
func (o float) of(size int) opcode   { return opcode(o) | opcode(size/8)<<22 }
func (o opcode) of(int) opcode       { return o }

func log2(size int) opcode { return opcode(bits.TrailingZeros(uint(size))) }

const (
	add   integer = 0x4e208400
	sub   integer = 0x6e208400
	neg   integer = 0x6e20b800
	mul   integer = 0x4e209c00 // this and the extremes have no form for 8 bytes
	smax  integer = 0x4e206400
	smin  integer = 0x4e206c00
	umax  integer = 0x6e206400
	umin  integer = 0x6e206c00
	cmeq  integer = 0x6e208c00
	cmgt  integer = 0x4e203400
	cmge  integer = 0x4e203c00
	cmhi  integer = 0x6e203400
	cmhs  integer = 0x6e203c00
	sshl  integer = 0x4e204400 // a negative count shifts right
	ushl  integer = 0x6e204400
	rev64 integer = 0x4e200800
	zip1  integer = 0x4e003800
	zip2  integer = 0x4e007800
	uzp1  integer = 0x4e001800
	uzp2  integer = 0x4e005800
	trn1  integer = 0x4e002800
	trn2  integer = 0x4e006800

	// These are named by their narrow lanes.
	xtn    integer = 0x0e212800
	uaddlp integer = 0x6e202800
	umlal  integer = 0x2e208000
)

const (
	fadd   float = 0x4e20d400
	fsub   float = 0x4ea0d400
	fmul   float = 0x6e20dc00
	fdiv   float = 0x6e20fc00
	fmla   float = 0x4e20cc00
	fcmeq  float = 0x4e20e400
	fcmge  float = 0x6e20e400
	fcmgt  float = 0x6ea0e400
	fsqrt  float = 0x6ea1f800
	frintn float = 0x4e218800
	frintm float = 0x4e219800
	frintp float = 0x4ea18800
	frintz float = 0x4ea19800
	scvtf  float = 0x4e21d800
	fcvtzs float = 0x4ea1b800

	// These multiply by lane 0 of their last operand.
	fmulElement float = 0x4f809000
	fmlaElement float = 0x4f801000

	// These are named by their wide lanes.
	fcvtl float = 0x0e217800
	fcvtn float = 0x0e216800
)

// These add the dot products of 4 bytes to lanes of 4. Those for an element take lane 0 of their last operand.
const (
	sdot         opcode = 0x4e809400
	udot         opcode = 0x6e809400
	usdot        opcode = 0x4e809c00
	sdotElement  opcode = 0x4f80e000
	udotElement  opcode = 0x6f80e000
	usdotElement opcode = 0x4f80f000
	sudotElement opcode = 0x4f00f000
)

// upper has an instruction that widens read the upper half of its operand, and
// one that narrows write the upper half of its result.
const upper opcode = 1 << 30

const (
	and opcode = 0x4e201c00
	orr opcode = 0x4ea01c00
	eor opcode = 0x6e201c00
	not opcode = 0x6e205800
	bsl opcode = 0x6e601c00 // d = d ? n : m
	bit opcode = 0x6ea01c00 // d = m ? n : d
	bif opcode = 0x6ee01c00 // d = m ? d : n
	tbl opcode = 0x4e000000

	scvtfGeneral opcode = 0x9e220000 // a float32 in lane 0, of a scalar register
)

func shl(size, n int) opcode  { return 0x4f005400 | opcode(8*size+n)<<16 }
func sshr(size, n int) opcode { return 0x4f000400 | opcode(16*size-n)<<16 } // n is not 0
func ushr(size, n int) opcode { return sshr(size, n) | 1<<29 }
func ext(bytes int) opcode    { return 0x6e000000 | opcode(bytes)<<11 }

// extend doubles the size of the lower half's lanes.
func extend(size int, signed bool) opcode {
	if signed {
		return 0x0f00a400 | opcode(8*size)<<16
	}
	return 0x2f00a400 | opcode(8*size)<<16
}

func lane(size, i int) opcode       { return opcode((2*i+1)*size) << 16 }
func dup(size, i int) opcode        { return 0x4e000400 | lane(size, i) }
func dupGeneral(size int) opcode    { return 0x4e000c00 | lane(size, 0) }
func ins(size, to, from int) opcode { return 0x6e000400 | lane(size, to) | opcode(from*size)<<11 }
func umov(i int) opcode             { return 0x4e003c00 | lane(8, i) }

// Instructions on three scalar registers. The last is shifted left by n, or right for orRight.
func addLeft(n int) opcode { return 0x8b000000 | opcode(n)<<10 }
func orLeft(n int) opcode  { return 0xaa000000 | opcode(n)<<10 }
func orRight(n int) opcode { return 0xaa400000 | opcode(n)<<10 }

// madd adds the product of its operands to a third register.
func madd(addend int) opcode { return 0x9b000000 | opcode(addend)<<10 }

// transfer is a load or store that takes an offset, in the form that scales it.
type transfer struct {
	opcode
	size int
}

var (
	loadScalar  = transfer{0xf9400000, 8}
	storeScalar = transfer{0xf9000000, 8}
	storeWord   = transfer{0xb9000000, 4}
	prefetch    = transfer{0xf9800000, 8}
)

const loads opcode = 1 << 22

// storeLow and loadLow move the low bytes of a vector. A load clears the rest.
func storeLow(size int) transfer {
	return transfer{0x3d000000 | log2(size)%4<<30 | log2(size)/4<<23, size}
}
func loadLow(size int) transfer { return transfer{storeLow(size).opcode | loads, size} }

// storeLane and loadLane move size bytes at an offset in a vector. Like loadAll,
// which fills every lane, they take a bare address.
func storeLane(offset, size int) opcode {
	return []opcode{1: 0x0d000000, 2: 0x0d004000, 4: 0x0d008000, 8: 0x0d008400}[size] | opcode(offset/8)<<30 | opcode(offset%8)<<10
}
func loadLane(offset, size int) opcode { return storeLane(offset, size) | loads }
func loadAll(size int) opcode          { return 0x4d40c000 | log2(size)<<10 }
