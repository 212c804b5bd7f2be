package profile

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/site"
)

var kindNames = [...]string{
	event.Compile:        "compile",
	event.Kernel:         "kernel",
	event.Transfer:       "transfer",
	event.Host:           "host function",
	event.Allocate:       "allocate",
	event.Free:           "free",
	event.Submit:         "submit",
	event.Collective:     "collective",
	event.Wait:           "wait",
	event.MissedDonation: "missed donation",
}

// title is a kernel's name, or else the kind and the name, as in "transfer copy".
func (l label) title() string {
	switch {
	case l.name == "":
		return kindNames[l.kind]
	case l.kind == event.Kernel:
		return l.name
	}
	return kindNames[l.kind] + " " + l.name
}

// compare orders labels, so that no output depends on the order of a map.
func (l label) compare(m label) int {
	return cmp.Or(cmp.Compare(l.kind, m.kind), cmp.Compare(l.name, m.name), cmp.Compare(l.device, m.device),
		cmp.Compare(l.site.File, m.site.File), cmp.Compare(l.site.Line, m.site.Line))
}

// position returns text such as "model.go:12", or none if the place is unknown.
func position(at site.Site) string {
	if at == (site.Site{}) {
		return ""
	}
	return fmt.Sprintf("%s:%d", filepath.Base(cmp.Or(at.File, at.Function)), at.Line)
}
