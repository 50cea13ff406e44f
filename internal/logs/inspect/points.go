package inspect

import (
	"embed"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/inliner"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/logger"
)

// A Point is a kind of decision that a compiler can leave to a model.
type Point struct {
	Name string `json:"name"`
	Use  string `json:"use"` // the command that puts a model there
	// Problem says why the model does not fit. It is empty if it does.
	Problem string `json:"problem,omitempty"`
}

// The headers that clang sends over its pipe. The two releases agree on register allocation.
//
//go:embed clang/*.json
var clangHeaders embed.FS

var points = []struct {
	name, use string
	fit       func(evaluator.Evaluator) error
}{
	{"Go inlining", "mlpolicy go --policy", fitGo},
	{"clang 19 inlining", "mlpolicy cc --inline", fitClang("inline-19")},
	{"clang 22 inlining", "mlpolicy cc --inline", fitClang("inline-22")},
	{"clang register eviction", "mlpolicy cc --evict", fitClang("evict")},
	{"clang register priority", "mlpolicy cc --priority", fitClang("priority")},
}

func fitGo(ev evaluator.Evaluator) error {
	_, err := inliner.New(ev, wire.Config{})
	return err
}

func fitClang(name string) func(evaluator.Evaluator) error {
	return func(ev evaluator.Evaluator) error {
		file, err := clangHeaders.Open("clang/" + name + ".json")
		if err != nil {
			return err
		}
		defer file.Close()
		log, err := logger.NewReader(file)
		if err != nil {
			return err
		}
		features, advice := log.Header().Features, log.Header().Advice
		if name == "inline-19" {
			// clang 19 sends its default in the place of another feature, so a model can have either.
			either := slices.Clone(features)
			either[log.Header().Index("callee_basic_block_count")].Name = "inlining_default"
			if _, err := evaluator.Bind(ev, either); err == nil {
				features = either
			}
		}
		if _, err := evaluator.Bind(ev, features); err != nil {
			return err
		}
		if decision := ev.Outputs()[0].Spec(); decision.Type != advice.Type || decision.Len() != advice.Len() {
			return fmt.Errorf("the decision is %v%v, but the model gives %v%v", advice.Type, advice.Shape, decision.Type, decision.Shape)
		}
		return nil
	}
}

func fit(ev evaluator.Evaluator) []Point {
	var fits []Point
	for _, p := range points {
		point := Point{Name: p.name, Use: p.use}
		if err := p.fit(ev); err != nil {
			point.Problem = err.Error()
		}
		fits = append(fits, point)
	}
	return fits
}
