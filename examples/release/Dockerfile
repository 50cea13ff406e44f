# An image of ./cmd/server, built under the policy.
FROM golang:1.26 AS build
ENV CGO_ENABLED=0

# Building any package builds the patched tools. They come before the source, so that no edit repeats this layer.
ARG MLPOLICY_VERSION=latest
RUN go install github.com/mlpolicy/mlpolicy/cmd/mlpolicy@$MLPOLICY_VERSION
RUN mlpolicy go build -trimpath runtime

WORKDIR /src
COPY go.* ./
RUN go mod download
COPY . .
RUN mlpolicy go build -trimpath -ldflags='-s -w' -o server ./cmd/server

FROM scratch
COPY --from=build /src/server /server
ENTRYPOINT ["/server"]
