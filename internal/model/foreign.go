package model

// This file knows the files that people take for models that we can run, and says what each is and how to get one that is.

import (
	"bytes"
	"regexp"
)

// foreignFormats is in the order in which to try them. The patterns are for [headSize] bytes, read as Latin-1.
var foreignFormats = []struct{ pattern, advice string }{
	{
		// The format has no mark of its own. It starts with numbers, and then names the booster after its length.
		`^binf|^bs64\t|^CONFIG-offset:|[\x04\x06\x08]\x00{7}(gbtree|dart|gblinear)`,
		`this is XGBoost's old binary format: load it with XGBoost 2, and write it with save_model("model.json")`,
	},
	{
		`^[\s["]*(booster\[0\]:|0:\[.*\] yes=|0:leaf=|\{\s*\\?"nodeid\\?")`,
		`this is a dump of XGBoost's trees, which lacks their objective and base score: write the model with save_model("model.json")`,
	},
	{
		`^\s*\{\s*"name"\s*:\s*"tree"`,
		`this is a dump of LightGBM's trees: write the model with save_model("model.txt")`,
	},
	{
		`^CBM1|^\s*\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"\s*:`,
		`this is one of CatBoost's own formats: write the model with save_model("model.onnx", format="onnx")`,
	},
	{`^PK|^\x89HDF`, "this is an archive or a checkpoint: export the model as TFLite or ONNX"},
	{`^\x80`, "this is a Python pickle: write the model with XGBoost's or LightGBM's save_model, or export it as ONNX"},
}

// foreignFormat returns the advice for a file that starts as one of foreignFormats does, or else "".
func foreignFormat(data []byte) string {
	var head bytes.Buffer
	for _, b := range data[:min(len(data), headSize)] {
		head.WriteRune(rune(b))
	}
	for _, format := range foreignFormats {
		if regexp.MustCompile(format.pattern).Match(head.Bytes()) {
			return format.advice
		}
	}
	return ""
}
