package kernel

import (
	"encoding/binary"

	"github.com/weft/weft/internal/ir/layout"
)

// Key returns a string that is equal for two kernels exactly when they are the
// same but for their names. Tuning files hold a hash of it, so the encoding, and
// the numbers of the ops, must not change.
func (k *Kernel) Key() string {
	e := make(encoder, 0, 64+8*len(k.Body))
	e.ints(len(k.Dims), k.Outer, len(k.Buffers), k.Params, len(k.Accesses), len(k.Reductions), len(k.Stores))
	e.ints(k.Dims...)
	for _, t := range k.Buffers {
		e = append(e, byte(t))
	}
	for _, a := range k.Accesses {
		e.ints(a.Buffer)
		e = binary.AppendVarint(e, a.Offset)
		for _, stride := range a.Strides {
			e = binary.AppendVarint(e, stride)
		}
	}
	e.body(k.Body)
	for _, r := range k.Reductions {
		e.values(r.Inputs)
		e.flag(r.Scan)
		e = r.Reducer.appendKey(e)
	}
	for _, s := range k.Stores {
		e.ints(s.Access, int(s.Value), int(s.Offset))
		if e.flag(s.Merge != nil); s.Merge != nil {
			e = s.Merge.appendKey(e)
		}
	}
	if r := k.Recurrence; r != nil {
		e = append(e, "recurrence"...)
		e.flag(r.While)
		e.ints(len(r.Carries))
		for _, c := range r.Carries {
			e.ints(int(c.Init), int(c.Next))
		}
	}
	if c := k.Call; c != nil {
		e = layout.AppendKeys(append(e, c.String()...), c.Args)
		for _, result := range c.Results {
			e.flag(result != nil)
		}
	}
	if w := k.Winograd; w.Tile != 0 {
		e = append(e, "winograd"...)
		e.ints(w.Tile, w.Buffer)
	}
	if k.Quick != nil {
		e = append(e, k.Quick.Key()...)
	}
	return string(e)
}

// Key returns a string that is equal for two reducers exactly when they are
// the same but for their names.
func (r *Reducer) Key() string { return string(r.appendKey(nil)) }

func (r *Reducer) appendKey(e encoder) encoder {
	e.ints(len(r.Identity))
	for _, s := range r.Identity {
		e = binary.AppendUvarint(append(e, byte(s.Type)), s.Bits)
	}
	e.flag(r.Exact)
	for _, f := range []*Func{r.Combine, r.Step} {
		if e.flag(f != nil); f != nil {
			e = f.AppendKey(e)
		}
	}
	return e
}

// AppendKey appends bytes that are equal for two functions exactly when they are the same.
func (f *Func) AppendKey(key []byte) []byte {
	e := encoder(key)
	e.body(f.Body)
	e.values(f.Results)
	return e
}

// encoder is a key that is being built.
type encoder []byte

func (e *encoder) flag(set bool) {
	if set {
		e.ints(1)
	} else {
		e.ints(0)
	}
}

func (e *encoder) ints(ns ...int) {
	for _, n := range ns {
		*e = binary.AppendVarint(*e, int64(n))
	}
}

func (e *encoder) values(vs []Value) {
	e.ints(len(vs))
	for _, v := range vs {
		e.ints(int(v))
	}
}

func (e *encoder) body(b Body) {
	e.ints(len(b))
	for i := range b {
		in := &b[i]
		*e = binary.AppendUvarint(append(*e, byte(in.Op), byte(in.Type)), in.Imm)
		e.values(in.Operands())
	}
}
