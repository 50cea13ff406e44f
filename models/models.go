// Package models holds the bundled policies. Each folder has a model,
// a card on how it was trained, and the Go package generated from it.
package models

import "embed"

//go:generate go run ../cmd/mlpolicy compile --model ./size --out size
//go:generate go run ../cmd/mlpolicy compile --model ./speed --out speed
//go:generate go run ../cmd/mlpolicy compile --model ./clang-size --out clang-size
//go:generate go run ../cmd/mlpolicy compile --model ./clang-evict --out clang-evict

// FS holds each bundled policy's folder, under its name.
//
//go:embed */model.tflite */*.json */std.pgo */*/model.tflite */*/*.json
var FS embed.FS
