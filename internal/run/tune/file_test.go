package tune

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// fixture was saved in version 1 of the format, and must never be changed.
const fixture = "testdata/version1.json"

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVersion1(t *testing.T) {
	c := &Context{Key: "fixture"}
	succeeds(t, c.Load(fixture))
	r, ok := c.Find(Problem{
		Kernel: "sum", Body: "8b1c5e0f6a7d43219e0c4b7a", Arguments: "float32(1009, 1013); float32(1009,); axes [1]",
		Implementation: "contiguous", Device: "cpu:0", Hardware: "cpu<avx512> Some Processor", Generator: "1 for 2 cores",
	})
	if !ok || c.Len() != 2 || r.Params["prefetch"] != 1024 || r.DefaultSeconds != 40e-6 || r.TunedSeconds != 32e-6 || r.Trials != 27 {
		t.Errorf("got %+v", c.Records())
	}

	path := filepath.Join(t.TempDir(), "again.json")
	succeeds(t, c.Save(path))
	want, _ := os.ReadFile(fixture)
	if got, _ := os.ReadFile(path); !bytes.Equal(got, bytes.ReplaceAll(want, []byte("\r"), nil)) {
		t.Errorf("it is saved as\n%s", got)
	}
}

func TestBadFilesAreRefusedAndKept(t *testing.T) {
	data, err := os.ReadFile(fixture)
	succeeds(t, err)
	good := string(data)
	change := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	holding := func(records string) string {
		return `{"format":"weft-tuning","version":1,"key":"fixture","records":` + records + "}"
	}
	const least = `{"body":"b","device":"d","implementation":"i","params":{}}`
	var manyParams string
	for i := range maxParams {
		manyParams += fmt.Sprintf(`"p%d": 0,`, i)
	}
	for _, c := range []struct{ text, why string }{
		{"", "damaged"},
		{good[:len(good)/2], "damaged"},
		{good + good, "damaged"},
		{change(`"version": 1`, `"version": NaN`), "line 3: invalid character 'N'"},
		{"\xff\xfe{\x00", "UTF-16"},
		{`{"name": "something else"}`, "no tuning file"},
		{change(`"version": 1`, `"version": 0`), "no tuning file"},
		{`{"format": "weft-tuning", "version": 2, "records": {"another": "form"}}`, "version 2"},
		{change(`"fixture"`, `"other"`), `the key "other"`},
		{change(`"records"`, `"recods"`), "no list of records"},
		{holding("{}"), "not a list"},
		{holding("[" + least + ",null]"), "record 2: it lacks"},
		{change(`"grain": 0`, `"grain": 0.5`), "record 1"},
		{change(`"trials": 27`, `"trials": -1`), "negative"},
		{change(`"grain"`, manyParams+`"grain"`), "limit of 64 params"},
		{change("sum", strings.Repeat("s", maxRecordSize)), "limit of 1"},
		{holding("[" + strings.Repeat(least+",", MaxRecords) + least + "]"), "limit of 65536"},
	} {
		path, context := filepath.Join(t.TempDir(), "bad.json"), &Context{Key: "fixture"}
		succeeds(t, os.WriteFile(path, []byte(c.text), 0o600))
		for _, err := range []error{context.Load(path), context.Save(path)} {
			if !errors.Is(err, fault.Argument) && !errors.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), c.why) || !strings.Contains(err.Error(), path) {
				t.Errorf("%.60q gives %v, want %q", c.text, err, c.why)
			}
		}
		if after, _ := os.ReadFile(path); string(after) != c.text || context.Len() > 0 {
			t.Errorf("%.60q was overwritten, or gave records", c.text)
		}
	}
}

func TestProcessesShareAFile(t *testing.T) {
	const variable, writers, saves = "WEFT_TEST_WRITER", 4, 20
	if name, path, ok := strings.Cut(os.Getenv(variable), " "); ok {
		for i := range saves {
			c := new(Context) // so that only merging can keep the earlier ones
			succeeds(t, c.Add(Record{Problem: Problem{Body: strconv.Itoa(i), Implementation: "generic", Device: "cpu:0", Hardware: name}, Params: driver.Params{}}))
			succeeds(t, c.Save(path))
		}
		return
	}
	path, done := filepath.Join(t.TempDir(), "shared.json"), make(chan struct{})
	var running sync.WaitGroup
	for i := range writers {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%d %s", variable, i, path), "GORACE=atexit_sleep_ms=0")
		running.Go(func() {
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	go func() {
		running.Wait()
		close(done)
	}()
	defer running.Wait()

	seen := 0
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		file, err := Read(path)
		if seen == 0 && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if succeeds(t, err); len(file.Records) < seen {
			t.Fatalf("the file went from %d records to %d", seen, len(file.Records))
		}
		seen = len(file.Records)
	}
	if seen != writers*saves {
		t.Errorf("%d records were kept, of %d", seen, writers*saves)
	}
}

func TestStorableTextSurvivesAFile(t *testing.T) {
	c, path := new(Context), filepath.Join(t.TempDir(), "names.json")
	long := strings.Repeat("€", maxRecordSize)
	for _, name := range []string{"a\xffb", "\x1b[2J\"<", long, long + "1"} {
		succeeds(t, c.Add(Record{Problem: Problem{Kernel: storable(name), Body: "b", Implementation: "i", Device: "d"}, Params: driver.Params{}}))
	}
	succeeds(t, c.Save(path))
	if succeeds(t, c.Load(path)); c.Len() != 4 {
		t.Errorf("4 records became %d", c.Len())
	}
}
