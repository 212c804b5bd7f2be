package amd64

// opcode is a VEX or EVEX instruction, as the manuals list it.
type opcode struct {
	name   string
	prefix uint8
	space  uint8
	code   uint8
	digit  uint8 // if not 0, what ModRM.reg must be
	flags  flags
	memory int8 // the bytes of a memory operand, or if negative the fraction of a vector
}

// Implied prefixes and opcode maps.
const (
	plain, p66, pF3, pF2    = 0, 1, 2, 3
	map0F, map0F38, map0F3A = 1, 2, 3
)

// Sizes of memory operands that follow the vector length.
const whole, half, quarter = -1, -2, -4

type flags uint8

const (
	vexW  flags = 1 << iota // W is set in the VEX form
	evexW                   // and in the EVEX form
	vexOnly
	evexOnly

	bothW = vexW | evexW
)

func (o *opcode) memoryBytes(length int) int {
	if o.memory < 0 {
		return length / int(-o.memory)
	}
	return int(o.memory)
}

// opcodes lists them all, so that a test can decode each.
var opcodes []*opcode

func define(name string, prefix, space, code uint8, f flags, memory int8) *opcode {
	o := &opcode{name: name, prefix: prefix, space: space, code: code, flags: f, memory: memory}
	opcodes = append(opcodes, o)
	return o
}

func (o *opcode) extended(digit uint8) *opcode {
	o.digit = digit
	return o
}

// pair is an instruction for lanes of 4 bytes and its twin for lanes of 8. Some are followed by those for 1 and 2.
type pair [4]*opcode

func (p pair) of(size int) *opcode {
	if size < 4 {
		return p[1+size]
	}
	return p[size/8]
}

// and adds the instructions for bytes and for shorts, of which the first may be missing.
func (p pair) and(bytes, shorts *opcode) pair { return pair{p[0], p[1], bytes, shorts} }

// small defines an instruction on bytes or shorts.
func small(name string, space, code uint8, f flags) *opcode {
	return define(name, p66, space, code, f, whole)
}

// anySize returns the pair for an instruction that has no lanes.
func anySize(o *opcode) pair { return pair{o, o, o, o} }

// floats defines the usual pair of floating-point instructions.
func floats(name string, code uint8) pair {
	return pair{define(name+"ps", plain, map0F, code, 0, whole), define(name+"pd", p66, map0F, code, evexW, whole)}
}

// twins defines a pair that only W tells apart. The flags are the second's.
func twins(single, double string, space, code uint8, f flags) pair {
	return pair{define(single, p66, space, code, f&^bothW, whole), define(double, p66, space, code, f, whole)}
}

// integers defines a pair with different opcodes.
func integers(name string, space, single, double uint8) pair {
	return pair{define(name+"d", p66, space, single, 0, whole), define(name+"q", p66, space, double, evexW, whole)}
}

// widened defines a pair whose second only AVX-512 has.
func widened(name string, code uint8) pair {
	return pair{define(name+"d", p66, map0F38, code, 0, whole), define(name+"q", p66, map0F38, code, evexW|evexOnly, whole)}
}

func shifts(name string, digit uint8) pair {
	p := integers(name, map0F, 0x72, 0x73)
	return pair{p[0].extended(digit), p[1].extended(digit)}
}

