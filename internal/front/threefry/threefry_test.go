package threefry

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

func TestKnownAnswers(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "random123", "kat_vectors"))
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(text)) {
		var counter, key, want [2]uint32
		_, err := fmt.Sscanf(line, "threefry2x32 20 %x %x %x %x %x %x", &counter[0], &counter[1], &key[0], &key[1], &want[0], &want[1])
		if err != nil {
			continue
		}
		checked++
		if got := Block(key, counter); got != want {
			t.Errorf("key %x, counter %x: got %x, want %x", key, counter, got, want)
		}
	}
	if checked == 0 {
		t.Error("the file has no vectors for 20 rounds")
	}
}
