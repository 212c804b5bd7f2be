package lang

import (
	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

// reflections has the functions of numpy.linalg that rest on Householder reflections alone.
var reflections = table{"linalg.qr": {"x|a, mode?", qr, false}}

func qr(_ *weft.Runtime, a []argument) value {
	mode := []linalg.QRMode{linalg.QRReduced, linalg.QRComplete, linalg.QROnlyR}[a[1].choice("reduced", "complete", "r")]
	q, r := linalg.QR(a[0].array(), linalg.QRConfig{Mode: mode})
	if q == nil {
		return r
	}
	return a[0].namedTuple([]string{"Q", "R"}, q, r)
}
