package cl

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

// headers returns the text of Khronos's headers, without comments.
func headers(t *testing.T) (text string) {
	for _, name := range []string{"cl.h", "cl_ext.h"} {
		data, err := os.ReadFile("/usr/include/CL/" + name)
		if err != nil {
			testenv.Skip(t, "the OpenCL headers are not installed: %v", err)
		}
		text += string(data)
	}
	return regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(text, "")
}

// inspect visits this package's source.
func inspect(t *testing.T, visit func(ast.Node)) {
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			visit(n)
		}
	}
}

// plain turns both DEVICE_NAME and DeviceName into DEVICENAME.
func plain(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "_", "")) }

func TestConstants(t *testing.T) {
	defined := make(map[string]int64)
	for _, m := range regexp.MustCompile(`#define\s+CL_(\w+)\s+\(?(-?\w+)(?: << (\d+))?`).FindAllStringSubmatch(headers(t), -1) {
		if value, err := strconv.ParseInt(m[2], 0, 64); err == nil {
			shift, _ := strconv.Atoi(m[3])
			defined[plain(m[1])] = value << shift
		}
	}
	checked := 0
	check := func(name string, value int64) {
		if want, ok := defined[plain(name)]; !ok || value != want {
			t.Errorf("%s is %d; the headers have %d, %v", name, value, want, ok)
		}
		checked++
	}
	inspect(t, func(n ast.Node) {
		if spec, ok := n.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			text := types.ExprString(spec.Values[0])
			if value, err := strconv.ParseInt(text, 0, 64); err == nil && (spec.Type != nil || strings.HasPrefix(text, "0x")) {
				check(spec.Names[0].Name, value)
			}
		}
	})
	if checked < 50 {
		t.Errorf("only %d constants were found", checked)
	}
	for code, name := range statusNames {
		if name != "" {
			check(name, int64(-code))
		}
	}
}

// TestCalls checks that each call has its function's number of arguments, and
// passes a pointer only where that takes one.
func TestCalls(t *testing.T) {
	text := regexp.MustCompile(`\(CL_CALLBACK\s*\*\s*\w+\)\s*\([^)]*\)`).ReplaceAllString(headers(t), "*callback")
	called := make(map[string]bool)
	inspect(t, func(n ast.Node) {
		call, ok := n.(*ast.CallExpr)
		if !ok || !strings.HasPrefix(types.ExprString(call.Fun), "api.") {
			return
		}
		name := "cl" + strings.Split(types.ExprString(call.Fun), ".")[1]
		declaration := regexp.MustCompile(`\b` + name + `\(([^)]*)\)`).FindStringSubmatch(text)
		if called[name] = true; declaration == nil {
			t.Fatalf("the headers lack %s", name)
		}
		params := strings.Split(declaration[1], ",")
		if len(params) != len(call.Args) {
			t.Fatalf("%s is given %d arguments, and takes %d", name, len(call.Args), len(params))
		}
		for i, param := range params {
			arg, pointer := types.ExprString(call.Args[i]), strings.Contains(param, "*")
			if arg != "0" && strings.Contains(arg, "unsafe.Pointer") != pointer || i >= 8 && !pointer {
				t.Errorf("%s is given %s for %s", name, arg, strings.Join(strings.Fields(param), " "))
			}
		}
	})
	if n := reflect.TypeOf(api).NumField(); len(called) != n {
		t.Errorf("%d of %d functions are called", len(called), n)
	}
}
