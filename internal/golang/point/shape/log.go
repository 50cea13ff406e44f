package shape

import (
	"io"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// WriteLog writes shapes as a training log, with a context for each function and an observation for each part.
func WriteLog(out io.Writer, shapes []wire.Shape) error {
	columns := slices.Clone(goshape.Point.Features)
	for _, name := range []string{goshape.CompactName, goshape.DecidedByName, goshape.DecisionName} {
		columns = append(columns, spec.Of[int64](name, 1))
	}
	w, err := logger.NewWriter(out, logger.Header{Features: columns})
	if err != nil {
		return err
	}
	for _, shape := range shapes {
		if err := w.Context(shape.Name); err != nil {
			return err
		}
		for _, form := range shape.Forms {
			values := append(slices.Clip(shape.Features), bit(form.Compact), int64(form.By), bit(form.Answer))
			if err := w.Observe(Row(values, goshape.Part(form.Part))); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
