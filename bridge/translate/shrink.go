package translate

import (
	"context"
	"image"
	"image/draw"
)

// shrink makes each pixel the average of the area of source that it covers,
// which keeps thin strokes and small print. The size must not exceed source's.
//
// It works a row at a time. The kernels of x/image/draw hold 32 bytes for each
// pixel of a half-scaled image, and its cheaper scalers skip pixels.
//
// Down the image, a source row is height units tall and a scaled row is as many
// units as source has rows, so that every overlap is a whole number. The same holds across.
func shrink(ctx context.Context, source image.Image, width, height int) (*image.RGBA, error) {
	bounds := source.Bounds()
	scaled := image.NewRGBA(image.Rect(0, 0, width, height))
	row := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	sums := make([]uint32, len(row.Pix))
	nextRow := bounds.Min
	unused := 0 // units of row
	for y := range height {
		clear(sums)
		for missing := bounds.Dy(); missing > 0; {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if unused == 0 {
				draw.Draw(row, row.Rect, source, nextRow, draw.Src)
				nextRow.Y++
				unused = height
			}
			share := min(unused, missing)
			addRow(sums, row.Pix, uint32(share))
			unused -= share
			missing -= share
		}
		shrinkRow(scaled.Pix[y*scaled.Stride:][:scaled.Stride], sums, bounds.Dy())
	}
	return scaled, nil
}

func addRow(sums []uint32, row []uint8, weight uint32) {
	sums = sums[:len(row)] // spares a bounds check for each byte
	for i, value := range row {
		sums[i] += weight * uint32(value)
	}
}

// shrinkRow averages sums across into out. Each sum has a weight of rowWeight.
func shrinkRow(out []uint8, sums []uint32, rowWeight int) {
	const channels = 4
	width := len(out) / channels
	sourceWidth := len(sums) / channels
	scale := 1 / (float64(sourceWidth) * float64(rowWeight))
	unused := width // units of the first pixel in sums
	for ; len(out) > 0; out = out[channels:] {
		var pixel [channels]int64
		for missing := sourceWidth; missing > 0; {
			if unused == 0 {
				sums = sums[channels:]
				unused = width
			}
			share := min(unused, missing)
			for i, sum := range sums[:channels] {
				pixel[i] += int64(share) * int64(sum)
			}
			unused -= share
			missing -= share
		}
		for i, sum := range pixel {
			out[i] = uint8(float64(sum)*scale + 0.5)
		}
	}
}
