package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
)

// programJob is a program in NumPy-style text.
type programJob struct{ *lang.Script }

// readProgram parses the lines, or the file at a path if there are none.
func readProgram(path string, lines []string) (*lang.Script, error) {
	if lines != nil {
		return lang.Parse("-e", strings.Join(lines, "\n"))
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(path, "([+*") {
		return nil, fmt.Errorf("%w; to run text as a program, put -e before it", err)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, lang.MaxText+1))
	if err != nil {
		return nil, err
	}
	return lang.Parse(path, string(text))
}

func (programJob) noun() string { return "program" }

var inputPattern = regexp.MustCompile(`(?s)^([\pL_][\pL\p{Nd}_]*)=(.+)$`)

func (programJob) cutInput(arg string) (name, value string, err error) {
	if match := inputPattern.FindStringSubmatch(arg); match != nil {
		return match[1], match[2], nil
	} else if isModel(arg) {
		return "", "", misusef("%s is a model, which takes the place of a program: weft run MODEL.onnx NAME=FILE", arg)
	}
	return "", "", nil
}

func (p programJob) load(l *loader, rt *weft.Runtime, given inputs) (lang.Inputs, error) {
	return l.load(rt, p, given)
}

func (p programJob) call(c *runCommand, rt *weft.Runtime, values lang.Inputs) ([]lang.Result, error) {
	program := p.Compile(rt)
	if c.group.group != nil {
		program = program.Across(c.group.group, c.group.sharded(c.Command, p.Inputs(), values)...)
	}
	if err := c.printPlan(func() (string, error) { return program.Explain(c.Context(), values) }); err != nil {
		return nil, err
	}
	return program.Call(c.Context(), values)
}

func (p programJob) stream(c *runCommand, rt *weft.Runtime, values lang.Inputs, config lang.StreamConfig, sinks []weft.Sink) ([]lang.Result, error) {
	return p.Compile(rt).Stream(c.Context(), values, config, sinks...)
}
