# A GitHub workflow that builds ./cmd/server under the policy. It belongs in .github/workflows.
on: push
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false # the next step keeps the build cache
      - uses: mlpolicy/mlpolicy@main
      - run: mlpolicy go build -trimpath -ldflags='-s -w' ./cmd/server
