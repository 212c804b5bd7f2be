package grad

import (
	"math"
	"slices"
)

// network is a directed graph whose edges have capacities. Edges 2i and 2i+1 are each other's reverse.
type network struct {
	from  [][]int // by vertex, the edges that leave it
	edges []edge
}

type edge struct {
	to   int
	room int64 // what is left of its capacity
}

const unlimited = math.MaxInt64

func (w *network) connect(from, to int, capacity int64) {
	w.from[from], w.from[to] = append(w.from[from], len(w.edges)), append(w.from[to], len(w.edges)+1)
	w.edges = append(w.edges, edge{to, capacity}, edge{from, 0})
}

// minCut finds the edges of least total capacity that separate start from end, by Dinic's algorithm for the maximum flow.
// It reports, by vertex, whether that is on the side of start. Of equal cuts it takes the nearest to start.
func (w *network) minCut(start, end int) func(vertex int) bool {
	for {
		level := w.levels(start)
		if level[end] == 0 {
			return func(vertex int) bool { return level[vertex] > 0 }
		}
		for untried := slices.Clone(w.from); w.push(start, end, unlimited, level, untried) > 0; {
			continue
		}
	}
}

// levels returns one more than each vertex's distance from start along edges that have room, or 0 if there is no way.
func (w *network) levels(start int) []int {
	level := make([]int, len(w.from))
	level[start] = 1
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		for _, i := range w.from[queue[0]] {
			if e := w.edges[i]; e.room > 0 && level[e.to] == 0 {
				level[e.to], queue = level[queue[0]]+1, append(queue, e.to)
			}
		}
	}
	return level
}

// push sends up to some flow along one shortest path from a vertex to end, and returns how much.
func (w *network) push(vertex, end int, flow int64, level []int, untried [][]int) int64 {
	if vertex == end {
		return flow
	}
	for ; len(untried[vertex]) > 0; untried[vertex] = untried[vertex][1:] {
		i := untried[vertex][0]
		if e := w.edges[i]; e.room > 0 && level[e.to] == level[vertex]+1 {
			if sent := w.push(e.to, end, min(flow, e.room), level, untried); sent > 0 {
				w.edges[i].room -= sent
				w.edges[i^1].room += sent
				return sent
			}
		}
	}
	return 0
}
