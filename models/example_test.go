package models_test

import (
	"fmt"
	"io/fs"

	"github.com/mlpolicy/mlpolicy/models"
)

func Example() {
	fmt.Println(fs.Glob(models.FS, "*/model.tflite"))
	// Output: [clang-evict/model.tflite clang-size/model.tflite size/model.tflite speed/model.tflite] <nil>
}
