package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/format"
	"github.com/weft/weft/lang"
)

// writeJSON streams the results, one on each line, without holding their text.
func writeJSON(ctx context.Context, to io.Writer, results []lang.Result, classes classes) error {
	w := bufio.NewWriterSize(to, 64<<10) // it keeps its first error, for Flush to return
	opening := "["
	for _, r := range results {
		x := r.Array
		name, _ := json.Marshal(r.Name)
		fmt.Fprintf(w, `%s{"name":%s,`, opening, name)
		if labels := classes[r.Name].Labels; labels != nil {
			list, _ := json.Marshal(labels)
			fmt.Fprintf(w, `"classes":%s,`, list)
		}
		if classes[r.Name].HoldsPositions {
			fmt.Fprint(w, `"holds_positions":true,`)
		}
		if err := format.JSON(w, x.DType(), x.Shape(), func(w io.Writer) error { return weft.WriteRaw(ctx, w, x) }); err != nil {
			return err
		}
		opening = "},\n "
	}
	fmt.Fprintln(w, "}]")
	return w.Flush()
}
