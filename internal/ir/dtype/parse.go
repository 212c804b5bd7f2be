package dtype

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/internal/sys/fault"
)

// spellings lists each type's other names: NumPy's, C's, and those of machine
// learning libraries. Where they disagree, NumPy's meaning holds.
var spellings = [...]string{
	Bool: "bool_ boolean pred b1 ?",
	Int8: "byte i1 s8", Int16: "short i2 i16 s16", Int32: "intc i4 i32 s32", Int64: "int int_ long longlong intp i64 s64",
	Uint8: "ubyte u1 ui8", Uint16: "ushort u2 u16 ui16", Uint32: "uintc u4 u32 ui32", Uint64: "uint ulong ulonglong uintp u64 ui64",
	Float16: "half f2 f16 fp16", BFloat16: "bf16 bfloat",
	Float32: "single f4 f32 fp32 flex32", Float64: "float double f8 f64 fp64",
	Complex64: "csingle cfloat c8 c64", Complex128: "complex cdouble c16 c128",
}

// unsupportedNames matches the names of types that other libraries have and weft lacks, by
// the kind of type, so that the error can say more than "unknown".
var unsupportedNames = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"half or extended complex": regexp.MustCompile(`^(complex\d+|c32|c(half|longdouble))$`),
		"quantised":                regexp.MustCompile(`^(qu?int\d.*|u?int[124]|(float|fp)[468](_.*)?|f8_?e\d.*|nf4|q\d_.+)$`),
	}
})

// Parse returns the type with the given name, in any letter case, with or without
// a library's prefix or a mark of little-endian order.
func Parse(name string) (DType, error) {
	bare := strings.ToLower(strings.TrimSpace(name))
	for _, prefix := range []string{"np.", "numpy.", "jnp.", "torch.", "tf.", "weft."} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	hasByteOrder := bare != "" && strings.ContainsRune("<=|", rune(bare[0]))
	if hasByteOrder {
		bare = bare[1:]
	}
	for _, t := range All() {
		if bare == t.String() || slices.Contains(strings.Fields(spellings[t]), bare) {
			return t, nil
		}
	}
	// "i8" means 8 bytes to NumPy, and 8 bits to others. Only NumPy writes a byte order before
	// it.
	if eight, ok := map[string][2]DType{"i8": {Int8, Int64}, "u8": {Uint8, Uint64}}[bare]; ok {
		if hasByteOrder {
			return eight[1], nil
		}
		return Invalid, fault.New(fault.DType, "dtype %q is ambiguous: write %v or %v", name, eight[0], eight[1])
	}
	for kind, pattern := range unsupportedNames() {
		if pattern.MatchString(bare) {
			return Invalid, fault.New(fault.DType, "dtype %q is %w: weft has no %s types", name, fault.Unsupported, kind)
		}
	}
	return Invalid, fault.New(fault.DType, "unknown dtype %q", name)
}
