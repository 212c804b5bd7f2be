package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
)

var castOps = []op{
	{Name: "Cast", Bind: bindCast, Limits: "not to or from strings, or types of under 16 bits other than bytes"},
	{Name: "CastLike", Since: 15, Inputs: exactly(2), Bind: bindCastLike},
	{Name: "BitCast", Since: 26, Bind: bindBitCast},
}

// ignoreRounding accepts the attributes that apply only to floats of 8 bits, which are refused as types.
func ignoreRounding(n *node) { n.Ignore("saturate", "round_mode") }

func bindCast(n *node) convert.Func {
	n.Require("to")
	ignoreRounding(n)
	if n.Int("to", 0) == int(format.String) && n.Input(0).Labels.Form == convert.AsStrings {
		n.PassLabels()
		return func(c *call) { c.ReturnValue(c.Value(0)) }
	}
	t := n.Type("to", 0)
	n.Output(0).Labels.Names = n.Input(0).Labels.Names
	return func(c *call) { c.ReturnValue(cast(c, c.Value(0), t)) }
}

func bindCastLike(n *node) convert.Func {
	ignoreRounding(n)
	return func(c *call) { c.ReturnValue(cast(c, c.Value(0), c.Value(1).Type)) }
}

// cast converts a tensor. What is known on the host stays there if it can.
func cast(c *call, v *value, t weft.DType) *value {
	if v.Type == t {
		return v
	} else if known, ok := v.Known(); ok && convert.IsKnowable(t) {
		return convert.Known(t, v.Rank(), known...)
	} else if s, ok := v.Number(); ok && t != 0 && !v.Type.IsComplex() {
		return convert.Number(s.To(t), v.Rank())
	}
	return c.Padded(c.Raw(v).AsType(t), v.Dims())
}

func bindBitCast(n *node) convert.Func {
	n.Require("to")
	t := n.Type("to", 0)
	return func(c *call) {
		x := c.Value(0)
		if x.Type.Size() != t.Size() {
			c.Failf(weft.ErrDType, "%v and %v have different sizes", x.Type, t)
		} else if x.Type == weft.Bool || t == weft.Bool {
			c.ReturnValue(cast(c, x, t))
			return
		}
		c.ReturnRows(x, c.Raw(x).Bitcast(t))
	}
}
