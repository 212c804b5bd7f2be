package lang

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

// checkNoSuggestion writes name as a function, a method and an attribute. Any may parse.
func checkNoSuggestion(t *testing.T, name string) {
	t.Helper()
	// These differ from weft's name for the same thing only as a misspelling would.
	same := set("random_integers dtypes")
	for _, text := range []string{name + "(x)", "np." + name + "(x)", "x." + name + "()", "x." + name} {
		_, err := Parse("", text)
		if err != nil && !same[name] && (strings.Contains(err.Error(), "did you mean") || strings.Contains(err.Error(), "takes any type")) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestNumPysNamesAreNoMisspellings(t *testing.T) {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	const list = `
import math, numpy as np
for prefix, module in [("", np), ("", np.ndarray), ("", np.emath), ("", math), ("linalg.", np.linalg), ("fft.", np.fft),
                       ("random.", np.random), ("random.", np.random.Generator)]:
    for name in dir(module):
        if name[0].islower():
            print(name, prefix + name)`
	out, err := exec.CommandContext(t.Context(), python, "-c", list).Output()
	names := set(string(out))
	if err != nil || len(names) < 600 {
		t.Fatalf("there are %d names: %v", len(names), err)
	}
	for name := range names {
		checkNoSuggestion(t, name)
	}
}

func TestOtherLibrariesNamesAreNoMisspellings(t *testing.T) {
	for name := range set(`cov det inv svd sinc nanmedian nancumsum hsplit modf linalg.cond random.lognormal random.wald
		elu selu silu prelu relu6 logsigmoid softmin hardtanh unflatten detach expand_as xlog1py cos_ logical_or_
		expm sqrtm erfcx erfcinv gmean mode sem dct butter map sorted cot pmap`) {
		checkNoSuggestion(t, name)
	}
}

// TestMisspellingsGetSuggestions swaps, drops, doubles and changes each letter of each function.
func TestMisspellingsGetSuggestions(t *testing.T) {
	for name := range functions {
		for i := 0; i < len(name) && len(name) > 3; i++ {
			j := min(i+1, len(name)-1)
			for _, typo := range []string{
				name[:i] + name[j:j+1] + name[i:j] + name[j+1:], name[:i] + name[i+1:], name[:i+1] + name[i:], name[:i] + "q" + name[i+1:],
			} {
				if functions[typo] != nil || lookalikes[typo] || strings.LastIndexByte(typo, '.') > len(typo)-4 {
					continue
				}
				if hint := suggestBuiltin(typo, functions); hint == "" {
					t.Errorf("%s for %s gets no suggestion", typo, name)
				}
			}
		}
	}
	for typo, want := range map[string]string{
		"smu": "sum", "summ": "sum", "sun": "sum", "means": "mean", "Mean": "mean", "sqr": "sqrt", "powe": "power", "topk": "top_k",
		"concatinat": "concatenate", "linalg.nrom": "linalg.norm", "linlag.norm": "linalg.norm", "logsoftmax": "log_softmax",
	} {
		if _, err := Parse("", "np."+typo+"(x)"); err == nil || !strings.Contains(err.Error(), `did you mean "`+want+`"`) {
			t.Errorf("%s: %v", typo, err)
		}
	}
}
