// Package testenv gives tests what they need from their environment: outside test data,
// child processes, and how long to run.
//
// A test that lacks something is skipped, with the reason. Where nothing should be lacking,
// as in CI, setting WEFT_TEST_NOSKIP turns each such skip into a failure. WEFT_TEST_LONG
// asks for the long form of the tests.
//
// It imports no other package of weft.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Data returns the path of elem within the outside test data, which
// WEFT_TESTDATA names. It calls Skip if that is unset.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("WEFT_TESTDATA")
	if root == "" {
		Skip(t, "WEFT_TESTDATA does not name the outside test data")
	}
	return filepath.Join(root, filepath.Join(elem...))
}

// Skip skips the test for the given reason, or fails it if WEFT_TEST_NOSKIP is set.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("WEFT_TEST_NOSKIP") != "" {
		t.Fatalf(format+" (WEFT_TEST_NOSKIP forbids skipping)", args...)
	}
	t.Skipf(format, args...)
}

// Self returns the command that runs this test binary again. It starts with the
// words of WEFT_TEST_EXEC, which repeats go test's flag -exec for an emulator.
func Self(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	words := slices.Concat(strings.Fields(os.Getenv("WEFT_TEST_EXEC")), []string{self}, args)
	return exec.CommandContext(t.Context(), words[0], words[1:]...)
}

// IsChild reports whether this is a process that RunChild started for the test.
func IsChild(t testing.TB) bool { return os.Getenv("WEFT_TEST_CHILD") == t.Name() }

// RunChild runs the test again in a process of its own, with more in its
// environment. It must pass there, and the result is what it printed.
func RunChild(t testing.TB, env ...string) string {
	t.Helper()
	cmd := Self(t, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = slices.Concat(cmd.Environ(), env, []string{"WEFT_TEST_CHILD=" + t.Name(), "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// IsLong reports whether WEFT_TEST_LONG asks for the long form of the tests.
func IsLong() bool { return os.Getenv("WEFT_TEST_LONG") != "" }

// SkipUnlessLong skips a test that only the long form runs, with the reason. That is
// no failure under WEFT_TEST_NOSKIP, so such a test needs a step of its own in .ci/run.
func SkipUnlessLong(t testing.TB, reason string) {
	t.Helper()
	if !IsLong() {
		t.Skip(reason + "; set WEFT_TEST_LONG to run it")
	}
}

// Scale returns one of two amounts of work: long in the long form, and otherwise plain.
func Scale(plain, long int) int {
	if IsLong() {
		return long
	}
	return plain
}
