package conformance

import "testing"

func checkLibrary(t *testing.T, cases []operatorCase) {}
