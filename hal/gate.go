package hal

import "sync/atomic"

// gate counts the operations that are using a device's memory, so that closing
// can wait for them and turn later ones away.
type gate struct {
	closed atomic.Bool
	left   chan struct{} // has room for one piece of news
	inside counter
}

func (g *gate) enter() bool {
	count := g.inside.part()
	if count.Add(1); g.closed.Load() {
		g.uncount(count)
		return false
	}
	return true
}

func (g *gate) leave() { g.uncount(g.inside.part()) }

func (g *gate) uncount(count *atomic.Int64) {
	if count.Add(-1); g.closed.Load() {
		select {
		case g.left <- struct{}{}:
		default:
		}
	}
}

func (g *gate) isShut() bool { return g.closed.Load() }

// shut must be called only once. After it, a count rises only briefly, for a caller that
// is being turned away. So the sum is never less than the operations that remain.
func (g *gate) shut() {
	for g.closed.Store(true); g.inside.sum() != 0; {
		<-g.left
	}
}
