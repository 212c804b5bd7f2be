package main

import (
	"github.com/weft/weft"
	"github.com/weft/weft/lang"
)

// job is what weft run runs: a program, or a model.
type job interface {
	// noun is "program" or "model".
	noun() string

	// These four are as for a [lang.Script].
	Inputs() []string
	Reads(name string) bool
	Check(given ...string) error
	Results() []string

	// cutInput splits an argument NAME=VALUE. The name is empty if the argument has another form.
	cutInput(arg string) (name, value string, err error)
	// load returns the values of the inputs.
	load(l *loader, rt *weft.Runtime, given inputs) (lang.Inputs, error)
	// call runs the job on whole inputs, on one device or on the group. With --explain it first prints the plan.
	call(c *runCommand, rt *weft.Runtime, values lang.Inputs) ([]lang.Result, error)
	// stream runs it on chunks, as [lang.Program.Stream] does.
	stream(c *runCommand, rt *weft.Runtime, values lang.Inputs, config lang.StreamConfig, sinks []weft.Sink) ([]lang.Result, error)
}
