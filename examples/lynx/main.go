// Lynx fits the Lotka-Volterra equations to twenty years of hare and lynx pelts, by taking
// gradients through the solver's loop.
package main

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/tree"
)

// The thousands of pelts that the Hudson's Bay Company bought in each year from 1900 to 1920.
var (
	hares  = []float64{30, 47.2, 70.2, 77.4, 36.3, 20.6, 18.1, 21.4, 22, 25.4, 27.1, 40.3, 57, 76.6, 52.3, 19.5, 11.2, 7.6, 14.6, 16.2, 24.7}
	lynxes = []float64{4, 6.1, 9.8, 35.2, 59.4, 41.7, 19, 13, 8.3, 9.1, 7.4, 8, 12.3, 19.5, 45.7, 51.1, 29.7, 15.8, 9.7, 10.1, 8.6}
)

const (
	stepsPerYear = 12   // of the solver
	updates      = 2000 // of the parameters
)

// model is the parameters of these equations:
//
//	d hares/dt  = hares  × (Birth − Predation × lynxes)
//	d lynxes/dt = lynxes × (Growth × hares − Death)
type model struct {
	Birth, Predation, Death, Growth *weft.Array
	Start                           *weft.Array // hares and lynxes in the first year
}

func main() {
	rt, err := weft.Open(weft.WithDefaultDevice("cpu"))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	m, loss := fit(rt)
	if err := tree.Err(m); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("birth %.3f, predation %.4f, death %.3f, growth %.4f, start %.1f, error %.3f\n", m.Birth, m.Predation, m.Death, m.Growth, m.Start, loss.Sqrt())
}

// slope is the right side of the equations.
func (m model) slope(state *weft.Array) *weft.Array {
	hares, lynxes := state.Slice(weft.At(0)), state.Slice(weft.At(1))
	return state.Mul(weft.Stack(0, m.Birth.Sub(m.Predation.Mul(lynxes)), m.Growth.Mul(hares).Sub(m.Death)))
}

// rungeKutta advances the state by one step of the classic fourth-order method.
func (m model) rungeKutta(state *weft.Array) *weft.Array {
	const h = 1.0 / stepsPerYear
	k1 := m.slope(state)
	k2 := m.slope(state.Add(k1.Mul(h / 2)))
	k3 := m.slope(state.Add(k2.Mul(h / 2)))
	k4 := m.slope(state.Add(k3.Mul(h)))
	return state.Add(k1.Add(k2.Add(k3).Mul(2)).Add(k4).Mul(h / 6))
}

// simulate returns a row with the hares and the lynxes for each year.
func (m model) simulate(years int) *weft.Array {
	_, states := weft.Scan(func(state, _ []*weft.Array) (next, y []*weft.Array) {
		return []*weft.Array{m.rungeKutta(state[0])}, state
	}, []*weft.Array{m.Start}, nil, weft.ScanConfig{Length: years * stepsPerYear})
	return states[0].Slice(weft.All().Step(stepsPerYear))
}

// each applies f to every parameter.
func (m model) each(f func(*weft.Array) *weft.Array) model {
	return tree.Map(func(x ...*weft.Array) *weft.Array { return f(x[0]) }, m)
}

// search is the state of gradient descent with momentum. It works on the
// logarithms of the parameters, which keeps those positive and of one scale.
type search struct {
	Logs, Velocity model
	Loss           *weft.Array
}

// fit returns the model whose logarithms are nearest to those of the data, and their mean squared difference.
func fit(rt *weft.Runtime) (model, *weft.Array) {
	observed := weft.Stack(1, weft.FromSlice(rt, hares), weft.FromSlice(rt, lynxes))
	lossAndGrad := tree.ValueAndGrad(func(logs model) *weft.Array {
		return logs.each((*weft.Array).Exp).simulate(len(hares)).Div(observed).Log().Square().Mean()
	})
	update := tree.JIT(rt, func(s search) search {
		const rate, momentum = 0.005, 0.95
		loss, grad := lossAndGrad(s.Logs)
		velocity := tree.Map(func(x ...*weft.Array) *weft.Array { return x[0].Mul(momentum).Sub(x[1].Mul(rate)) }, s.Velocity, grad)
		return search{tree.Map(func(x ...*weft.Array) *weft.Array { return x[0].Add(x[1]) }, s.Logs, velocity), velocity, loss}
	})

	// The data's cycle of ten years suggests rates of about 2π/10, and its means give the rest.
	number := func(v float64) *weft.Array { return rt.Scalar(weft.Float64, v) }
	guess := model{number(0.6), number(0.03), number(0.6), number(0.02), observed.Slice(weft.At(0))}
	s := search{guess.each((*weft.Array).Log), guess.each(func(x *weft.Array) *weft.Array { return x.Mul(0) }), number(0)}
	for range updates {
		s = update(tree.Donate(s))
	}
	return s.Logs.each((*weft.Array).Exp), s.Loss
}
