package trees

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// These types are the parts of XGBoost's model schema that bear on a prediction, from version 2.0 to 3.4.

type xgbFile struct {
	Learner *xgbLearner `json:"learner"`
	Model   *xgbFile    `json:"Model"`   // in a snapshot, beside the settings of the training
	Version []int       `json:"version"` // of XGBoost
}

func (f *xgbFile) isBefore(major, minor int) bool {
	return slices.Compare(f.Version, []int{major, minor}) < 0
}

type xgbLearner struct {
	Attributes struct {
		BestIteration *string `json:"best_iteration"`
		ScikitLearn   string  `json:"scikit_learn"`
	} `json:"attributes"`
	FeatureNames []string   `json:"feature_names"`
	Booster      xgbBooster `json:"gradient_booster"`
	Parameters   struct {
		BaseScore string `json:"base_score"` // a number, or from 3.1 on a list of them
		Classes   int    `json:"num_class,string"`
		Features  int    `json:"num_feature,string"`
		Targets   int    `json:"num_target,string"`
	} `json:"learner_model_param"`
	Objective struct {
		Name string `json:"name"`
	} `json:"objective"`
}

type xgbBooster struct {
	Name  string   `json:"name"`
	Model xgbModel `json:"model"`

	// Older versions wrap a booster in one named "dart", which scales its trees.
	Inner  *xgbBooster `json:"gbtree"`
	Scales floats      `json:"weight_drop"`
}

type xgbModel struct {
	Trees      []xgbTree `json:"trees"`
	Targets    integers  `json:"tree_info"`        // of each tree
	Rounds     integers  `json:"iteration_indptr"` // the first tree of each
	Scales     floats    `json:"weight_drop"`
	Categories struct {
		Features []struct {
			Type    int      `json:"type"`
			Values  []int64  `json:"values"`
			Offsets integers `json:"offsets"` // if the categories are strings, whose bytes Values holds
		} `json:"enc"`
	} `json:"cats"`
}

// An xgbTree has a list for each property of its nodes.
type xgbTree struct {
	Left        integers `json:"left_children"` // -1 in a leaf
	Right       integers `json:"right_children"`
	Features    integers `json:"split_indices"`
	Conditions  floats   `json:"split_conditions"` // a threshold, or a leaf's weight
	DefaultLeft integers `json:"default_left"`
	Gains       floats   `json:"loss_changes"`

	// Node SetNodes[i] tests for the SetSizes[i] categories from SetStarts[i] on.
	SetNodes   integers `json:"categories_nodes"`
	SetStarts  integers `json:"categories_segments"`
	SetSizes   integers `json:"categories_sizes"`
	Categories integers `json:"categories"`

	// A leaf with a weight for every target finds them in LeafWeights by its right child's number.
	// Older versions have them in NodeWeights, by its own.
	LeafWeights floats `json:"leaf_weights"`
	NodeWeights floats `json:"base_weights"`
	Parameters  struct {
		LeafSize int `json:"size_leaf_vector,string"`
	} `json:"tree_param"`
}

func isXGBoost(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) }

func parseXGBoost(data []byte) *xgbFile {
	if isUBJSON(data) {
		data = ubjsonToJSON(data)
	}
	var file xgbFile
	data = quoteNonFinite(data)
	if err := json.Unmarshal(data, &file); err != nil {
		var old struct{ Version []int } // An old file fails on a field that has since changed its type.
		if json.Unmarshal(data, &old) == nil && len(old.Version) > 0 {
			refuseOld(&xgbFile{Version: old.Version})
		}
		graph.Failf("this is no XGBoost model, or it is truncated or corrupt: %w", err)
	}
	if file.Model != nil {
		file = *file.Model
	}
	if file.Learner == nil {
		graph.Failf(`this JSON is no XGBoost model, since it has no "learner": write one with save_model`)
	}
	refuseOld(&file)
	return &file
}

// refuseOld fails for a file from before XGBoost 2. Those leave out how many trees a round has,
// keep settings of Python's that change the answers, and start some sums from other scores.
func refuseOld(file *xgbFile) {
	if file.isBefore(2, 0) {
		graph.Failf("the model is from before XGBoost 2: load it with a later one, check that it predicts as before, and save it again")
	}
}

// quoteNonFinite makes strings of the bare words NaN and Infinity, which XGBoost writes and JSON forbids.
func quoteNonFinite(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Inf")) {
		return text
	}
	words := [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity"), []byte("+Inf"), []byte("-Inf")}
	quoted := make([]byte, 0, len(text))
	inString := false
	for len(text) > 0 {
		length, isWord := 1, false
		switch c := text[0]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			length = min(2, len(text))
		case !inString && (c == 'N' || c == 'I' || c == '-' || c == '+'):
			for _, word := range words {
				if bytes.HasPrefix(text, word) && len(word) > length {
					length, isWord = len(word), true
				}
			}
		}
		if isWord {
			quoted = fmt.Appendf(quoted, "%q", text[:length])
		} else {
			quoted = append(quoted, text[:length]...)
		}
		text = text[length:]
	}
	return quoted
}

// floats are float32s, which may be quoted.
type floats []float64

func (list *floats) UnmarshalJSON(text []byte) error {
	return parseList(text, list, func(word string) (float64, error) { return strconv.ParseFloat(word, 32) })
}

// integers are read by hand, as floats are, which takes a fraction of the time of encoding/json.
type integers []int

func (list *integers) UnmarshalJSON(text []byte) error { return parseList(text, list, strconv.Atoi) }

// parseList reads one number, or a JSON list of them.
func parseList[List ~[]T, T any](text []byte, list *List, parse func(string) (T, error)) error {
	isPunctuation := func(r rune) bool { return r <= ' ' || r == ',' || r == '"' || r == '[' || r == ']' }
	*list = make(List, 0, 1+bytes.Count(text, []byte(",")))
	for word := range bytes.FieldsFuncSeq(text, isPunctuation) {
		x, err := parse(string(word))
		if err != nil {
			return fmt.Errorf("%.40q is not a fitting number", word)
		}
		*list = append(*list, x)
	}
	return nil
}
