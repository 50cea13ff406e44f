// Actionlint checks a GitHub workflow.
package main

import (
	"fmt"
	"os"

	"github.com/rhysd/actionlint"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

const jobs = `
  check%[1]d:
    runs-on: ubuntu-latest
    if: github.run_attempt < %[1]d && !cancelled()
    steps:
    - run: echo ${{ runner.os }}
  test%[1]d:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix: {os: [macos-latest], seed: [%[1]d]}
    steps: [{run: make}]`

func main() {
	workflow := []byte("on: push\njobs:")
	for i := range 4000 {
		workflow = fmt.Appendf(workflow, jobs, i)
	}
	linter := sample.Must(actionlint.NewLinter(os.Stderr, &actionlint.LinterOptions{}))
	sample.Must(linter.Lint("<stdin>", workflow, nil))
}
