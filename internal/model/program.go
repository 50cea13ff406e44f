package model

import (
	"fmt"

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
	if _, err := m.ReadFile(scratchFile); err == nil {
		return m.compile()
	}
	key, err := m.programKey()
	if err != nil {
		return m.compile()
	}
	var compiled *interp.Program
	var failure error
	data, err := cache.Bytes(key, func() ([]byte, error) {
		compiled, failure = m.compile()
		if failure != nil {
			return nil, failure
		}
		return compiled.Encode(), nil
	})
	if compiled != nil || failure != nil {
		return compiled, failure
	}
	if err == nil {
		if p, err := interp.Decode(data); err == nil {
			return p, nil
		}
	}
	cache.Remove(key)
	return m.compile()
}

func (m *Model) programKey() (cache.Key, error) {
	build, err := cache.ThisBuild()
	return cache.NewKey("program", build, m.Hash), err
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
