// Package bench holds weft's benchmark cases, times them through the public API,
// and checks their results against plain Go.
//
// A case is a row of cases.json, which the peers' benchmark reads too. The README
// of the repository's bench directory gives the columns and the method.
//
// It may import the root package, nn, random, linalg and fft.
package bench

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// Case is a formula with the inputs to run it on, and a way to time it.
type Case struct {
	Name    string
	Group   string // a name that selects it with others
	Formula string
	Shapes  [][]int      // of each input
	Ranges  [][2]float64 // in which each input is uniform; by default [-3, 3)
	DType   string       // of the inputs; by default float32
	Indexed bool         // the last input holds int64 positions along the first input's first axis
	Matrix  structure    // of the first input
	Mode    mode

	Constants int            // how many of the last inputs the function closes over, so that they may be packed
	Options   map[string]int // for a formula that is one of the families
	Peers     []string       // those that run the case; by default all
}

// mode says what a case times. The zero value is repeated calls of a compiled function.
type mode string

const (
	eager mode = "eager" // repeated calls with no compiling
	first mode = "first" // the first call, which traces, compiles and runs
	start mode = "start" // from the start of a process to its first result
	pmap  mode = "pmap"  // repeated calls on logical CPU devices, over which the inputs are sharded
)

// structure is a property that a matrix is given after its elements are drawn. The zero value is none.
type structure string

const (
	symmetric structure = "symmetric" // the upper triangle mirrors the lower
	definite  structure = "definite"  // symmetric, with a diagonal that is large enough to make it positive definite
)

// Cold reports whether the case needs a process that has compiled nothing. Machine
// code is cached for the life of a process, so a new runtime would not do.
func (c Case) Cold() bool { return c.Mode == first || c.Mode == start }

//go:embed cases.json
var table string

// cases is parsed on first use, so that other commands do not pay for it.
var cases = sync.OnceValue(func() (all []Case) {
	decoder := json.NewDecoder(strings.NewReader(table))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&all); err != nil {
		panic(fmt.Errorf("cases.json: %w", err))
	}
	return all
})

// Select returns the cases that match any of pattern's comma-separated globs or
// groups, in the table's order. A glob that matches nothing is an error.
func Select(pattern string) ([]Case, error) {
	chosen := map[string]bool{}
	for glob := range strings.SplitSeq(pattern, ",") {
		names, err := match(strings.TrimSpace(glob))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			chosen[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(cases()), func(c Case) bool { return !chosen[c.Name] }), nil
}

func match(glob string) ([]string, error) {
	var all, matched []string
	for _, c := range cases() {
		ok, err := path.Match(glob, c.Name)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", glob, err)
		}
		all = append(all, c.Name)
		if ok || glob == c.Group {
			matched = append(matched, c.Name)
		}
	}
	if matched == nil {
		return nil, fmt.Errorf("no case matches %q; the cases are %s", glob, strings.Join(all, ", "))
	}
	return matched, nil
}
