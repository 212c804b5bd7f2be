package main

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

// input is an argument NAME=NUMBER, NAME=FILE, NAME=FILE#MEMBER or ARCHIVE.
type input struct {
	name   string       // empty for an archive
	number weft.Operand // nil for a file
	path   string
	member *string // nil if none is chosen
}

func (in input) isArchive() bool { return in.name == "" }

type inputs []input

func parseInputs(j job, args []string) (all inputs, err error) {
	seen := make(map[string]bool)
	for _, arg := range args {
		name, value, err := j.cutInput(arg)
		if err != nil {
			return nil, err
		} else if name == "" {
			if f, err := arrayio.FormatOf(arg); !f.IsArchive() && (err == nil || !exists(arg)) {
				return nil, notAnInput(arg)
			}
			all = append(all, input{path: arg})
			continue
		}
		in := input{name: name}
		if seen[in.name] {
			return nil, misusef("input %s is given twice", in.name)
		}
		seen[in.name] = true
		if in.number, err = parseNumber(value); err != nil {
			return nil, misusef("%s: %w", arg, err)
		} else if in.number == nil {
			in.path, in.member = cutMember(value)
		}
		all = append(all, in)
	}
	return all, nil
}

func notAnInput(arg string) error {
	return misusef("%q is not NAME=FILE or NAME=NUMBER, nor a .npz or safetensors archive", arg)
}

// parseNumber returns nil if text is no number.
func parseNumber(text string) (weft.Operand, error) {
	if truth := strings.EqualFold(text, "true"); truth || strings.EqualFold(text, "false") {
		return truth, nil
	}
	for _, base := range []int{10, 0} { // so 010 is ten, and 0x10 sixteen
		switch n, ok := new(big.Int).SetString(text, base); {
		case !ok:
		case n.IsInt64():
			return n.Int64(), nil
		case n.IsUint64():
			return n.Uint64(), nil
		default:
			return nil, errors.New("the integer does not fit in 64 bits; write it as a float")
		}
	}
	switch v, err := parseInexact(text); {
	case err == nil:
		return v, nil
	case errors.Is(err, strconv.ErrRange):
		return nil, errors.New("the number is too large for a float64")
	}
	return nil, nil
}

// parseInexact reads a float, or a complex number as Python prints it, such as 2j or (1-2j).
func parseInexact(text string) (weft.Operand, error) {
	for _, ending := range []string{"j", "J", "j)", "J)"} {
		if start, ok := strings.CutSuffix(text, ending); ok {
			return strconv.ParseComplex(start+"i"+ending[1:], 128)
		}
	}
	return strconv.ParseFloat(text, 64)
}

func (all inputs) names() (names []string) {
	for _, in := range all {
		names = append(names, in.name)
	}
	return names
}

// check requires each file to exist, and an input for each name that the job
// needs, unless an archive may yet supply it.
func (all inputs) check(j job) error {
	if !slices.ContainsFunc(all, input.isArchive) {
		if err := j.Check(all.names()...); err != nil {
			return err
		}
	}
	for _, in := range all {
		if in.number == nil && !in.isArchive() && !exists(in.path) {
			return fmt.Errorf("input %s: %s is neither a file that exists nor a number%s", in.name, in.path, complexHint(in.path))
		}
	}
	return nil
}

// complexHint returns advice, as a last clause, if text is a complex number in another notation, such as 1 + 2i.
func complexHint(text string) string {
	text = strings.NewReplacer(" ", "", "im", "i", "j", "i").Replace(text)
	if _, err := strconv.ParseComplex(text, 128); err != nil || !strings.Contains(text, "i") {
		return ""
	}
	return "; a complex number ends with j and has no spaces, as in 1+2j"
}
