package model

// This file takes a model from its graph to an optimized program, and keeps that in the cache.

import (
	"fmt"
	"path/filepath"
	"sync"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

// Program returns the optimized model, from the cache if it is there. Every call returns the same one.
func (m *Model) Program() (*interp.Program, error) { return m.program() }

// scratchFile marks a folder whose model is used once, as each of the thousands in a run of training is.
// Its program would only fill the cache.
const scratchFile = ".scratch"

// cachedProgram only saves time with the cache: if that is damaged or read-only, the model still loads.
func (m *Model) cachedProgram() (*interp.Program, error) {
	build, err := cache.ThisBuild()
	if err != nil || exists(filepath.Join(m.Dir, scratchFile)) && !m.Bundled {
		return m.compile()
	}
	key, compile := cache.NewKey("program", build, m.Hash), sync.OnceValues(m.compile)
	data, _ := cache.Bytes(key, func() ([]byte, error) {
		p, err := compile()
		if err != nil {
			return nil, err
		}
		return p.Encode(), nil
	})
	if p, err := interp.Decode(data); err == nil {
		return p, nil
	}
	cache.Remove(key)
	return compile()
}

func (m *Model) compile() (*interp.Program, error) {
	g, err := m.Graph()
	if err != nil {
		return nil, err
	}
	p, err := optimize.Compile(g)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.source(), err)
	}
	return p, nil
}
