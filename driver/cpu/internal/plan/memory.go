package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
)

// This file has the strategies for kernels whose arrays do not fit the caches.

// outgrowsCache reports whether the results are so large that stores should bypass the caches.
func (c *costs) outgrowsCache() bool {
	read, written := c.k.Traffic()
	return written >= int64(c.L3/4) && read+written > int64(c.L3) && !c.k.Scatters()
}

func (s *scheduler) streamsStores() bool { return s.options.Stream == 1 && !s.k.Scatters() }

// waitsForMemory reports whether the kernel is a cheap reduction of long rows that
// come from main memory. One sequential read cannot use all of its bandwidth.
func (s *scheduler) waitsForMemory() bool {
	const cheapBody = 8
	if !s.isUnordered() || s.Rows > 1 || s.loopBody() > cheapBody || s.Tile[s.Lane]*s.laneSize < maxStreams*stripBytes {
		return false
	}
	read, _ := s.k.Traffic()
	return read > int64(s.L3/2)
}

func (s *scheduler) segmentRows() { s.Segments = maxStreams }

func (s *scheduler) hasPrefetchDistance() bool { return s.options.Prefetch > 0 }

func (s *scheduler) prefetchAhead() { s.Prefetch.Distance = s.options.Prefetch }

// rereadsRows reports whether the kernel makes several passes over each row, and
// the rows come from beyond the L2 cache.
func (s *scheduler) rereadsRows() bool {
	if len(s.passes) < 2 || s.k.Outer == 0 || s.Lane < s.k.Outer {
		return false
	}
	read, _ := s.k.Traffic()
	_, row := s.k.Points()
	return read > int64(s.L2) && row*s.laneSize <= s.L2/8
}

func (s *scheduler) prefetchNextRow() { s.Prefetch.Pattern = lower.NextRow }

// readsShortRows reports whether a product reads short, consecutive rows straight from main
// memory. A block goes along several of them at once, which no hardware prefetcher follows.
func (s *scheduler) readsShortRows() bool {
	last := len(s.k.Dims) - 1
	return s.hasProductBlock() && s.k.Outer == last && slices.ContainsFunc(s.moves, func(m move) bool {
		consecutive := m.Strides[s.Lane] == 0 && m.Strides[last] == 1 && m.Strides[s.Jam] == int64(s.k.Dims[last])
		return consecutive && !m.store && !m.gathered && !slices.Contains(s.packs, m.operand) &&
			s.k.Dims[last]*m.size <= 4*longRun && (s.fromMemory || s.points(m.varies)*float64(m.size) > float64(s.L3/2))
	})
}

func (s *scheduler) prefetchNextBlock() { s.Prefetch.Pattern = lower.NextBlock }
