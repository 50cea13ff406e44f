//go:build unix

package host

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interactive"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"replay-clang": replayClang,
		"run-inliner":  runInliner,
	})
}

// runInliner runs a command under an inlining model, which is its first argument.
func runInliner() {
	s := &Session{Compiler: plainCompiler(os.Args[2:])}
	s.Advise(llvm.Inline, must(LoadPolicy(llvm.Inline, os.Args[1])))
	must(s.Run())
}

// A plainCompiler is a command that takes LLVM's options in front of its own.
type plainCompiler []string

func (c plainCompiler) Name() string                  { return c[0] }
func (plainCompiler) Units(*policies.Point) Units     { return Units{} }
func (plainCompiler) AllowsTags() bool                { return false }
func (plainCompiler) MisplacesDefault() (bool, error) { return true, nil }

func (c plainCompiler) Process(asking, _ []string) *exec.Cmd {
	process := exec.Command(c[0], slices.Concat(asking, c[1:])...)
	process.Stderr = os.Stderr
	return process
}

// replayClang stands in for clang: it asks the questions of a recorded log,
// and prints the median time that an answer took, in nanoseconds.
func replayClang() {
	var base string
	args := os.Args[1:]
	for ; args[0] != "-log"; args = args[1:] {
		if _, path, ok := strings.Cut(args[0], "channel-base="); ok {
			base = path
		}
	}
	path := flag.String("log", "", "the recorded questions")
	n := flag.Int("n", 1, "how many to ask, going round the log")
	work := flag.Duration("work", 0, "how long to compute between them")
	answers := flag.String("answers", os.DevNull, "a file for the answers")
	flag.CommandLine.Parse(args)

	r := must(logger.NewReader(bytes.NewReader(must(os.ReadFile(*path)))))
	var rows [][]byte
	for o, err := range r.Observations() {
		rows = append(rows, bytes.Clone(must(o, err).Row))
	}
	features := r.Header().Features
	advice := cmp.Or(r.Header().Advice, &features[len(features)-1])
	// Plain blocking calls, as clang makes them.
	pipes := &channel{read: rawRead, write: rawWrite, questions: must(unix.Open(base+".in", unix.O_RDONLY, 0)), answers: must(unix.Open(base+".out", unix.O_WRONLY, 0))}
	ev := must(interactive.New(unclosed{pipes}, features, *advice))
	binding := must(evaluator.Bind(ev, features))
	allowRawCalls(1)

	var answered []byte
	times := make([]time.Duration, *n)
	for i := range times {
		if i%len(rows) == 0 {
			must(0, ev.Context(fmt.Sprint("round", i/len(rows))))
		}
		binding.Feed(rows[i%len(rows)])
		start := time.Now()
		must(0, ev.Evaluate())
		times[i] = time.Since(start)
		answered = append(answered, ev.Outputs()[0].Bytes()...)
		for time.Since(start) < times[i]+*work {
		}
	}
	slices.Sort(times)
	fmt.Println(times[*n/2].Nanoseconds())
	must(0, os.WriteFile(*answers, answered, 0o666))
}

type unclosed struct{ io.ReadWriter }

func (unclosed) Close() error { return nil }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
