package atomicfile

import (
	"os"
	"sync"
)

// pending holds the temporary files that exist under a name, so that Abandon can remove
// them.
var pending struct {
	sync.Mutex
	files map[string]*os.File
}

// track calls create, which must make a file with the given name, and adds that file to
// pending.
func track(name string, create func() (*os.File, error)) (*os.File, error) {
	pending.Lock()
	defer pending.Unlock()
	f, err := create()
	if err != nil {
		return nil, err
	}
	if pending.files == nil {
		pending.files = make(map[string]*os.File)
	}
	pending.files[name] = f
	return f, nil
}

func forget(name string) {
	pending.Lock()
	defer pending.Unlock()
	delete(pending.files, name)
}

// Abandon removes every temporary file, for a process that is about to exit in the
// midst of its work. Any later attempt to create one blocks.
func Abandon() {
	pending.Lock()
	for name, f := range pending.files {
		_ = f.Close() // Windows removes no open file
		_ = os.Remove(name)
	}
}
