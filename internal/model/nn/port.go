package nn

import "strings"

// FeatureName returns the feature that feeds an input tensor: its name without the prefix that
// TensorFlow adds for a signature, or the one that LLVM expects. The signature may be empty.
func FeatureName(tensor, signature string) string {
	for _, prefix := range []string{signature, "action", "serving_default"} {
		if name, ok := strings.CutPrefix(tensor, prefix+"_"); ok && prefix != "" && name != "" {
			return name
		}
	}
	return tensor
}

// PortShape returns the shape that callers see. MLGO's specs write a scalar as [1].
func PortShape(shape []int) []int {
	if len(shape) == 0 {
		return []int{1}
	}
	return shape
}
