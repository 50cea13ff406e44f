package environment

import (
	"context"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	shaper "github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/models"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A policy's folder has two companions to the inliner's model: a model of code shape,
// and a CPU profile of the standard library. Rollouts are built with both, so that the inliner
// learns the sizes that functions really have, and only the calls that are really its own.

// readStandardProfile returns the profile of the model that training starts from, or else the bundled one.
// It returns nil if time does not count.
func readStandardProfile(o *Options) ([]byte, error) {
	if o.Speed == 0 {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(o.Init, gotool.StandardProfile))
	if o.Init == "" || err != nil {
		return models.FS.ReadFile("size/" + gotool.StandardProfile)
	}
	return data, nil
}

func (e *environment) writeCompanions(dir string, shape *graph.Graph) error {
	if shape != nil {
		if err := train.WriteModel(filepath.Join(dir, shaper.Point.Folder), shape); err != nil {
			return err
		}
	}
	if e.standardProfile == nil {
		return nil
	}
	const gzipMagic = "\x1f\x8b"
	return files.Write(filepath.Join(dir, gotool.StandardProfile), e.standardProfile, files.StartsWith("a CPU profile", gzipMagic))
}

// learnShape sets e.shape from the latest build, unless its target has no compact forms.
func (e *environment) learnShape(ctx context.Context, o *train.Options) error {
	rows, advantages := reward.ShapeAdvantages(e.latest, e.trade)
	if len(rows) == 0 {
		return nil
	}
	credit := &train.Credit{
		Rows:       len(rows),
		Row:        func(i int) []byte { return rows[i] },
		Advantages: func([]float64) []float64 { return advantages },
	}
	var err error
	e.shape, err = o.Classify(ctx, goshape.Point, credit, []int{16, 8})
	return err
}
