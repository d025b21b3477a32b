package translate

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func imageBlock(picture image.Image, padding int) string {
	var out bytes.Buffer
	_ = png.Encode(&out, picture)
	out.Write(make([]byte, padding))
	data := base64.StdEncoding.EncodeToString(out.Bytes())
	return fmt.Sprintf(`{"type":"image","mimeType":"image/png","data":%q}`, data)
}

func blank(width, height int) image.Image { return image.NewGray(image.Rect(0, 0, width, height)) }

func resultOf(blocks ...string) json.RawMessage {
	return json.RawMessage(`{"content":[` + strings.Join(blocks, ",") + `]}`)
}

func converted(ctx context.Context, t *testing.T, blocks ...string) string {
	content, isError, err := Convert(ctx, resultOf(blocks...), Options{})
	testkit.Equal(t, err, nil)
	testkit.Expect(t, !isError, "no error, got %s", content)
	return fmt.Sprintf("%s", content)
}

// occupyCostlyLane stands for scalings that never end.
func occupyCostlyLane(t *testing.T) { t.Cleanup(lanes().costly.wait(lanes().costly.size)) }

func TestConvertEqualsReadResultAndBlocks(t *testing.T) {
	blocks := []string{`"words"`, imageBlock(blank(4000, 10), 0), imageBlock(blank(8, 8), largeResult)}
	want := fmt.Sprintf("%s", ReadResult(resultOf(blocks...)).Blocks(Options{}))
	testkit.Contains(t, want, "scaled from 4000x10", "!not shown")
	testkit.Equal(t, converted(t.Context(), t, blocks...), want)
}

func TestSmallResultsDoNotWaitBehindLargeOnes(t *testing.T) {
	occupyCostlyLane(t)
	text := `"` + strings.Repeat("x", 1<<20) + `"`
	got := converted(t.Context(), t, imageBlock(blank(1920, 1080), 0), text)
	testkit.Contains(t, got, `"type":"image"`, text, "!not shown")
}

func TestWaitingConversionKeepsItsTextWhenStopped(t *testing.T) {
	occupyCostlyLane(t)
	for name, costly := range map[string]string{
		"many pixels": imageBlock(blank(4000, 10), 0),
		"many bytes":  imageBlock(blank(8, 8), largeResult),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			go cancel()
			got := converted(ctx, t, `"saved"`, costly, imageBlock(blank(8, 8), 0))
			testkit.Contains(t, got, "saved", "not shown: "+errStopped.Error())
			testkit.Equal(t, strings.Count(got, `"type":"image"`), 1)
		})
	}
}

// A fuse is a context that ends after it has been asked so many times.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	f.left--
	if f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestRunningConversionStopsAtEveryStage(t *testing.T) {
	wide := imageBlock(blank(4000, 10), 0)
	whole := &fuse{t.Context(), 1000}
	testkit.Contains(t, converted(whole, t, wide), "scaled from")
	for looks := range 1000 - whole.left {
		testkit.Contains(t, converted(&fuse{t.Context(), looks}, t, wide), errStopped.Error())
	}
}

func TestPanicFreesTheLane(t *testing.T) {
	opts := Options{Admit: func(int) bool { panic("broken") }}
	_, _, err := Convert(t.Context(), resultOf(imageBlock(blank(8, 8), largeResult)), opts)
	testkit.Fails(t, err, "the call ran", "broken")
	occupyCostlyLane(t)
}

func TestScalingTakesLittleBesideTheImage(t *testing.T) {
	const pixels = 4032 * 3024
	block := imageBlock(blank(4032, 3024), 0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	testkit.Contains(t, converted(t.Context(), t, block), "to 2000x1500")
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 4*pixels {
		t.Errorf("scaling %d gray pixels took %d bytes", pixels, used)
	}
}

func TestNoiseIsMadeToFit(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1200, 1200))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	testkit.Contains(t, converted(t.Context(), t, imageBlock(noise, 0)), "to 900x900", "image/png")
	for alpha := 3; alpha < len(noise.Pix); alpha += 4 {
		noise.Pix[alpha] = 255
	}
	testkit.Contains(t, converted(t.Context(), t, imageBlock(noise, 0)), "image/jpeg", "!scaled")
}

func TestShrinkAveragesAreas(t *testing.T) {
	source := image.NewGray(image.Rect(5, 5, 8, 8))
	source.Pix = []uint8{
		90, 0, 0,
		0, 180, 0,
		0, 0, 255,
	}
	scaled := testkit.Must(shrink(t.Context(), source, 2, 2))
	for at, want := range map[image.Point]uint8{{0, 0}: 60, {1, 0}: 20, {0, 1}: 20, {1, 1}: 133} {
		testkit.Equal(t, scaled.RGBAAt(at.X, at.Y), color.RGBA{want, want, want, 255})
	}
}
