package kernel

// Op is an operation on scalars. The operands of an arithmetic op have one
// type, which is the result's unless the op says otherwise.
type Op uint8

// Ops that bring values into a body.
const (
	Invalid Op = iota

	Const   // the scalar whose bits are Imm
	Param   // launch argument Imm of a kernel, or argument Imm of a Func
	Load    // the element at access Imm, moved on by an Int64 offset if it has one; zero where its Bool mask, if any, is false. See Body.LoadArgs
	Index   // the position that access Imm describes, as an Int32 or Int64
	Reduced // an accumulator after its reduction has ended, or a scan's so far; see Instr.Reduction
	Check   // gives Args[1]; if the Bool Args[0] is false, the launch fails, naming the Int64 Args[2] as a bad index into Imm elements, or if Imm is 0 as a fault.Reason

	// Arithmetic. Integers wrap.
	Add
	Sub
	Mul
	Div      // floats only
	FloorDiv // as Python's //; an integer divided by zero is 0
	Mod      // as Python's %; an integer modulo zero is 0
	Quot     // integer division towards zero; by zero it is 0
	Rem      // as C's % and fmod; an integer modulo zero is 0
	Neg
	Abs
	Min // NaN if either is
	Max // NaN if either is

	// Floats only.
	Sqrt
	Floor
	Ceil
	Trunc
	Round // halves go to even

	// Integers, and for the first four also Bool.
	And
	Or
	Xor
	Not
	Shl // a count outside [0, bits) gives 0
	Shr // arithmetic if signed; a count outside [0, bits) shifts every bit out

	// Comparisons give Bool. Only Ne holds for NaN.
	Eq
	Ne
	Lt
	Le

	Select  // Args[1] if the Bool Args[0], else Args[2]
	Cast    // as dtype.Scalar.To
	Bitcast // between types of one size, Bool excepted

	// Functions of floats. Pow also takes integers: a negative exponent gives
	// the true power, truncated.
	Exp
	Log
	Tanh
	Erf
	Sin
	Cos
	Tan
	Exp2
	Expm1
	Log2
	Log10
	Log1p
	Asin
	Acos
	Atan
	Atan2 // the angle of the point (Args[1], Args[0])
	Sinh
	Cosh
	Asinh
	Acosh
	Atanh
	Cbrt
	Hypot
	Erfc
	Erfinv
	GELU // x times the standard normal distribution function of x
	Pow

	// Ops that no user names. Expansions, drivers and the formulas of package ops introduce them.
	FMA      // Args[0]*Args[1] + Args[2], rounded once
	MulAdd   // the same, rounded once or twice as suits the device
	Lesser   // Args[0] if Args[0] < Args[1], else Args[1]
	Greater  // Args[0] if Args[0] > Args[1], else Args[1]
	Convert  // a Cast that is undefined for a float outside the integer's range
	FromHalf // the Float32 for the float16 in the low half of a Uint32
	ToHalf   // the Uint32 whose low half is a Float32 rounded to float16

	// Rarely is a Select of numbers whose condition seldom holds, so a driver should
	// compute what only Args[1] needs only when it must. See Body.Rare.
	Rarely

	// Carried brings a value into a body: what carry Imm of a [Recurrence] holds.
	Carried

	// Dot products, which only the CPU's planner introduces. Each Uint32 operand holds 2 or 4 elements,
	// the first in its lowest bits. The result is the sum of their products: see [Op.DotTypes].
	DotInt8
	DotUint8
	DotMixed // of unsigned bytes in Args[0] and signed ones in Args[1]
	DotInt16
	DotBFloat16 // it takes subnormal elements and sums as zero
	WidenPair   // the Uint32 whose halves are the two low bytes of an integer, extended by their signs if that is signed

	// Ops on complex numbers, which only graphs have. The real part is a Cast.
	Imag    // the imaginary part
	Complex // Args[0] + i×Args[1]
	opCount
)

// info describes an op.
type info struct {
	name  string
	arity int
	cost  int // rough count of machine instructions
}

