package translate

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/bmp" // converted
	"golang.org/x/image/draw"
	_ "golang.org/x/image/tiff" // converted
	_ "golang.org/x/image/webp"
)

const (
	// longestSide is safe however many images follow. History cannot be edited
	// later, so an image is shrunk when it is first seen.
	longestSide = 2000
	// largestImage is 5 MB as base64, which every platform takes.
	largestImage = 3_750_000
	mostPixels   = 64 << 20
)

// fitImage returns the image in a format and size that the API takes, with a
// caption if it was scaled. One that fits keeps its bytes.
func fitImage(part Part) (Part, string, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(part.Data))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return part, "", errors.New("it is not an image in a known format")
	}
	if config.Width*config.Height > mostPixels {
		return part, "", fmt.Errorf("%dx%d pixels is too large to scale", config.Width, config.Height)
	}
	source, _, err := image.Decode(bytes.NewReader(part.Data))
	side := max(config.Width, config.Height)
	fits := side <= longestSide && len(part.Data) <= largestImage && format != "bmp" && format != "tiff"
	// Go minds a wrong checksum where other decoders do not; the reference server's own logo has one.
	if fits && (err == nil || errors.Is(err, png.FormatError("invalid checksum"))) {
		part.MediaType = "image/" + format
		return part, "", nil
	} else if err != nil {
		return part, "", fmt.Errorf("the image is damaged (%w)", err)
	}
	for target := min(side, longestSide); ; target = target * 3 / 4 {
		width, height := max(1, config.Width*target/side), max(1, config.Height*target/side)
		if part.Data, part.MediaType, err = encode(scale(source, width, height), format != "jpeg"); err != nil {
			return part, "", err
		}
		if len(part.Data) > largestImage {
			continue
		}
		if target == side {
			return part, "", nil
		}
		return part, fmt.Sprintf("[image scaled from %dx%d to %dx%d]", config.Width, config.Height, width, height), nil
	}
}

func scale(source image.Image, width, height int) *image.RGBA {
	scaled := image.NewRGBA(image.Rect(0, 0, width, height))
	var scaler draw.Scaler = draw.BiLinear // keeps small print legible, at 32 bytes for each pixel of a half-scaled image
	if width*source.Bounds().Dy() > 6<<20 {
		scaler = draw.ApproxBiLinear
	}
	scaler.Scale(scaled, scaled.Bounds(), source, source.Bounds(), draw.Src, nil)
	return scaled
}

func encode(picture *image.RGBA, lossless bool) ([]byte, string, error) {
	var out bytes.Buffer
	if lossless {
		err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, picture)
		if err != nil || out.Len() <= largestImage || !picture.Opaque() {
			return out.Bytes(), "image/png", err
		}
		out.Reset()
	}
	err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: 85})
	return out.Bytes(), "image/jpeg", err
}
