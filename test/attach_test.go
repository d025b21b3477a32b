package test

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func blankPNG(width, height int) string {
	var out bytes.Buffer
	if err := png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		panic(err)
	}
	return out.String()
}

func TestAttachments(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Write(t, u.dir+"/wide.jpg", blankPNG(4000, 10))
	testkit.Write(t, u.dir+"/report", string(standin.PDF(1, "text")))
	testkit.Write(t, u.dir+"/cars.png", "BMW, Kia")
	u.ok("ask", "-a", "wide.jpg", "--attach", "report", "-a", "cars.png", "compare these")
	testkit.Equal(t, len(u.lastRequest().Messages), 1)
	testkit.Contains(t, u.sentField("messages"), "scaled from 4000x10 to 2000x5", `"image/png"`, `"application/pdf"`,
		`"data":"BMW, Kia"`, "compare these")
	testkit.Contains(t, u.ok("history"), "compare these")
	testkit.Contains(t, u.ok("history", "show", u.latestID()),
		"[wide.jpg]", "[image, image/png]", "[document report, application/pdf]", "[document cars.png, text/plain]")

	u.piping(blankPNG(10, 10)).ok("ask", "what is this?")
	testkit.Contains(t, u.sentField("messages"), `"image/png"`, "what is this?")
	u.piping(string(standin.PDF(1, "text"))).ok("ask")
	testkit.Contains(t, u.sentField("messages"), `"application/pdf"`)

	u.piping("first\nsecond\n").ok("chat", "-a", "wide.jpg")
	testkit.Equal(t, u.lastRequest().Last().String(), "second")
	testkit.Equal(t, strings.Count(u.sentField("messages"), `"image/png"`), 1)
}

func TestWrongAttachmentsCostNoRequest(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	const archive = "PK\x03\x04\x00\xff"
	for content, want := range map[string]string{
		archive:                 "it is not an image",
		"":                      "it is empty",
		blankPNG(100, 100)[:60]: "the image is damaged",
		"%PDF-1.4 cut":          "not a whole PDF",
	} {
		testkit.Write(t, u.dir+"/file", content)
		u.start("ask", "-a", "file", "go").exits(2, "cannot attach file", want)
	}
	u.start("ask", "-a", "missing", "go").exits(2, "no such file")
	u.start("ask", "-a", ".", "go").exits(2, "is a directory")
	u.piping(archive).start("ask", "go").exits(2, "stdin is not UTF-8 text, an image or a PDF")
	u.piping(blankPNG(10, 10)).start("chat").exits(2, "--attach FILE")
	testkit.Equal(t, len(u.api.Requests()), 0)
}
