package gotool

import (
	"encoding/json"
	"errors"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// The companions that a policy's folder may have beside the inliner's model.
const (
	StandardProfile = standardProfile
	ShapeFolder     = shapeFolder
)

// Shapes returns what the policy did to the shapes of the package's functions.
func (pkg Package) Shapes() (*wire.Shapes, error) {
	shapes := new(wire.Shapes)
	data, err := pkg.Member(wire.ShapeMember)
	if errors.Is(err, errNoMember) {
		return shapes, nil
	}
	if err != nil {
		return nil, err
	}
	return shapes, json.Unmarshal(data, shapes)
}
