package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/onnx"
)

// modelJob is an ONNX model. It knows the ports before it loads the weights, so that a mistake costs no long load.
type modelJob struct {
	path    string
	inputs  []onnx.Port
	outputs []onnx.Port // that are wanted
}

func isModel(path string) bool { return strings.EqualFold(filepath.Ext(path), ".onnx") }

// readModel takes the outputs that are named, or else all.
func readModel(ctx context.Context, path string, wanted []string) (*modelJob, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: a model must be a file, and not a folder or a pipe", path)
	}
	summary, err := onnx.Inspect(ctx, path)
	if err != nil {
		return nil, err
	} else if len(summary.Lacks) > 0 {
		return nil, fmt.Errorf("%s needs what weft lacks:\n  %s", path, strings.Join(describeLacks(summary.Lacks), "\n  "))
	}
	m, names := &modelJob{path: path, inputs: summary.Inputs}, portNames(summary.Outputs)
	if wanted == nil {
		wanted = names
	}
	for _, name := range wanted {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, misusef("--result: the model has no output %q; its outputs are %q", name, names)
		} else if !slices.Contains(m.Results(), name) { // a graph may list one twice
			m.outputs = append(m.outputs, summary.Outputs[i])
		}
	}
	return m, nil
}

func portNames(ports []onnx.Port) (names []string) {
	for _, p := range ports {
		names = append(names, p.Name)
	}
	return names
}

func (m *modelJob) noun() string           { return "model" }
func (m *modelJob) Inputs() []string       { return portNames(m.inputs) }
func (m *modelJob) Results() []string      { return portNames(m.outputs) }
func (m *modelJob) Reads(name string) bool { return slices.Contains(m.Inputs(), name) }

// Check names all the inputs that are missing at once.
func (m *modelJob) Check(given ...string) error {
	var missing []string
	for _, p := range m.inputs {
		if !slices.Contains(given, p.Name) {
			missing = append(missing, fmt.Sprintf("%q, %s", p.Name, p.Type()))
		}
	}
	if missing != nil {
		return misusef("the model needs %s:\n  %s", counted(len(missing), "more input"), strings.Join(missing, "\n  "))
	}
	return nil
}

// cutInput takes the longest of the model's names that the argument starts with, since a name may have a = of its own.
func (m *modelJob) cutInput(arg string) (name, value string, err error) {
	for _, p := range m.inputs {
		if rest, ok := strings.CutPrefix(arg, p.Name+"="); ok && len(p.Name) > len(name) {
			name, value = p.Name, rest
		}
	}
	format, formatErr := arrayio.FormatOf(arg)
	switch unknown, _, isNamed := strings.Cut(arg, "="); {
	case name != "" && value == "":
		err = misusef("input %s needs a file or a number after the =", printable(name))
	case name != "":
	case isNamed && !exists(arg):
		err = misusef("the model has no input %q; its inputs are %q", unknown, m.Inputs())
	case formatErr == nil && !format.IsArchive() && len(m.inputs) > 0:
		err = misusef("say which input %s is, as in %s=%[1]s", arg, printable(m.inputs[0].Name))
	}
	return name, value, err
}

// open loads the weights.
func (m *modelJob) open(c *runCommand, rt *weft.Runtime) (*onnx.Model, error) {
	bar := newProgress(c.ErrOrStderr(), m.path).inBytes()
	defer bar.clear()
	return onnx.Load(c.Context(), rt, m.path, onnx.WithProgress(bar.update))
}

func (m *modelJob) call(c *runCommand, rt *weft.Runtime, values lang.Inputs) ([]lang.Result, error) {
	model, err := m.open(c, rt)
	if err != nil {
		return nil, err
	} else if c.group.group != nil {
		return m.callOnGroup(c, rt, model, values)
	}
	in, err := m.readWhole(c.Context(), rt, values, nil)
	if err == nil {
		err = c.printPlan(func() (string, error) { return model.Explain(c.Context(), in) })
	}
	if err != nil {
		return nil, err
	}
	out, err := model.Call(c.Context(), in)
	if err != nil {
		return nil, err
	}
	var results []lang.Result
	for _, name := range m.Results() {
		results = append(results, lang.Result{Name: name, Array: out[name]})
	}
	return results, nil
}

// readWhole puts the inputs on rt's device, but for those that are to be cut.
func (m *modelJob) readWhole(ctx context.Context, rt *weft.Runtime, values lang.Inputs, cut map[string]int) (in map[string]*weft.Array, err error) {
	in = make(map[string]*weft.Array)
	for _, name := range m.Inputs() {
		if _, isCut := cut[name]; isCut {
			continue
		}
		source := values[name].(*modelInput)
		if in[name], err = source.Chunk(ctx, rt, weft.NoAxis, 0, 0); err != nil {
			return nil, err
		}
	}
	if len(cut) == 0 { // only now, since several inputs may come from one file
		for name := range in {
			values[name].(*modelInput).free()
		}
	}
	return in, nil
}

// named pairs the outputs that are wanted with their names.
func (m *modelJob) named(arrays []*weft.Array) []lang.Result {
	results := make([]lang.Result, len(arrays))
	for i, x := range arrays {
		results[i] = lang.Result{Name: m.outputs[i].Name, Array: x}
	}
	return results
}
