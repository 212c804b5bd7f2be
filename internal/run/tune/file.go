package tune

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/weft/weft/internal/sys/atomicfile"
	"github.com/weft/weft/internal/sys/fault"
)

const (
	formatName = "weft-tuning"
	version    = 1

	maxFileSize   = 128 << 20
	maxRecordSize = 1 << 20
	maxParams     = 64
	lockTimeout   = 30 * time.Second
)

// File is the contents of a tuning file, which docs/kernels.md describes.
type File struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Key     string  `json:"key"`
	Records records `json:"records"`
}

// records are decoded and checked one at a time, or a short file could take far
// more memory than its size.
type records []Record

// UnmarshalJSON implements json.Unmarshaler.
func (list *records) UnmarshalJSON(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	if start, _ := d.Token(); start != json.Delim('[') {
		return errors.New("its records are not a list")
	}
	for *list = (records{}); d.More(); {
		if len(*list) == MaxRecords {
			return errFull
		}
		r, err := decodeRecord(d)
		if err != nil {
			return fmt.Errorf("record %d: %w", len(*list)+1, err)
		}
		*list = append(*list, r)
	}
	return nil
}

func decodeRecord(d *json.Decoder) (r Record, err error) {
	var text json.RawMessage
	if err := d.Decode(&text); err != nil {
		return r, err
	}
	if len(text) > maxRecordSize {
		return r, fmt.Errorf("it is over the limit of %s", fault.Bytes(maxRecordSize))
	}
	switch err := json.Unmarshal(text, &r); {
	case err != nil:
		return r, err
	case r.Body == "" || r.Device == "" || r.Implementation == "" || r.Params == nil:
		return r, errors.New("it lacks its body, device, implementation or params")
	case len(r.Params) > maxParams:
		return r, fmt.Errorf("it has more than the limit of %d params", maxParams)
	case r.DefaultSeconds < 0 || r.TunedSeconds < 0 || r.Trials < 0:
		return r, errors.New("its times or trials are negative")
	}
	return r, nil
}

// Read returns the file at path. If there is none, the error matches fs.ErrNotExist.
func Read(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	file, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func decode(data []byte) (*File, error) {
	if len(data) > maxFileSize {
		return nil, fault.New(fault.Argument, "it is over the limit of %s for tuning records", fault.Bytes(maxFileSize))
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff")) // which some editors add
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return nil, fault.New(fault.Argument, "it is in UTF-16, and a tuning file must be in UTF-8")
	}
	// Check the version before decoding the records, since a newer version may give them
	// another form.
	var head struct {
		Format  string
		Version int
	}
	err := json.Unmarshal(data, &head)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := data[:max(syntax.Offset-1, 0)]
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), err)
	}
	switch {
	case err != nil:
		return nil, fault.New(fault.Argument, "it is damaged, or is no tuning file: %w", err)
	case head.Format != formatName || head.Version < 1:
		return nil, fault.New(fault.Argument, "it is no tuning file: it lacks the format %q and a version", formatName)
	case head.Version > version:
		return nil, fault.New(fault.Unsupported, "it has version %d of the tuning format, and this weft knows only up to %d", head.Version, version)
	}
	file := new(File)
	switch err := json.Unmarshal(data, file); {
	case errors.Is(err, errFull):
		return nil, err
	case err != nil:
		return nil, fault.New(fault.Argument, "it is damaged: %w", err)
	case file.Records == nil:
		return nil, fault.New(fault.Argument, "it is damaged: it has no list of records")
	}
	return file, nil
}

// Load adds the records of a file that was saved under the context's key.
func (c *Context) Load(path string) error {
	file, err := Read(path)
	if err != nil {
		return err
	}
	if file.Key != c.Key {
		return fault.New(fault.Argument, "%s was saved under the key %q, not %q", path, file.Key, c.Key)
	}
	return c.Add(file.Records...)
}

// Save merges the records with those in the file, and replaces the file atomically. It
// refuses to overwrite a file that it cannot load.
func (c *Context) Save(path string) (err error) {
	unlock, err := lock(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	merged := &Context{Key: c.Key}
	if err := merged.Load(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := merged.Add(c.Records()...); err != nil {
		return err
	}
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetIndent("", "\t")
	e.SetEscapeHTML(false)
	if err := e.Encode(File{formatName, version, c.Key, append([]Record{}, merged.Records()...)}); err != nil {
		return err
	}
	if text.Len() > maxFileSize {
		return fault.New(fault.Unsupported, "%s would be over the limit of %s", path, fault.Bytes(maxFileSize))
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := text.WriteTo(w)
		return err
	})
}

// checkWritable reports why Save could not write to path, as far as that can be known beforehand.
func checkWritable(path string) error {
	unlock, err := lock(path)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		err = f.Close()
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, unlock())
}

// lock locks the file path + ".lock". That file is never removed, because two processes
// could then lock different files of the same name.
func lock(path string) (unlock func() error, err error) {
	if path == "" {
		return nil, fault.New(fault.Argument, "the path is empty")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	l := flock.New(path+".lock", flock.SetPermissions(0o666))
	if _, err := l.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s to save it: %w", path, err)
	}
	return l.Close, nil
}
