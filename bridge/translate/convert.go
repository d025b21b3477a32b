package translate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const (
	// smallResult is the size up to which a result is read at once.
	smallResult = 256 << 10
	// largeResult is a little more than the base64 of an image that needs no scaling.
	largeResult = 6 << 20
)

var errStopped = errors.New("the call ran, but was stopped before this file was ready")

// Convert is [ReadResult] and [Result.Blocks] in one, with the memory and CPU
// that they take bounded across the process. Large results and images wait their
// turn, and small ones do not wait behind them.
//
// The end of ctx is no error, since the call did run: its text and small files
// are returned, and a note stands for each costly file. The error reports a
// panic in a decoder or in one of the functions of opts.
func Convert(
	ctx context.Context, result json.RawMessage, opts Options,
) (content []json.RawMessage, isError bool, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the call ran, but its result could not be converted: %v", value)
		}
	}()
	c := newConversion(ctx)
	read := readFile
	if len(result) > largeResult {
		// The turn lasts to the end, so that no copy of the result waits in memory for another.
		if leave, err := c.takeTurn(); err == nil {
			defer leave()
		} else {
			read = readSmallFile
		}
	}
	r := c.read(result, read)
	return c.blocks(r, opts), r.IsError, nil
}

// A conversion is the work on one result.
type conversion struct {
	ctx context.Context
	// hasTurn is true while it is in the lane for costly work.
	hasTurn bool
	// latePixels counts the small images checked after ctx ended.
	latePixels int
}

func newConversion(ctx context.Context) *conversion { return &conversion{ctx: ctx} }

// takeTurn waits for a place in the lane for costly work, unless the conversion has one.
func (c *conversion) takeTurn() (leave func(), err error) {
	if c.hasTurn {
		return func() {}, nil
	}
	release, err := lanes().costly.enter(c.ctx, 1)
	if err != nil {
		return nil, err
	}
	c.hasTurn = true
	return func() {
		c.hasTurn = false
		release()
	}, nil
}

func (c *conversion) read(result json.RawMessage, read fileReader) Result {
	if len(result) > smallResult && !c.hasTurn {
		leave := lanes().reading.wait(1)
		defer leave()
	}
	return readResult(result, read)
}

// readSmallFile puts a note in the place of a large file, without decoding it.
func readSmallFile(encoded json.RawMessage, declared, uri string) Part {
	if len(encoded) <= largeResult {
		return readFile(encoded, declared, uri)
	}
	label := fmt.Sprintf("%s %s, about %d bytes", uri, declared, len(encoded)/4*3)
	return Part{Text: notShown(strings.TrimSpace(label), errStopped)}
}
