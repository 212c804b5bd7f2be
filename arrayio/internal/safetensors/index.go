package safetensors

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"

	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/internal/sys/fault"
)

// Index is a file such as model.safetensors.index.json.
type Index struct {
	// Shards has the names of the tensors in each shard, by its path from the index's folder.
	Shards   map[string]map[string]bool
	Metadata map[string]string // values other than strings stay JSON
}

const byteOrderMark = "\ufeff"

var objectStart = regexp.MustCompile(`^(` + byteOrderMark + `)?\s*\{\s*["}]`)

// IsIndex reports whether src starts as a JSON object does. A header starts with its size.
func IsIndex(src *source.Source) (bool, error) {
	start, err := src.Peek(64)
	return objectStart.Match(start) && bytes.IndexByte(start, 0) < 0, err
}

// ReadIndex reads an index. It refuses one that names a file outside its folder.
func ReadIndex(src *source.Source) (Index, error) {
	text, err := io.ReadAll(io.LimitReader(src, maxHeader+1))
	if err != nil {
		return Index{}, err
	} else if len(text) > maxHeader {
		return Index{}, fault.New(fault.Argument, "it is JSON, and exceeds the limit of %d MB for an index of safetensors shards", maxHeader/1_000_000)
	}
	var fields struct {
		WeightMap map[string]string          `json:"weight_map"`
		Metadata  map[string]json.RawMessage `json:"metadata"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte(byteOrderMark)), &fields); err != nil {
		return Index{}, fault.New(fault.Argument, "it starts as JSON, but is no valid index of safetensors shards: %w", err)
	} else if fields.WeightMap == nil {
		return Index{}, fault.New(fault.Unsupported, "it is JSON, but no index of safetensors shards: it has no weight_map")
	}
	index := Index{make(map[string]map[string]bool), make(map[string]string)}
	for name, path := range fields.WeightMap {
		if !filepath.IsLocal(path) {
			return Index{}, fault.New(fault.Argument, "the index puts %.80q in %.200q, which is not a file within its folder", name, path)
		}
		if path = filepath.Clean(path); index.Shards[path] == nil {
			index.Shards[path] = make(map[string]bool)
		}
		index.Shards[path][name] = true
	}
	for key, raw := range fields.Metadata {
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // which changes it only if it is a string
		index.Metadata[key] = value
	}
	return index, nil
}
