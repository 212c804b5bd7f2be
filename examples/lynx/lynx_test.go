package main

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestTheFitAgreesWithSciPy(t *testing.T) {
	m, loss := fit(testrt.Open(t))
	found := weft.Concat(0, weft.Stack(0, m.Birth, m.Predation, m.Death, m.Growth, loss.Sqrt()), m.Start)
	// These are from least_squares around solve_ivp, with DOP853 and tolerances of 1e-11.
	want := []float64{0.540158, 0.0271653, 0.796387, 0.0236947, 0.219234, 34.6024, 5.84451}
	wefttest.ExpectClose(t, []*weft.Array{found.AsType(weft.Float32)}, want, 1e-5)
}
