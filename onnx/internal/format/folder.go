package format

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// Folder is where a model's external data may be. That is the folder of the model's file and, if that file
// is a symbolic link, also the folder of its target. Download caches keep models in that way.
type Folder struct {
	model string
	sizes map[string]externalFile // by location
}

// FolderOf returns the folder of the model at a path.
func FolderOf(path string) *Folder { return &Folder{path, make(map[string]externalFile)} }

// externalFile is a regular file within a root. It is opened for each read, since a model may have one for each tensor.
type externalFile struct {
	root, name string
	size       int64
}

func (e externalFile) ReadAt(dst []byte, at int64) (int, error) {
	f, err := os.OpenInRoot(e.root, e.name)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.ReadAt(dst, at)
}

// find returns the file and the position that a tensor's entries name, having checked that it has some number of bytes there.
func (f *Folder) find(entries map[string]string, bytes int64) (_ io.ReaderAt, start int64, err error) {
	location := entries["location"]
	if f == nil {
		return nil, 0, invalid("its data is in the file %q, which a reader cannot reach; load the model by its path, or save it as one file", location)
	}
	file, ok := f.sizes[location]
	if !ok {
		if file, err = f.resolve(location); err != nil {
			return nil, 0, fmt.Errorf("external data %q: %w", location, err)
		}
		f.sizes[location] = file
	}
	if start, err = strconv.ParseInt(cmp.Or(entries["offset"], "0"), 10, 64); err != nil || start < 0 {
		return nil, 0, invalid("the offset of its external data is %q", entries["offset"])
	}
	if length, err := strconv.ParseInt(cmp.Or(entries["length"], "0"), 10, 64); err != nil || length != 0 && length != bytes {
		return nil, 0, invalid("it takes %d bytes, but the length of its external data is %q", bytes, entries["length"])
	}
	if bytes > file.size-start {
		return nil, 0, invalid("it takes %d bytes from byte %d of %q, which has only %d", bytes, start, location, file.size)
	}
	return file, start, nil
}

var errOutside = invalid("it is outside the model's folder")

func (f *Folder) resolve(location string) (externalFile, error) {
	if !filepath.IsLocal(location) {
		return externalFile{}, errOutside
	}
	folder, _ := filepath.Split(f.model)
	paths := [3]string{folder + location, folder + ".", f.model}
	for i, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		if err == nil {
			paths[i], err = filepath.Abs(path)
		}
		if err != nil {
			return externalFile{}, err
		}
	}
	for _, root := range []string{paths[1], filepath.Dir(paths[2])} {
		if name, err := filepath.Rel(root, paths[0]); err == nil && filepath.IsLocal(name) {
			info, err := os.Stat(paths[0])
			if err != nil {
				return externalFile{}, err
			} else if !info.Mode().IsRegular() {
				return externalFile{}, invalid("it is not a regular file")
			}
			return externalFile{root, name, info.Size()}, nil
		}
	}
	return externalFile{}, errOutside
}