// Arithmetic.
var (
	vadd, vsub, vmul = floats("vadd", 0x58), floats("vsub", 0x5c), floats("vmul", 0x59)
	vdiv, vsqrt      = floats("vdiv", 0x5e), floats("vsqrt", 0x51)
	vmin, vmax, vcmp = floats("vmin", 0x5d), floats("vmax", 0x5f), floats("vcmp", 0xc2)

	vround    = pair{define("vroundps", p66, map0F3A, 0x08, 0, whole), define("vroundpd", p66, map0F3A, 0x09, evexW, whole)}
	vfmadd132 = twins("vfmadd132ps", "vfmadd132pd", map0F38, 0x98, bothW)
	vfmadd213 = twins("vfmadd213ps", "vfmadd213pd", map0F38, 0xa8, bothW)
	vfmadd231 = twins("vfmadd231ps", "vfmadd231pd", map0F38, 0xb8, bothW)

	vpadd    = integers("vpadd", map0F, 0xfe, 0xd4).and(small("vpaddb", map0F, 0xfc, 0), small("vpaddw", map0F, 0xfd, 0))
	vpsub    = integers("vpsub", map0F, 0xfa, 0xfb).and(small("vpsubb", map0F, 0xf8, 0), small("vpsubw", map0F, 0xf9, 0))
	vpmull   = widened("vpmull", 0x40).and(nil, small("vpmullw", map0F, 0xd5, 0))
	vpsadbw  = small("vpsadbw", map0F, 0xf6, 0)
	vpmuludq = define("vpmuludq", p66, map0F, 0xf4, evexW, whole)
	vpmins   = widened("vpmins", 0x39).and(small("vpminsb", map0F38, 0x38, 0), small("vpminsw", map0F, 0xea, 0))
	vpminu   = widened("vpminu", 0x3b).and(small("vpminub", map0F, 0xda, 0), small("vpminuw", map0F38, 0x3a, 0))
	vpmaxs   = widened("vpmaxs", 0x3d).and(small("vpmaxsb", map0F38, 0x3c, 0), small("vpmaxsw", map0F, 0xee, 0))
	vpmaxu   = widened("vpmaxu", 0x3f).and(small("vpmaxub", map0F, 0xde, 0), small("vpmaxuw", map0F38, 0x3e, 0))

	vpand = define("vpand", p66, map0F, 0xdb, 0, whole)
	vpor  = define("vpor", p66, map0F, 0xeb, 0, whole)
	vpxor = define("vpxor", p66, map0F, 0xef, 0, whole)

	// Those for shorts have one count for all lanes, in the low 8 bytes of a register.
	vpsllv       = twins("vpsllvd", "vpsllvq", map0F38, 0x47, bothW).and(nil, define("vpsllw", p66, map0F, 0xf1, 0, 16))
	vpsrlv       = twins("vpsrlvd", "vpsrlvq", map0F38, 0x45, bothW).and(nil, define("vpsrlw", p66, map0F, 0xd1, 0, 16))
	vpsrav       = widened("vpsrav", 0x46).and(nil, define("vpsraw", p66, map0F, 0xe1, 0, 16))
	vpsll, vpsrl = shifts("vpsll", 6).and(nil, small("vpsllw", map0F, 0x71, 0).extended(6)), shifts("vpsrl", 2).and(nil, vpsrlw)
	vpsra        = pair{
		define("vpsrad", p66, map0F, 0x72, 0, whole).extended(4),
		define("vpsraq", p66, map0F, 0x72, evexW|evexOnly, whole).extended(4),
	}.and(nil, vpsraw)
)

// Dot products, and what prepares their operands.
var (
	vpmaddwd  = define("vpmaddwd", p66, map0F, 0xf5, 0, whole)
	vpdpbusd  = define("vpdpbusd", p66, map0F38, 0x50, 0, whole)
	vpdpwssd  = define("vpdpwssd", p66, map0F38, 0x52, 0, whole)
	vdpbf16ps = define("vdpbf16ps", pF3, map0F38, 0x52, evexOnly, whole)

	vpmovsxbw = define("vpmovsxbw", p66, map0F38, 0x20, 0, half)
	vpmovzxbw = define("vpmovzxbw", p66, map0F38, 0x30, 0, half)
	vpsraw    = define("vpsraw", p66, map0F, 0x71, 0, whole).extended(4)
	vpsrlw    = define("vpsrlw", p66, map0F, 0x71, 0, whole).extended(2)
)

