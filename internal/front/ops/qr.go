package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// QRAttrs is the attributes of QR.
type QRAttrs struct{ Complete, OnlyR bool }

// QR gives Q and R, as [kernel.QR] has them, or R alone.
var QR = defineSeveral("qr", func(b builder, in []node, attrs QRAttrs) []node {
	a := b.castForFactorising(in...)[0]
	if _, m, _ := matrixShape(a); attrs.Complete {
		check(slices.Concat(a.Shape[:len(a.Shape)-1], layout.Shape{m}).Check())
	}
	out := b.CallRoutine(kernel.QR{Complete: attrs.Complete}, a)
	r := b.providedStatus(out[2], out[1], 2)
	if attrs.OnlyR {
		return []node{r}
	}
	return []node{b.providedStatus(out[2], out[0], 2), r}
}).takingComplex()
