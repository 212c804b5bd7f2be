package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weft/weft"

func isWithin(pkg, tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") }

// find returns a package's row and its entry there, or -1.
func find(pkg string) (row int, entry string) {
	for row, entries := range layers {
		for entry := range strings.FieldsSeq(entries) {
			if tree, all := strings.CutSuffix(entry, "/..."); pkg == tree || all && isWithin(pkg, tree) {
				return row, entry
			}
		}
	}
	return -1, ""
}

// imports returns those of each Go file but the tests, whatever its build constraints.
func imports(t *testing.T) map[string][]string {
	byFile, root := make(map[string][]string), os.DirFS("../../..")
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case d.IsDir():
			if _, err := fs.Stat(root, name+"/go.mod"); err == nil || d.Name() == "testdata" || strings.ContainsAny(d.Name()[:1], "._") {
				return fs.SkipDir
			}
		case strings.HasSuffix(name, "_test.go"):
			byFile[name] = nil
		case strings.HasSuffix(name, ".go"):
			file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			byFile[name] = nil
			for _, spec := range file.Imports {
				byFile[name] = append(byFile[name], strings.Trim(spec.Path.Value, `"`))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return byFile
}

func TestImportsPointDown(t *testing.T) {
	seen := make(map[string]bool)
	for name, imported := range imports(t) {
		row, entry := find(path.Dir(name))
		if seen[entry] = true; row < 0 {
			t.Errorf("the package of %s is not in the table", name)
			continue
		}
		for _, pkg := range imported {
			if pkg == "C" {
				t.Errorf("%s uses cgo", name)
			} else if other, _ := find(path.Clean("." + strings.TrimPrefix(pkg, module))); isWithin(pkg, module) && other <= row {
				t.Errorf("%s imports %s, which is not below it", name, pkg)
			}
		}
	}
	for entry := range strings.FieldsSeq(strings.Join(layers, " ")) {
		if !seen[entry] {
			t.Errorf("%s does not exist, or is in the table twice", entry)
		}
		seen[entry] = false
	}
}

// This holds on Linux, where a program can be static. Elsewhere gopsutil and
// x/sys/windows bring in net, and on macOS purego too.
func TestRootStandsAlone(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", module)
	list.Env = append(list.Environ(), "GOOS=linux", "CGO_ENABLED=1") // so that any cgo would show
	out, err := list.Output()
	needed := strings.Fields(string(out))
	if err != nil || !slices.Contains(needed, module+"/hal") {
		t.Fatalf("go list gave %q: %v", out, err)
	}
	for _, pkg := range needed {
		if slices.ContainsFunc(keptFromRoot, func(tree string) bool { return isWithin(pkg, tree) }) && !slices.Contains(exceptions, pkg) {
			t.Errorf("the root package depends on %s", pkg)
		}
	}
}
