package kernel_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

// sketch builds a kernel whose dimensions are named by letters, as in einsum.
type sketch struct {
	kernel.Builder
	k       *kernel.Kernel
	letters string
}

// newSketch starts a kernel whose dimensions have the lengths 2, 3, 4 and so on.
func newSketch(outer, inner string) *sketch {
	s := &sketch{k: &kernel.Kernel{Name: "sketch", Outer: len(outer)}, letters: outer + inner}
	for d := range s.letters {
		s.k.Dims = append(s.k.Dims, d+2)
	}
	return s
}

// array adds a dense buffer with an axis for each letter, and returns its access.
func (s *sketch) array(t dtype.DType, axes string) int {
	a := kernel.Access{Buffer: len(s.k.Buffers), Strides: make([]int64, len(s.letters))}
	stride := int64(1)
	for _, letter := range slices.Backward([]byte(axes)) {
		d := strings.IndexByte(s.letters, letter)
		a.Strides[d], stride = stride, stride*int64(s.k.Dims[d])
	}
	s.k.Buffers = append(s.k.Buffers, t)
	return s.k.AddAccess(a)
}

func (s *sketch) load(t dtype.DType, axes string) kernel.Value {
	return s.Emit(kernel.Instr{Op: kernel.Load, Type: t, Imm: uint64(s.array(t, axes))})
}

func (s *sketch) float(axes string) kernel.Value { return s.load(dtype.Float32, axes) }

func (s *sketch) number(x float64) kernel.Value { return s.Const(dtype.Float(x).To(dtype.Float32)) }

func (s *sketch) fold(op kernel.Op, term kernel.Value) kernel.Value {
	s.k.Reductions = append(s.k.Reductions, kernel.Reduction{Reducer: kernel.Fold(op, s.Type(term)), Inputs: []kernel.Value{term}})
	return s.Reduced(s.Type(term), len(s.k.Reductions)-1, 0)
}

func (s *sketch) dot(x, y kernel.Value) kernel.Value {
	return s.fold(kernel.Add, s.Apply(kernel.Mul, x, y))
}

// store ends the kernel.
func (s *sketch) store(v kernel.Value, axes string) *kernel.Kernel {
	s.k.Stores = append(s.k.Stores, kernel.Store{Access: s.array(s.Type(v), axes), Value: v})
	s.k.Body = s.Body
	return s.k
}

// roles spells the batch, rows, columns and depth.
func (s *sketch) roles(c *kernel.Contraction) string {
	if c == nil {
		return "none"
	}
	var sets []string
	for _, set := range []kernel.DimSet{c.Batch, c.Rows, c.Columns, c.Depth} {
		var letters []byte
		for d := range s.letters {
			if set.Has(d) {
				letters = append(letters, s.letters[d])
			}
		}
		sets = append(sets, string(letters))
	}
	return strings.Join(sets, ",")
}

func TestContractionDimensions(t *testing.T) {
	for _, c := range []struct{ outer, inner, reads, want string }{
		{"ij", "k", "ik kj", ",i,j,k"},
		{"ij", "k", "kj ik", ",i,j,k"},
		{"bij", "k", "bik bkj", "b,i,j,k"},
		{"bij", "k", "bik kj", ",bi,j,k"},
		{"bij", "k", "ik bkj", ",i,bj,k"},
		{"ibj", "kl", "lbik jkbl", "b,i,j,kl"},
		{"ij", "k", "ik k kj", ",i,j,k"},
		{"ij", "k", "i kj", ",i,j,k"},
		{"ij", "k", "ik kj ijk", ",i,j,k"},
		{"bij", "k", "bk ik jk ijk", "i,b,j,k"}, // the longer i and j would leave a read unshared
		{"i", "k", "ik k", "none"},
		{"ij", "k", "ijk jk", "none"},
		{"ij", "k", "ijk ijk", "none"},
	} {
		s := newSketch(c.outer, c.inner)
		reads := strings.Fields(c.reads)
		term := s.float(reads[0])
		for _, axes := range reads[1:] {
			term = s.Apply(kernel.Mul, term, s.float(axes))
		}
		k := s.store(s.fold(kernel.Add, term), c.outer)
		for _, k := range []*kernel.Kernel{k, expand.Kernel(k, expand.Target{})} {
			if got := s.roles(k.Contraction()); got != c.want {
				t.Errorf("%s → %s has the roles %s, want %s", c.reads, c.outer, got, c.want)
			}
		}
	}
}

