package train

// This file finds the logs that `train --logs` learns from, and goes over them once to count their rows,
// sample their features and hash their contents. It keeps no rows, since logs may be larger than memory.

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies/known"
)

// A dataset is a set of logs with one header, and what one pass over their usable rows has shown.
type dataset struct {
	*episode.Schema
	paths []string

	rows     int
	isVaried bool // it has enough different rows to spare some from training
	rewarded bool // some reward is not 0
	hash     uint64
	sampler  *learn.Sampler
}

var errNoObservations = errors.New("the logs hold no observations")

// openDataset surveys the logs in some files and folders.
func (o *Options) openDataset(names []string) (*dataset, error) {
	paths, header, err := findLogs(names)
	if err != nil {
		return nil, err
	}
	d := &dataset{paths: paths}
	d.Schema, err = episode.NewSchema(header, o.Columns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", paths[0], err)
	}
	err = d.survey(o.random(0))
	if err != nil || d.rows > 0 {
		return d, err
	}
	if d.Point.DecidedBy == "" {
		return nil, errNoObservations
	}

	// Where rules made every decision, as under the stock policy, those are what there is to imitate.
	if !d.UseEveryRow() {
		return nil, fmt.Errorf("no model was asked in these logs, so %s means nothing: leave out --label to imitate what the compiler did", d.Label.Name)
	}
	err = d.survey(o.random(0))
	if err == nil && d.rows == 0 {
		err = errNoObservations
	}
	return d, err
}

// findLogs returns the logs that are not empty, and the header that they must share.
func findLogs(names []string) (paths []string, header logger.Header, err error) {
	found, err := logfile.Find(names)
	if err != nil {
		return nil, header, err
	}
	for _, path := range found {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return nil, header, fmt.Errorf("training reads its logs several times, so %s must be a file, not a pipe", path)
		}
	}
	for log, err := range logfile.Each(found) {
		if err != nil {
			return nil, header, err
		}
		if len(paths) == 0 {
			header = log.Header()
		}
		paths = append(paths, log.Name)
		err = header.Compare(log.Header())
		if err == nil {
			continue
		}
		first, other := known.Columns(header).Answer, known.Columns(log.Header()).Answer
		if first.Name != other.Name && pointSuffix(paths[0]) != pointSuffix(log.Name) {
			return nil, header, fmt.Errorf("%s and %s are of different decisions, and a model learns one: name only its logs, as in %s",
				paths[0], log.Name, filepath.Join(filepath.Dir(log.Name), "*"+pointSuffix(log.Name)))
		}
		return nil, header, fmt.Errorf("the headers of %s and %s differ: %w", paths[0], log.Name, err)
	}
	if len(paths) == 0 {
		return nil, header, errNoObservations
	}
	return paths, header, nil
}

// pointSuffix returns the end of a log's name, such as ".evict.log".
func pointSuffix(path string) string {
	extension := filepath.Ext(path)
	return filepath.Ext(strings.TrimSuffix(path, extension)) + extension
}

// survey goes over the usable rows, and sets what the dataset knows of them.
func (d *dataset) survey(random *rand.Rand) error {
	const variedRows = 500
	d.sampler = learn.NewSampler(d.Header.Features, random)
	distinct := make(map[uint64]bool)
	hash := xxhash.New()
	fmt.Fprint(hash, d.Header.Features)
	err := d.Read(d.paths, func(o *logfile.Row) error {
		if !d.Usable(o.Data) {
			return nil
		}
		d.rows++
		if len(distinct) < variedRows {
			distinct[xxhash.Sum64(o.Data)] = true
		}
		d.rewarded = d.rewarded || d.Reward(o.Score) != 0
		d.sampler.Add(o.Data)
		hash.Write(o.Data)
		hash.Write(o.Score)
		return nil
	})
	d.isVaried = len(distinct) == variedRows
	d.hash = hash.Sum64()
	return err
}
