package lang

import (
	"errors"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// kernelParam is an item of a kernel's parameter list, such as "raw T x".
type kernelParam struct {
	name, typeName token
	dtype          weft.DType // 0 if typeName is a placeholder
	isRaw          bool
}

// placeholders gives a type to each one-letter name.
type placeholders map[string]weft.DType

func (p kernelParam) typeUnder(types placeholders) weft.DType {
	if p.dtype != 0 {
		return p.dtype
	}
	return types[p.typeName.text]
}

// readParams reads the two lists, whose names may not be among the reserved ones.
func (k *kernel) readParams(in, out string, taken ...string) error {
	_, err := k.read("in", in, func(p *parser) {
		k.in = p.params(nil)
		if !slices.ContainsFunc(k.in, func(p kernelParam) bool { return !p.isRaw }) {
			k.in[0].name.refuse("every input is raw, so none gives the shape; add one that is not")
		}
		k.checkNames(k.in, "i", "n")
	})
	if err != nil {
		return err
	}
	_, err = k.read("out", out, func(p *parser) {
		k.out = p.params(k.in)
		k.checkNames(k.out, append(taken, "i", "n")...)
		for _, o := range k.out {
			if o.isRaw {
				o.name.fail(weft.ErrUnsupported, "an output cannot be raw, as each element sets only its own result; read a raw input at the inverse index")
			}
			if o.dtype == 0 && !k.hasPlaceholder(o.typeName.text) {
				o.typeName.fail(weft.ErrDType, "no input has the type %s, so nothing determines it; name a dtype such as float32", o.typeName.text)
			}
		}
	})
	return err
}

func (k *kernel) checkNames(params []kernelParam, taken ...string) {
	for _, p := range params {
		name := p.name.text
		if _, ok := reserved[name]; ok || slices.Contains(taken, name) || k.hasPlaceholder(name) || name == "np" || name == "numpy" || cudaHints[name] != "" {
			p.name.refuse("%v means something else in a kernel; choose another name", p.name)
		}
	}
}

func (k *kernel) hasPlaceholder(name string) bool {
	return slices.ContainsFunc(k.in, func(p kernelParam) bool { return p.dtype == 0 && p.typeName.text == name })
}

// params reads a whole list, whose names differ from those of the earlier parameters.
func (p *parser) params(earlier []kernelParam) (all []kernelParam) {
	skipLineEnds := func() {
		for p.accept("\n") {
		}
	}
	for skipLineEnds(); all == nil || p.next.kind != endToken; skipLineEnds() {
		param := p.param()
		param.name.limit(len(all)+1, maxParameters, "parameters in a list")
		if slices.ContainsFunc(slices.Concat(earlier, all), func(o kernelParam) bool { return o.name.text == param.name.text }) {
			param.name.refuse("there is already a parameter %v", param.name)
		}
		all = append(all, param)
		if skipLineEnds(); !p.accept(",") && p.next.kind != endToken {
			p.next.refuse("unexpected %v; expected a comma", p.next)
		}
	}
	return all
}

func (p *parser) param() (param kernelParam) {
	word := func() token {
		if p.next.kind != nameToken || p.sees("const", "unsigned") {
			p.next.refuse(`unexpected %v; a parameter is a type and a name, as in "float32 x", "T x" or "raw T x"`, p.next)
		}
		return p.advance()
	}
	param.isRaw = p.accept("raw")
	param.typeName = word()
	param.name = word()
	if t := param.typeName; len(t.text) > 1 || t.text == "_" {
		var err error
		param.dtype, err = weft.ParseDType(t.text[:min(len(t.text), 60)])
		if errors.Is(err, weft.ErrUnsupported) {
			panic(mistake{t.pos, err})
		} else if err != nil {
			t.fail(weft.ErrDType, "%v is no dtype, and a placeholder has one letter%s", t, suggest(t.text, constants))
		}
	} else if t.text == "i" || t.text == "n" || t.text == "a" || t.text == "b" {
		t.refuse("%v means something else in a kernel; choose another letter", t)
	}
	return param
}

// resolve finds the placeholders' types from the inputs, passing over any that is
// nil. As in CuPy, nothing is promoted: an array has exactly its parameter's type.
func (k *kernel) resolve(in []*array) (placeholders, error) {
	if len(in) != len(k.in) {
		return nil, fault.New(fault.Argument, "the kernel takes %d inputs, not %d", len(k.in), len(in))
	}
	types, setBy := make(placeholders), make(map[string]token)
	for j, p := range k.in {
		switch want, letter := p.typeUnder(types), p.typeName.text; {
		case in[j] == nil || in[j].DType() == want:
		case want == 0:
			types[letter], setBy[letter] = in[j].DType(), p.name
		case p.dtype != 0:
			return nil, fault.New(fault.DType, "input %v must be %v, not %v; convert it with AsType", p.name, want, in[j].DType())
		default:
			return nil, fault.New(fault.DType, "%s is %v for input %v, but %v for input %v; convert one with AsType, or give it another letter",
				letter, want, setBy[letter], in[j].DType(), p.name)
		}
	}
	return types, nil
}