func TestContractionParts(t *testing.T) {
	s := newSketch("ij", "k")
	w, scale := s.load(dtype.Int8, "kj"), s.number(0.01)
	wide := s.Typed(kernel.Cast, dtype.Float32, w)
	scaled, x := s.Apply(kernel.Mul, wide, scale), s.float("ik")
	sum, bias := s.dot(scaled, x), s.float("j")
	result := s.Apply(kernel.Add, sum, bias)
	c := s.store(result, "ij").Contraction()
	for name, lists := range map[string][2][]kernel.Value{
		"left values":    {c.Operands[0].Values, {x}},
		"left prologue":  {c.Operands[0].Prologue, {x}},
		"right values":   {c.Operands[1].Values, {scaled}},
		"right prologue": {c.Operands[1].Prologue, {w, scale, wide, scaled}},
		"loads":          {{c.Operands[0].Load, c.Operands[1].Load}, {x, 0}},
		"term":           {c.Term, s.k.Reductions[0].Inputs},
		"unshared":       {c.Unshared, nil},
		"epilogue":       {c.Epilogue, {sum, bias, result}},
	} {
		if !slices.Equal(lists[0], lists[1]) {
			t.Errorf("%s: got %v, want %v", name, lists[0], lists[1])
		}
	}
	if !c.SumsProducts || c.Accumulator != dtype.Float32 || c.Operands[0].Varies != 0b101 || c.Operands[1].Varies != 0b110 {
		t.Errorf("got %+v", c)
	}
}

func TestContractionTerms(t *testing.T) {
	type summary struct {
		left, right, unshared int
		sumsProducts          bool
	}
	for name, c := range map[string]struct {
		reduce func(s *sketch, x, y kernel.Value) kernel.Value
		want   summary
	}{
		"product": {(*sketch).dot, summary{1, 1, 0, true}},
		"squared distance": {func(s *sketch, x, y kernel.Value) kernel.Value {
			return s.dot(s.Apply(kernel.Sub, x, y), s.Apply(kernel.Sub, x, y))
		}, summary{1, 1, 0, false}},
		"greatest product": {func(s *sketch, x, y kernel.Value) kernel.Value {
			return s.fold(kernel.Max, s.Apply(kernel.Mul, x, y))
		}, summary{1, 1, 0, false}},
		"two products": {func(s *sketch, x, y kernel.Value) kernel.Value {
			return s.Apply(kernel.Mul, s.dot(x, y), s.dot(x, s.float("kj")))
		}, summary{1, 2, 0, false}},
		"comparison": {func(s *sketch, x, y kernel.Value) kernel.Value {
			return s.fold(kernel.Add, s.Apply(kernel.Select, s.Apply(kernel.Lt, x, s.number(0)), x, y))
		}, summary{1, 1, 0, false}},
		"weight for each point": {func(s *sketch, x, y kernel.Value) kernel.Value {
			return s.dot(s.Apply(kernel.Mul, x, y), s.float("ijk"))
		}, summary{1, 1, 1, false}},
	} {
		s := newSketch("ij", "k")
		k := s.store(c.reduce(s, s.float("ik"), s.float("kj")), "ij")
		for _, k := range []*kernel.Kernel{k, expand.Kernel(k, expand.Target{})} {
			f := k.Contraction()
			if got := (summary{len(f.Operands[0].Values), len(f.Operands[1].Values), len(f.Unshared), f.SumsProducts}); got != c.want {
				t.Errorf("%s: got %+v, want %+v", name, got, c.want)
			}
		}
	}
}