// Comparing and selecting.
var (
	vpcmpeq = pair{define("vpcmpeqd", p66, map0F, 0x76, vexOnly, whole), define("vpcmpeqq", p66, map0F38, 0x29, vexOnly, whole)}.
		and(small("vpcmpeqb", map0F, 0x74, vexOnly), small("vpcmpeqw", map0F, 0x75, vexOnly))
	vpcmpgt = pair{define("vpcmpgtd", p66, map0F, 0x66, vexOnly, whole), define("vpcmpgtq", p66, map0F38, 0x37, vexOnly, whole)}.
		and(small("vpcmpgtb", map0F, 0x64, vexOnly), small("vpcmpgtw", map0F, 0x65, vexOnly))
	vblendvps = define("vblendvps", p66, map0F3A, 0x4a, vexOnly, whole)
	vpblendvb = small("vpblendvb", map0F3A, 0x4c, vexOnly)
	vmovmsk   = pair{define("vmovmskps", plain, map0F, 0x50, vexOnly, whole), define("vmovmskpd", p66, map0F, 0x50, vexOnly, whole)}

	vpcmp = twins("vpcmpd", "vpcmpq", map0F3A, 0x1f, evexW|evexOnly).
		and(small("vpcmpb", map0F3A, 0x3f, evexOnly), small("vpcmpw", map0F3A, 0x3f, evexW|evexOnly))
	vpcmpu = twins("vpcmpud", "vpcmpuq", map0F3A, 0x1e, evexW|evexOnly).
		and(small("vpcmpub", map0F3A, 0x3e, evexOnly), small("vpcmpuw", map0F3A, 0x3e, evexW|evexOnly))
	vpblendm = twins("vpblendmd", "vpblendmq", map0F38, 0x64, evexW|evexOnly).
			and(small("vpblendmb", map0F38, 0x66, evexOnly), small("vpblendmw", map0F38, 0x66, evexW|evexOnly))

	kmovwLoad    = define("kmovw", plain, map0F, 0x90, vexOnly, 2)
	kmovqStore   = define("kmovq", plain, map0F, 0x91, vexOnly|vexW, 8)
	kmovwGeneral = define("kmovw", plain, map0F, 0x93, vexOnly, 2)
	kmovqLoad    = define("kmovq", plain, map0F, 0x90, vexOnly|vexW, 8)
	kandq        = define("kandq", plain, map0F, 0x41, vexOnly|vexW, 8)
	korq         = define("korq", plain, map0F, 0x45, vexOnly|vexW, 8)
	kxorq        = define("kxorq", plain, map0F, 0x47, vexOnly|vexW, 8)
	knotq        = define("knotq", plain, map0F, 0x44, vexOnly|vexW, 8)
	kunpckbw     = define("kunpckbw", p66, map0F, 0x4b, vexOnly, 2)
	kshiftrw     = define("kshiftrw", p66, map0F3A, 0x30, vexOnly|vexW, 2)
)

// Conversions.
var (
	vcvtdq2ps  = define("vcvtdq2ps", plain, map0F, 0x5b, 0, whole)
	vcvttps2dq = define("vcvttps2dq", pF3, map0F, 0x5b, 0, whole)
	vcvtdq2pd  = define("vcvtdq2pd", pF3, map0F, 0xe6, 0, half)
	vcvttpd2dq = define("vcvttpd2dq", p66, map0F, 0xe6, evexW, whole)
	vcvtps2pd  = define("vcvtps2pd", plain, map0F, 0x5a, 0, half)
	vcvtpd2ps  = define("vcvtpd2ps", p66, map0F, 0x5a, evexW, whole)
	vcvtqq2pd  = define("vcvtqq2pd", pF3, map0F, 0xe6, evexW|evexOnly, whole)
	vcvtqq2ps  = define("vcvtqq2ps", plain, map0F, 0x5b, evexW|evexOnly, whole)
	vcvttpd2qq = define("vcvttpd2qq", p66, map0F, 0x7a, evexW|evexOnly, whole)
	vcvttps2qq = define("vcvttps2qq", p66, map0F, 0x7a, evexOnly, half)
	vcvtph2ps  = define("vcvtph2ps", p66, map0F38, 0x13, 0, half)
	vcvtps2ph  = define("vcvtps2ph", p66, map0F3A, 0x1d, 0, half)

	vpmovsxbd = define("vpmovsxbd", p66, map0F38, 0x21, 0, quarter)
	vpmovsxwd = define("vpmovsxwd", p66, map0F38, 0x23, 0, half)
	vpmovsxdq = define("vpmovsxdq", p66, map0F38, 0x25, 0, half)
	vpmovzxbd = define("vpmovzxbd", p66, map0F38, 0x31, 0, quarter)
	vpmovzxwd = define("vpmovzxwd", p66, map0F38, 0x33, 0, half)
	vpmovzxdq = define("vpmovzxdq", p66, map0F38, 0x35, 0, half)
	vpmovwb   = define("vpmovwb", pF3, map0F38, 0x30, evexOnly, half)
	vpmovdb   = define("vpmovdb", pF3, map0F38, 0x31, evexOnly, quarter)
	vpmovdw   = define("vpmovdw", pF3, map0F38, 0x33, evexOnly, half)
)

