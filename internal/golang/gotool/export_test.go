package gotool

// Package verify imports this one, so the tests that use it are outside, and borrow these.
var (
	PrepareForTest = prepare
	GoCommand      = goCommand
	RunForTest     = run
)