func TestContractionSeesThroughWidening(t *testing.T) {
	for _, c := range []struct {
		from, to dtype.DType
		equal    bool
	}{
		{dtype.Float32, dtype.Float32, true},
		{dtype.Int8, dtype.Int32, true},
		{dtype.Uint8, dtype.Int32, true},
		{dtype.Int8, dtype.Float32, true},
		{dtype.Int32, dtype.Int64, true},
		{dtype.Float16, dtype.Float32, true},
		{dtype.BFloat16, dtype.Float32, true},
		{dtype.Float16, dtype.Float64, true},
		{dtype.Float32, dtype.Float64, true},
		{dtype.Float64, dtype.Float32, false},
		{dtype.Int32, dtype.Float32, false},
		{dtype.Int8, dtype.Uint32, false},
		{dtype.Float16, dtype.Int32, false},
		{dtype.Bool, dtype.Float32, false},
	} {
		s := newSketch("ij", "k")
		k := s.store(s.dot(s.Typed(kernel.Cast, c.to, s.load(c.from, "ik")), s.Typed(kernel.Cast, c.to, s.load(c.from, "kj"))), "ij")
		for stage, k := range []*kernel.Kernel{k, expand.Kernel(k, expand.Target{})} {
			f := k.Contraction()
			for buffer, o := range f.Operands {
				found := o.Load != 0 && k.Accesses[k.Body.At(o.Load).Imm].Buffer == buffer
				if found != c.equal || !f.SumsProducts || f.Accumulator != c.to {
					t.Errorf("%v as %v, at stage %d: got %+v", c.from, c.to, stage, f)
				}
			}
		}
	}
}

// The image's access takes the same step along the output's x as along the window's u.
func TestConvolutionIsAContraction(t *testing.T) {
	s := newSketch("nfyx", "cvu")
	image, filters := s.float("ncyx"), s.float("fcvu")
	strides := s.k.Accesses[0].Strides
	strides[5], strides[6] = strides[2], strides[3]
	c := s.store(s.dot(image, filters), "nfyx").Contraction()
	if got := s.roles(c); got != ",f,nyx,cvu" || !c.SumsProducts || c.Operands[0].Load != filters || c.Operands[1].Load != image {
		t.Errorf("got the roles %s in %+v", got, c)
	}
	if !c.Crosses(1, 3) || !c.Crosses(0, 1) || c.Crosses(2, 3) || c.Crosses(1, 4) || c.Crosses(1, -1) {
		t.Error("Crosses does not follow the roles")
	}
}

func TestWhatIsNoContraction(t *testing.T) {
	for name, build := range map[string]func(s *sketch, term kernel.Value) *kernel.Kernel{
		"no reduction": func(s *sketch, term kernel.Value) *kernel.Kernel { return s.store(term, "ijk") },
		"two passes": func(s *sketch, term kernel.Value) *kernel.Kernel {
			return s.store(s.fold(kernel.Add, s.Apply(kernel.Sub, term, s.fold(kernel.Max, term))), "ij")
		},
		"stored terms": func(s *sketch, term kernel.Value) *kernel.Kernel {
			s.store(term, "ijk")
			return s.store(s.fold(kernel.Add, term), "ij")
		},
		"scan": func(s *sketch, term kernel.Value) *kernel.Kernel {
			k := s.store(s.fold(kernel.Add, term), "ijk")
			k.Reductions[0].Scan = true
			return k
		},
	} {
		s := newSketch("ij", "k")
		if c := build(s, s.Apply(kernel.Mul, s.float("ik"), s.float("kj"))).Contraction(); c != nil {
			t.Errorf("%s: got %+v", name, c)
		}
	}
}
