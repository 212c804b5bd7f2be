package onnx

import (
	"context"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/format"
)

// LoadEdited is Load with a change to the model after it has been decoded.
func LoadEdited(ctx context.Context, rt *weft.Runtime, path string, edit func(*format.Model)) (m *Model, err error) {
	err = withFile(ctx, path, func(file *format.Model) (err error) {
		edit(file)
		m, err = load(ctx, rt, file, "model", nil)
		return err
	})
	return m, err
}
