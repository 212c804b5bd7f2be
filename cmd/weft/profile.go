package main

import (
	"path/filepath"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/run/profile"
)

// saveProfile ends the profile, and reports on standard error, which leaves
// standard output to the results.
func (c *runCommand) saveProfile(p *weft.Profiler) error {
	err := p.Close()
	c.PrintErr(p.Summary())
	if err != nil {
		return err
	}
	c.PrintErrf("\nSaved %s, for Perfetto, and %s, for go tool pprof.\n",
		filepath.Join(c.profile, profile.TraceFile), filepath.Join(c.profile, profile.PprofFile))
	return nil
}
