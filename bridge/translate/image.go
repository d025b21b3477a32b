package translate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/bmp"  // converted
	_ "golang.org/x/image/tiff" // converted
	_ "golang.org/x/image/webp"
)

const (
	// longestSide is safe however many images follow. History cannot be edited
	// later, so an image is shrunk when it is first seen.
	longestSide = 2000
	// largestImage is 5 MB as base64, which every platform takes.
	largestImage = 3_750_000

	// An image past one of these is not decoded.
	mostPixels       = 64 << 20
	longestSource    = 1 << 20
	mostDecodedBytes = 384 << 20

	// iconPixels is the size up to which an image waits for nothing.
	iconPixels = 256 * 256
	// mostLatePixels bounds the small images that are still checked once the context has ended.
	mostLatePixels = 2 * longestSide * longestSide
)

// A header is what an image's first bytes say of it.
type header struct {
	image.Config
	format string
}

func (h header) side() int { return max(h.Width, h.Height) }

// decodedBytes estimates the memory that decoding takes.
func (h header) decodedBytes(data []byte) int64 {
	const pngInterlace = 28 // the offset of that field
	perPixel := int64(4)
	switch {
	case h.ColorModel == color.RGBA64Model || h.ColorModel == color.NRGBA64Model:
		perPixel = 8
	case h.format == "jpeg" && bytes.Contains(data, []byte{0xff, 0xc2}):
		perPixel = 15 // a progressive image keeps all its coefficients
	}
	if h.format == "png" && data[pngInterlace] != 0 {
		perPixel *= 2 // each pass is an image of its own
	}
	return perPixel * int64(h.Width) * int64(h.Height)
}

// fitImage returns the image in a format and size that the API takes, with a
// caption if it was scaled. One that fits keeps its bytes.
func (c *conversion) fitImage(part Part) (Part, string, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(part.Data))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return part, "", errors.New("it is not an image in a known format")
	}
	h := header{
		Config: config,
		format: format,
	}
	if h.side() > longestSource || h.Width*h.Height > mostPixels || h.decodedBytes(part.Data) > mostDecodedBytes {
		return part, "", fmt.Errorf("%dx%d pixels is too large to scale", h.Width, h.Height)
	}
	small := h.side() <= longestSide && len(part.Data) <= largestImage
	if !small {
		return c.rewriteLarge(part, h)
	}
	if c.ctx.Err() != nil {
		c.latePixels += h.Width * h.Height
	}
	if c.latePixels > mostLatePixels {
		return part, "", errStopped
	}
	if h.Width*h.Height > iconPixels {
		leave := lanes().checking.wait(1)
		defer leave()
	}
	if format == "bmp" || format == "tiff" {
		return rewrite(context.WithoutCancel(c.ctx), part, h)
	}
	part.MediaType = "image/" + format
	return part, "", checkImage(part.Data)
}

func checkImage(data []byte) error {
	_, _, err := image.Decode(bytes.NewReader(data))
	// Go minds a wrong checksum where other decoders do not; the reference server's own logo has one.
	if err == nil || errors.Is(err, png.FormatError("invalid checksum")) {
		return nil
	}
	return damaged(err)
}

func damaged(err error) error { return fmt.Errorf("the image is damaged (%w)", err) }

func (c *conversion) rewriteLarge(part Part, h header) (Part, string, error) {
	const outputBytes = 4*longestSide*longestSide + 2*largestImage
	leave, err := c.takeTurn()
	if err != nil {
		return part, "", err
	}
	defer leave()
	free, err := lanes().pixels.enter(c.ctx, h.decodedBytes(part.Data)+outputBytes)
	if err != nil {
		return part, "", err
	}
	defer free()
	fitted, caption, err := rewrite(c.ctx, part, h)
	if err != nil && c.ctx.Err() != nil {
		return part, "", errStopped
	}
	return fitted, caption, err
}

// rewrite encodes the image anew, as large as the limits allow.
func rewrite(ctx context.Context, part Part, h header) (Part, string, error) {
	source, _, err := image.Decode(&imageReader{ctx, bytes.NewReader(part.Data)})
	if err != nil {
		return part, "", damaged(err)
	}
	// A GIF's first frame may be smaller than its header says.
	size := source.Bounds().Size()
	side := max(size.X, size.Y)
	if source.Bounds().Empty() {
		return part, "", damaged(errors.New("it has no pixels"))
	}
	for target := min(side, longestSide); ; target = target * 3 / 4 {
		width := max(1, size.X*target/side)
		height := max(1, size.Y*target/side)
		scaled, err := shrink(ctx, source, width, height)
		if err != nil {
			return part, "", err
		}
		part.Data, part.MediaType, err = encode(ctx, scaled, h.format != "jpeg")
		switch {
		case errors.Is(err, errOverLimit):
			continue
		case err != nil || target == side:
			return part, "", err
		}
		return part, fmt.Sprintf("[image scaled from %dx%d to %dx%d]", size.X, size.Y, width, height), nil
	}
}

// encode fails with errOverLimit if the picture takes too many bytes at this size.
func encode(ctx context.Context, picture *image.RGBA, lossless bool) (data []byte, mediaType string, err error) {
	out := &imageWriter{ctx: ctx}
	if lossless {
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		err = encoder.Encode(out, picture)
		if !errors.Is(err, errOverLimit) || !picture.Opaque() {
			return out.data.Bytes(), "image/png", err
		}
		out.data.Reset()
	}
	err = jpeg.Encode(out, picture, &jpeg.Options{Quality: 85})
	return out.data.Bytes(), "image/jpeg", err
}