var ops = [opCount]info{
	Invalid: {"invalid", 0, 0},
	Const:   {"const", 0, 0},
	Param:   {"param", 0, 0},
	Load:    {"load", 0, 1},
	Index:   {"index", 0, 1},
	Reduced: {"reduced", 0, 0},
	Check:   {"check", 3, 2},

	Add:      {"add", 2, 1},
	Sub:      {"subtract", 2, 1},
	Mul:      {"multiply", 2, 1},
	Div:      {"divide", 2, 8},
	FloorDiv: {"floor_divide", 2, 60},
	Mod:      {"remainder", 2, 60},
	Quot:     {"trunc_divide", 2, 40},
	Rem:      {"fmod", 2, 50},
	Neg:      {"negative", 1, 1},
	Abs:      {"abs", 1, 1},
	Min:      {"minimum", 2, 2},
	Max:      {"maximum", 2, 2},

	Sqrt:  {"sqrt", 1, 10},
	Floor: {"floor", 1, 1},
	Ceil:  {"ceil", 1, 1},
	Trunc: {"trunc", 1, 1},
	Round: {"round", 1, 1},

	And: {"bitwise_and", 2, 1},
	Or:  {"bitwise_or", 2, 1},
	Xor: {"bitwise_xor", 2, 1},
	Not: {"bitwise_invert", 1, 1},
	Shl: {"left_shift", 2, 1},
	Shr: {"right_shift", 2, 1},

	Eq: {"equal", 2, 1},
	Ne: {"not_equal", 2, 1},
	Lt: {"less", 2, 1},
	Le: {"less_equal", 2, 1},

	Select:  {"where", 3, 1},
	Cast:    {"astype", 1, 2},
	Bitcast: {"bitcast", 1, 0},

	Exp:  {"exp", 1, 16},
	Log:  {"log", 1, 24},
	Tanh: {"tanh", 1, 24},
	Erf:  {"erf", 1, 30},
	Pow:  {"pow", 2, 100},

	Exp2:   {"exp2", 1, 18},
	Expm1:  {"expm1", 1, 25},
	Log2:   {"log2", 1, 32},
	Log10:  {"log10", 1, 34},
	Log1p:  {"log1p", 1, 40},
	Asin:   {"asin", 1, 32},
	Acos:   {"acos", 1, 36},
	Atan:   {"atan", 1, 30},
	Atan2:  {"atan2", 2, 41},
	Sinh:   {"sinh", 1, 35},
	Cosh:   {"cosh", 1, 31},
	Asinh:  {"asinh", 1, 64},
	Acosh:  {"acosh", 1, 65},
	Atanh:  {"atanh", 1, 54},
	Cbrt:   {"cbrt", 1, 40},
	Hypot:  {"hypot", 2, 28},
	Erfc:   {"erfc", 1, 52},
	Erfinv: {"erfinv", 1, 54},
	GELU:   {"gelu", 1, 52},
	Sin:    {"sin", 1, 24},
	Cos:    {"cos", 1, 24},
	Tan:    {"tan", 1, 32},

	FMA:      {"fma", 3, 1},
	MulAdd:   {"muladd", 3, 1},
	Lesser:   {"lesser", 2, 1},
	Greater:  {"greater", 2, 1},
	Convert:  {"convert", 1, 1},
	FromHalf: {"from_half", 1, 2},
	ToHalf:   {"to_half", 1, 2},
	Rarely:   {"rarely", 3, 3},

	Carried: {"carry", 0, 0},

	DotInt8:     {"dot_int8", 2, 1},
	DotUint8:    {"dot_uint8", 2, 1},
	DotMixed:    {"dot_uint8_int8", 2, 1},
	DotInt16:    {"dot_int16", 2, 1},
	DotBFloat16: {"dot_bfloat16", 2, 1},
	WidenPair:   {"widen_pair", 1, 1},

	Imag:    {"imag", 1, 0},
	Complex: {"complex", 2, 0},
}

// String returns the op's name, which is NumPy's where it has one.
func (op Op) String() string {
	if op >= opCount {
		op = Invalid
	}
	return ops[op].name
}

// Arity returns the number of operands that op needs.
func (op Op) Arity() int { return ops[op].arity }

// Cost returns roughly how many machine instructions op takes.
func (op Op) Cost() int { return ops[op].cost }

// IsPure reports whether op's result follows from its operands alone.
func (op Op) IsPure() bool { return op == Const || Add <= op && op < opCount && op != Carried }

// Compares reports whether op is a comparison.
func (op Op) Compares() bool { return Eq <= op && op <= Le }
