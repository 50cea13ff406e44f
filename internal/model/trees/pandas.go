package trees

// LightGBM's Python package replaces each pandas column of type category with its codes, whether or not
// training then treats that column as categorical. The file's last line lists the categories of those columns,
// in the columns' order, but does not say which columns they are. This file works that out from the values
// that training saw in each feature: a column with n categories holds only whole numbers from 0 to n-1.

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// pandasColumnsKey starts a line of the header by which a user can name those columns. LightGBM ignores it.
const pandasColumnsKey = "pandas_columns"

// A pandasColumn is one list of categories.
type pandasColumn struct {
	count  int
	values []float64 // nil if they are text, for which a compiler gives the code
}

// recodes reports whether some value differs from its code.
func (c pandasColumn) recodes() bool {
	for code, value := range c.values {
		if value != float64(code) {
			return true
		}
	}
	return false
}

func parsePandasColumns(trailer string) (columns []pandasColumn) {
	_, text, found := strings.Cut(trailer, "\npandas_categorical:")
	var lists [][]any
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&lists); found && err != nil {
		graph.Failf("the LightGBM model is truncated or corrupt: in pandas_categorical: %w", err)
	}
	for _, list := range lists {
		c := pandasColumn{count: len(list)}
		for _, category := range list {
			switch value := category.(type) {
			case float64:
				c.values = append(c.values, value)
			case bool:
				c.values = append(c.values, float64(spec.Bit(value)))
			}
		}
		if len(c.values) < c.count {
			c.values = nil
		}
		columns = append(columns, c)
	}
	return columns
}

// A trainedFeature is what the file says of one feature's values in training.
type trainedFeature struct {
	categorical bool
	// codes is the fewest categories whose codes cover the values. It is infinite if the values
	// are no codes, and 0 if training dropped the feature and so says nothing of them.
	codes float64
}

// parseTrainedFeatures reads feature_infos, which has "none", a range as in "[0:5]", or categories as in "-1:3:0".
func parseTrainedFeatures(header section, trailer string) (features []trainedFeature) {
	for _, info := range words(header.values["feature_infos"]) {
		f := trainedFeature{categorical: info != "none" && !strings.HasPrefix(info, "[")}
		for word := range strings.SplitSeq(strings.Trim(info, "[]"), ":") {
			value, err := strconv.ParseFloat(word, 64)
			switch {
			case err != nil:
			case value != math.Floor(value), value < 0 && !f.categorical: // Among categories, -1 stands for the missing ones.
				f.codes = math.Inf(1)
			default:
				f.codes = max(f.codes, value+1)
			}
		}
		features = append(features, f)
	}
	// Only the settings of the training show that a feature which it dropped was categorical.
	_, setting, _ := strings.Cut(trailer, "[categorical_feature: ")
	setting, _, _ = strings.Cut(setting, "]")
	for word := range strings.SplitSeq(setting, ",") {
		if i, err := strconv.Atoi(word); err == nil && i >= 0 && i < len(features) {
			features[i].categorical = true
		}
	}
	return features
}

// A fit says whether a feature can be a certain column.
type fit func(trainedFeature, pandasColumn) bool

// possible allows for categories that training never saw. Any feature that is 0 or 1 passes this test.
func possible(f trainedFeature, c pandasColumn) bool { return f.codes <= float64(c.count) }

// likely also asks for a sign of the column: the feature is categorical, as pandas' columns are
// by default, or its largest value is just the last code.
func likely(f trainedFeature, c pandasColumn) bool {
	return possible(f, c) && (f.categorical || f.codes == float64(c.count))
}

// earliest gives each column in turn the first feature that fits it, after that of the column before.
// It returns nil if some column is left without one.
func earliest(columns []pandasColumn, features []trainedFeature, fits fit) (places []int) {
	for i, f := range features {
		if len(places) < len(columns) && fits(f, columns[len(places)]) {
			places = append(places, i)
		}
	}
	if len(places) < len(columns) {
		return nil
	}
	return places
}

// latest is earliest from the other end. Every way to place the columns lies between the two.
func latest(columns []pandasColumn, features []trainedFeature, fits fit) []int {
	places := reversed(earliest(reversed(columns), reversed(features), fits))
	for i := range places {
		places[i] = len(features) - 1 - places[i]
	}
	return places
}

func reversed[T any](list []T) []T {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

// pandasCategories returns the values of each feature that pandas stored as a category of numbers.
// It fails if such a column could be either of two features, unless its values are their own codes.
func pandasCategories(header section, trailer string, names []string) categories {
	columns := parsePandasColumns(trailer)
	features := parseTrainedFeatures(header, trailer)
	if len(columns) > 0 && len(features) != len(names) {
		graph.Failf("the LightGBM model is corrupt: it names %d features, and describes %d", len(names), len(features))
	}
	if header.has(pandasColumnsKey) {
		named := words(header.values[pandasColumnsKey])
		if len(named) != len(columns) {
			graph.Failf("%s names %d columns, and the model has %d of type category", pandasColumnsKey, len(named), len(columns))
		}
		for i, name := range names {
			if !slices.Contains(named, name) {
				features[i].codes = math.Inf(1)
			}
		}
	}
	fits := likely
	if earliest(columns, features, likely) == nil {
		fits = possible
	}
	first, last := earliest(columns, features, fits), latest(columns, features, fits)

	found := make(categories)
	for i, c := range columns {
		switch {
		case first == nil && c.recodes():
			graph.Failf("no features of the LightGBM model fit the categories in its pandas_categorical")
		case first == nil || c.values == nil:
		case first[i] == last[i]:
			found[first[i]] = c.values
		case c.recodes():
			graph.Failf("the model does not say whether the pandas categories %v are those of %q or of %q: "+
				"after its first line, add one that names every column of type category, as in %s=%[2]s",
				c.values[:min(c.count, 10)], names[first[i]], names[last[i]], pandasColumnsKey)
		}
	}
	return found
}
