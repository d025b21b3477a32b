package main

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"log"
	"math/rand/v2"
	"sync"
)

// screenshotResult is encoded once, so that later calls leave the processor to the bridge.
var screenshotResult = sync.OnceValue(func() string {
	var file bytes.Buffer
	if err := png.Encode(&file, screenshot()); err != nil {
		log.Fatal(err)
	}
	data := base64.StdEncoding.EncodeToString(file.Bytes())
	return `{"content":[{"type":"image","mimeType":"image/png","data":"` + data + `"}]}`
})

// screenshot draws ragged lines of glyph-sized marks on white, which compress much as a page of text does.
func screenshot() image.Image {
	const width, height, margin, lineHeight, glyphSize = 4032, 3024, 96, 40, 20
	random := rand.New(rand.NewPCG(1, 1))
	page := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(page, page.Bounds(), image.White, image.Point{}, draw.Src)
	for y := margin; y < height-margin; y += lineHeight {
		end := width - margin - random.IntN(width/2)
		for x := margin; x < end; x += glyphSize {
			for range 6 {
				corner := image.Pt(x+random.IntN(glyphSize), y+random.IntN(glyphSize))
				stroke := image.Rect(0, 0, 2+random.IntN(6), 2+random.IntN(6)).Add(corner)
				ink := image.NewUniform(color.Gray{Y: uint8(random.IntN(128))})
				draw.Draw(page, stroke, ink, image.Point{}, draw.Src)
			}
		}
	}
	return page
}
