package train

import (
	"context"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/policies"
)

// Classify learns a yes or no from advantages that are known, with no rollouts.
func (o *Options) Classify(ctx context.Context, point *policies.Point, credit *Credit, hidden []int) (*graph.Graph, error) {
	const passes, stream = 4, -1
	o.status("learning %s", point.Title)
	defer o.status("")
	c, err := newClassifier(point, credit, nil, hidden, o.random(stream))
	if err != nil {
		return nil, err
	}
	if err := c.fit(ctx, Steps(passes, credit.Rows)); err != nil {
		return nil, err
	}
	return c.Graph(), nil
}
