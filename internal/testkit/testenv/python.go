package testenv

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Python is a script that answers each line of JSON with another. One process
// serves a whole test binary, and ends with it, when its input closes.
type Python struct {
	Variable string // of the environment, which names the interpreter
	Needs    string // the packages that it must have
	Script   string

	mu       sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

// SkipUnlessNamed skips the test if there is no interpreter.
func (p *Python) SkipUnlessNamed(t testing.TB) {
	t.Helper()
	if os.Getenv(p.Variable) == "" {
		Skip(t, "%s does not name a Python that has %s", p.Variable, p.Needs)
	}
}

// Ask sends a request and decodes the reply. The first call starts the process.
func (p *Python) Ask(t testing.TB, request, reply any) {
	t.Helper()
	p.SkipUnlessNamed(t)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.exchange(request, reply); err != nil {
		t.Fatalf("the Python that %s names did not answer: %v", p.Variable, err)
	}
}

func (p *Python) exchange(request, reply any) error {
	if p.requests == nil {
		cmd := exec.Command(os.Getenv(p.Variable), "-P", "-c", p.Script)
		cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), "OPENBLAS_NUM_THREADS=1")
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			return err
		}
		p.requests, p.replies = json.NewEncoder(in), json.NewDecoder(out)
	}
	if err := p.requests.Encode(request); err != nil {
		return err
	}
	return p.replies.Decode(reply)
}
