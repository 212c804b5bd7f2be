package cuda

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/testkit/nvtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// onHardware reports whether WEFT_TEST_DEVICE asks for a real GPU in place of the double.
func onHardware() bool { return strings.HasPrefix(os.Getenv("WEFT_TEST_DEVICE"), "cuda:") }

func TestMain(m *testing.M) {
	settings := []string{"WEFT_CACHE_DIR=off"}
	if path, err := nvtest.Library(); err == nil && !onHardware() { // each test reports a failure
		settings = append(settings, nvtest.Env(path)...)
	}
	for _, setting := range settings {
		if name, value, _ := strings.Cut(setting, "="); os.Getenv(name) == "" {
			if err := os.Setenv(name, value); err != nil {
				panic(err)
			}
		}
	}
	m.Run()
}

// openDouble is for tests that steer the double. None may leave an object behind.
func openDouble(t *testing.T) *nvtest.Double {
	if onHardware() {
		t.Skip("this test needs the double")
	}
	double := nvtest.Open(t)
	t.Cleanup(func() {
		if n := double.Live(); n != 0 {
			t.Errorf("%d objects outlive their devices", n)
		}
	})
	return double
}

// openDevice returns a new instance of the device under test, after some adjustments.
func openDevice(t *testing.T, adjustments ...func(*device)) *hal.Device {
	t.Helper()
	index := 0
	if onHardware() {
		index = must(hal.ParseID(os.Getenv("WEFT_TEST_DEVICE"))).Index()
	} else {
		nvtest.Open(t)
	}
	impl := newDevice(must(discover())[index])
	for _, adjust := range adjustments {
		adjust(impl)
	}
	d := must(access.HAL.NewDevice(impl, index+100, 0))
	t.Cleanup(func() { succeeds(t, d.Close()) })
	return d
}

func openRuntime(t *testing.T, adjustments ...func(*device)) *weft.Runtime {
	t.Helper()
	d := openDevice(t, adjustments...)
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
	succeeds(t, rt.Manager().Register(d))
	return rt.On(d)
}

// openBoth returns views on the double's two devices, as a user would find them.
func openBoth(t *testing.T) (double *nvtest.Double, first, second *weft.Runtime) {
	double = openDouble(t)
	first = testrt.Open(t, weft.WithDefaultDevice("cuda:0"))
	return double, first, first.On(must(first.Device("cuda:1")))
}

// inChild reports whether this is the test's own process. If not, it runs one with more in its environment.
func inChild(t *testing.T, env ...string) bool {
	t.Helper()
	if testenv.IsChild(t) {
		return true
	}
	openDouble(t)
	testenv.RunChild(t, env...)
	return false
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

// total adds the numbers below 1000 on rt's device.
func total(rt *weft.Runtime) error {
	got, err := weft.Item[int64](weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Sum() })(numbers(rt)))
	if err == nil && got != 499500 {
		return errors.New("the total is wrong")
	}
	return err
}

func numbers(rt *weft.Runtime) *weft.Array {
	return rt.On(rt.Devices()[0]).Arange(weft.Int64, 1000).To(rt.DefaultDevice())
}
