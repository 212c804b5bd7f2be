package doctest

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// runnable matches a command that belongs in a console block. The benchmarks take too long for one.
	runnable  = regexp.MustCompile(`(?m)^\s*(\$ |(mpirun .*|go run \./cmd/)?weft (run|inspect|devices|tune|version)\b)`)
	goCommand = regexp.MustCompile(`\bgo (test|build|run) `)
	benchmark = regexp.MustCompile(` -bench '?(\w+)`)
)

func TestNoBlockEscapes(t *testing.T) {
	kinds := []string{"go", "console", "console fails", "console varies", "python", "sh", "text", ""}
	for _, p := range manual(t) {
		for i, line := range p.prose {
			if strings.HasPrefix(line, "    ") && runnable.MatchString(line) {
				t.Errorf("%s:%d: an indented command is not run; put it in a console block", p.path, i+1)
			}
		}
		for _, b := range p.blocks {
			switch kind := strings.TrimSpace(b.language + " " + b.mark); {
			case !slices.Contains(kinds, kind):
				t.Errorf("%v: the block is %q, which is none of %q", b, kind, kinds)
			case (kind == "sh" || kind == "") && runnable.MatchString(b.text):
				t.Errorf("%v: this command is not run; put it in a console block", b)
			}
		}
	}
}

func TestScriptsThatAreNotRun(t *testing.T) {
	need(t, "sh")
	sources := files(t, ".go")
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language != "sh" {
				continue
			}
			t.Logf("%v is checked, but not run:\n%s", b, b.text)
			if output, err := exec.CommandContext(t.Context(), "sh", "-n", "-c", b.text).CombinedOutput(); err != nil {
				t.Errorf("%v: %v\n%s", b, err, output)
			}
			for line := range strings.Lines(b.text) {
				if goCommand.MatchString(line) {
					checkPackages(t, b, line, sources)
				}
			}
		}
	}
}

// checkPackages sees that each package of a go command exists, and has the benchmark that it names.
func checkPackages(t *testing.T, b block, line string, sources []string) {
	t.Helper()
	for _, word := range strings.Fields(line) {
		if word != "." && !strings.HasPrefix(word, "./") {
			continue
		}
		dir := path.Clean(strings.TrimSuffix(word, "..."))
		if !exists(dir) {
			t.Errorf("%v: there is no package %s", b, word)
		}
		if m := benchmark.FindStringSubmatch(line); m != nil {
			declared := regexp.MustCompile(`func Benchmark\w*` + m[1])
			if !slices.ContainsFunc(sources, func(name string) bool { return path.Dir(name) == dir && declared.MatchString(read(t, name)) }) {
				t.Errorf("%v: %s has no benchmark %s", b, word, m[1])
			}
		}
	}
}
