package toolchain

// This file keeps the packages of the tools compressed in Go's build cache.
//
// They are needed again only when a tool is linked for another model or another version of mlpolicy, yet they
// would be most of what a first build leaves for CI to upload. So the go command that builds a tool is given this same
// program as its GOCACHEPROG. That stores each package deflated, as an ordinary entry which Go trims, and inflates those
// that are asked for into a temporary folder. "go doc cmd/go/internal/cacheprog" has the protocol.

import (
	"bufio"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	gocache "github.com/rogpeppe/go-internal/cache"
)

// cacheFlag is the first argument of this program as a GOCACHEPROG. The second is the temporary folder.
const cacheFlag = "-mlpolicy.cache"

// ServeCache acts as the go command's cache and exits, if that has started this process to do so. Otherwise it returns.
// A program that builds tools calls it first in main, or in TestMain.
func ServeCache() {
	if len(os.Args) != 3 || os.Args[1] != cacheFlag {
		return
	}
	if err := serveCache(os.Stdin, os.Stdout, os.Getenv("GOCACHE"), os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "mlpolicy:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// cacheProgram returns the GOCACHEPROG that inflates packages into a folder.
func cacheProgram(inflated string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return JoinWords([]string{self, cacheFlag, inflated})
}

type cacheRequest struct {
	ID, BodySize int64
	Command      string
	ActionID     []byte
}

type cacheResponse struct {
	ID, Size      int64
	KnownCommands []string
	Miss          bool
	OutputID      []byte
	DiskPath      string
}

// A packedCache is Go's build cache, and a folder for the files that one go command takes from it.
type packedCache struct {
	store    *gocache.Cache
	inflated string
	deflater *flate.Writer
}

// serveCache answers requests until they end.
func serveCache(in io.Reader, out io.Writer, goCache, inflated string) error {
	store, err := gocache.Open(goCache)
	if err := errors.Join(err, os.MkdirAll(inflated, 0o777)); err != nil {
		return err
	}
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	c := &packedCache{store, inflated, deflater}

	requests, responses := bufio.NewReader(in), json.NewEncoder(out)
	response := cacheResponse{KnownCommands: []string{"get", "put", "close"}}
	for {
		if err := responses.Encode(response); err != nil {
			return err
		}
		request, body, err := readRequest(requests)
		if err != nil {
			return ignoreEOF(err)
		}
		switch request.Command {
		case "get":
			response = c.get(gocache.ActionID(request.ActionID))
		case "put":
			response, err = c.put(gocache.ActionID(request.ActionID), body)
		default:
			return responses.Encode(cacheResponse{ID: request.ID})
		}
		if err != nil {
			return err
		}
		response.ID = request.ID
	}
}

func ignoreEOF(err error) error {
	if err == io.EOF {
		return nil
	}
	return err
}

// readRequest reads a line of JSON and an empty line. A body follows on a line of its own, in base64 and in quotes.
func readRequest(in *bufio.Reader) (request cacheRequest, body []byte, err error) {
	var line []byte
	for err == nil && len(bytes.TrimSpace(line)) == 0 {
		line, err = in.ReadBytes('\n')
	}
	if err != nil {
		return request, nil, err
	}
	if err := json.Unmarshal(line, &request); err != nil || request.BodySize == 0 {
		return request, nil, err
	}
	line = make([]byte, len("\n\"\"\n")+base64.StdEncoding.EncodedLen(int(request.BodySize)))
	if _, err := io.ReadFull(in, line); err != nil {
		return request, nil, err
	}
	body, err = base64.StdEncoding.AppendDecode(nil, bytes.Trim(line, "\n\""))
	return request, body, err
}

// packedID returns the key of an action's deflated output.
func packedID(action gocache.ActionID) gocache.ActionID {
	return sha256.Sum256(append([]byte("mlpolicy deflated "), action[:]...))
}

func (c *packedCache) get(action gocache.ActionID) cacheResponse {
	miss := cacheResponse{Miss: true}
	packed, _, err := c.store.GetBytes(packedID(action))
	if err != nil {
		return miss
	}
	data, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	if err != nil {
		return miss
	}
	response, err := c.hold(data)
	if err != nil {
		return miss
	}
	return response
}

func (c *packedCache) put(action gocache.ActionID, data []byte) (cacheResponse, error) {
	var packed bytes.Buffer
	c.deflater.Reset(&packed)
	c.deflater.Write(data) // a buffer cannot fail
	c.deflater.Close()
	c.store.PutBytes(packedID(action), packed.Bytes()) // a cache that fails only costs time
	return c.hold(data)
}

// hold puts an output in a file, where the go command and its tools can read it.
func (c *packedCache) hold(data []byte) (cacheResponse, error) {
	id := sha256.Sum256(data)
	response := cacheResponse{OutputID: id[:], Size: int64(len(data)), DiskPath: filepath.Join(c.inflated, fmt.Sprintf("%x", id))}
	if _, err := os.Stat(response.DiskPath); err == nil {
		return response, nil // a tool may be reading it
	}
	return response, os.WriteFile(response.DiskPath, data, 0o666)
}
