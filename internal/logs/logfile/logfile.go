// Package logfile finds and opens the logs that a command line names,
// and has what the reports of replay, diff and inspect share.
package logfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/logger"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Find returns paths with each folder replaced by the *.log files below it, in lexical order.
func Find(paths []string) ([]string, error) {
	var found []string
	for _, path := range paths {
		if path == Stdin {
			if slices.Contains(found, Stdin) {
				return nil, errors.New("standard input can be read only once")
			}
			found = append(found, path)
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			found = append(found, path)
			continue
		}
		below, err := findBelow(path)
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}

func findBelow(dir string) ([]string, error) {
	var found []string
	// The separator makes WalkDir follow a link to the folder.
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		// macOS leaves a hidden "._x.log" beside each file that it copies to a foreign disk.
		if err == nil && !entry.IsDir() && filepath.Ext(path) == ".log" && !strings.HasPrefix(entry.Name(), "._") {
			found = append(found, path)
		}
		return err
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("the folder %s has no *.log files", dir)
	}
	return found, err
}

// A Log is an open log.
type Log struct {
	*logger.Reader
	Name string
	file *os.File
}

// Open opens a log and reads its header. Its error names the file.
func Open(path string) (*Log, error) {
	l := &Log{Name: "standard input", file: os.Stdin}
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		l.Name, l.file = path, file
	}
	reader, err := logger.NewReader(l.file)
	if err != nil {
		l.Close()
		return nil, l.Blame(err)
	}
	l.Reader = reader
	return l, nil
}

// Blame puts the log's name before err. It returns nil for nil and for io.EOF.
func (l *Log) Blame(err error) error {
	if err == nil || err == io.EOF {
		return nil
	}
	return fmt.Errorf("%s: %w", l.Name, err)
}

// Place returns the place of a record, which is the given row of the log.
func (l *Log) Place(row int, record *logger.Record) Place {
	return Place{l.Name, row, record.Context, record.ID}
}

// Close closes the file.
func (l *Log) Close() {
	if l.file != os.Stdin {
		l.file.Close()
	}
}

// Each opens the logs in turn, and closes each after its turn. It passes over empty files,
// and stops after an error.
func Each(paths []string) iter.Seq2[*Log, error] {
	return func(yield func(*Log, error) bool) {
		for _, path := range paths {
			l, err := Open(path)
			if err != nil {
				yield(nil, err)
				return
			}
			more := l.Empty() || yield(l, nil)
			l.Close()
			if !more {
				return
			}
		}
	}
}
