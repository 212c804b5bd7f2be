package lang

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/site"
)

// placer tells a trace which line of the script makes its ops, for profiles to show.
type placer struct {
	rt *weft.Runtime
	at site.Site
	// starts has the position at which each line begins. If it is nil, an op's "line" is its
	// position in the text plus one, which lets a sketch point at the op itself.
	starts []pos
}

func newPlacer(rt *weft.Runtime, s source) placer {
	name := cmp.Or(s.name, "script")
	p := placer{rt, site.Site{Function: filepath.Base(name), File: name}, []pos{0}}
	for i := range len(s.text) {
		if s.text[i] == '\n' {
			p.starts = append(p.starts, pos(i+1))
		}
	}
	return p
}

// place credits the ops that follow to the line of at. The zero placer does nothing.
func (p *placer) place(at pos) {
	line := int(at) + 1
	if p.starts != nil {
		line, _ = slices.BinarySearch(p.starts, at+1)
	}
	if p.rt != nil && line != p.at.Line {
		p.at.Line = line
		root.Place(p.rt, p.at)
	}
}
