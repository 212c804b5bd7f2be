package lang

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestProgramsHaveTheFunctionsOfTheArrayAPI(t *testing.T) {
	data, err := os.ReadFile("testdata/standard.txt")
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for _, line := range regexp.MustCompile(`(?m)^([\w. ]+)\((.*)\)`).FindAllStringSubmatch(string(data), -1) {
		params := strings.Split(line[2], ", ")
		for name := range strings.FieldsSeq(line[1]) {
			if count++; functions[name] == nil {
				t.Errorf("there is no %s", name)
			} else if problem := functions[name].differsFrom(params); problem != "" {
				t.Errorf("%s: %s", functions[name].usage(name), problem)
			}
		}
	}
	if count < 170 {
		t.Errorf("only %d functions were read", count)
	}
}

// differsFrom says how fn fails to take some parameters, which are in Python's notation, or returns "".
func (fn *function) differsFrom(params []string) string {
	position, mustBeNamed := 0, false
	for i, name := range params {
		at := slices.IndexFunc(fn.params, func(p parameter) bool { return slices.Contains(p.names, name) })
		switch hasName := i > slices.Index(params, "/"); {
		case name == "*" || name == "/":
			mustBeNamed = name == "*"
			continue
		case hasName && at < 0:
			return "it has no parameter " + name
		case !mustBeNamed && (position >= fn.positional || hasName && at != position):
			return name + " is not in its position"
		}
		position++
	}
	return ""
}

func TestProgramsHaveTheOtherNamesOfTheArrayAPI(t *testing.T) {
	f := newFixture(t)
	for _, pattern := range []string{
		"e, inf, nan, pi, m[newaxis]",
		"zeros(1, {bool|int8|int16|int32|int64|uint8|uint16|uint32|uint64|float32|float64|complex64|complex128})",
		"m.{mT|ndim|shape|size|T}", "zeros(1, m.dtype, device=m.device)", "m.to_device(m.device)",
		"finfo({float32|complex64}).{bits|eps|max|min|smallest_normal|dtype == float32}", "iinfo(v).{bits|max|min|dtype == int32}",
		"unique_all(v).{values|indices|inverse_indices|counts}",
		"linalg.{eig|eigh}(m @ m.T).{eigenvalues|eigenvectors}", "linalg.{qr(m).Q|qr(m).R|svd(m).U|svd(m).S|svd(m).Vh}", "linalg.slogdet(m @ m.T).{sign|logabsdet}",
	} {
		for _, text := range expand(pattern) {
			if _, err := f.run(text); err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}