// Moves and shuffles.
var (
	vmovupsLoad   = define("vmovups", plain, map0F, 0x10, 0, whole)
	vmovupsStore  = define("vmovups", plain, map0F, 0x11, 0, whole)
	vmovntps      = define("vmovntps", plain, map0F, 0x2b, 0, whole)
	vpmaskmovd    = define("vpmaskmovd", p66, map0F38, 0x8c, vexOnly, whole)
	vmovdqu       = pair{define("vmovdqu32", pF3, map0F, 0x6f, evexOnly, whole), define("vmovdqu64", pF3, map0F, 0x6f, evexW|evexOnly, whole)}
	vmovdqu8Load  = define("vmovdqu8", pF2, map0F, 0x6f, evexOnly, whole)
	vmovdqu8Store = define("vmovdqu8", pF2, map0F, 0x7f, evexOnly, whole)
	vmovIn        = pair{define("vmovd", p66, map0F, 0x6e, 0, 4), define("vmovq", p66, map0F, 0x6e, bothW, 8)}
	vmovOut       = pair{define("vmovd", p66, map0F, 0x7e, 0, 4), define("vmovq", p66, map0F, 0x7e, bothW, 8)}

	// These are indexed by the bytes that they move.
	vpbroadcast = [...]*opcode{
		1: define("vpbroadcastb", p66, map0F38, 0x78, 0, 1),
		2: define("vpbroadcastw", p66, map0F38, 0x79, 0, 2),
		4: define("vbroadcastss", p66, map0F38, 0x18, 0, 4),
		8: define("vpbroadcastq", p66, map0F38, 0x59, evexW, 8),
	}
	vinsert = [...]*opcode{
		1:  define("vpinsrb", p66, map0F3A, 0x20, 0, 1),
		2:  define("vpinsrw", p66, map0F, 0xc4, 0, 2),
		4:  define("vpinsrd", p66, map0F3A, 0x22, 0, 4),
		8:  define("vpinsrq", p66, map0F3A, 0x22, bothW, 8),
		16: define("vinserti128", p66, map0F3A, 0x38, 0, 16),
		32: define("vinserti64x4", p66, map0F3A, 0x3a, evexW|evexOnly, 32),
	}
	vextract = [...]*opcode{
		1:  define("vpextrb", p66, map0F3A, 0x14, 0, 1),
		2:  define("vpextrw", p66, map0F3A, 0x15, 0, 2),
		4:  define("vpextrd", p66, map0F3A, 0x16, 0, 4),
		8:  define("vpextrq", p66, map0F3A, 0x16, bothW, 8),
		16: define("vextracti128", p66, map0F3A, 0x39, 0, 16),
		32: define("vextracti64x4", p66, map0F3A, 0x3b, evexW|evexOnly, 32),
	}

	vpbroadcastGeneral = pair{
		define("vpbroadcastd", p66, map0F38, 0x7c, evexOnly, 4),
		define("vpbroadcastq", p66, map0F38, 0x7c, evexW|evexOnly, 8),
	}

	vpshufb    = define("vpshufb", p66, map0F38, 0x00, 0, whole)
	vpshufd    = define("vpshufd", p66, map0F, 0x70, 0, whole)
	vshufps    = define("vshufps", plain, map0F, 0xc6, 0, whole)
	vpermd     = define("vpermd", p66, map0F38, 0x36, 0, whole)
	vpermq     = define("vpermq", p66, map0F3A, 0x00, bothW, whole)
	vperm2i128 = define("vperm2i128", p66, map0F3A, 0x46, vexOnly, whole)
	vpblendd   = define("vpblendd", p66, map0F3A, 0x02, vexOnly, whole)
	vpermi2d   = define("vpermi2d", p66, map0F38, 0x76, evexOnly, whole)
	vshufi32x4 = define("vshufi32x4", p66, map0F3A, 0x43, evexOnly, whole)
)
