package standin

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // the formats that the API takes
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"strings"

	_ "golang.org/x/image/webp" // likewise
)

// Unreadable marks a file that the API cannot process. An image or a document whose bytes hold it
// gets a 400 with the code media_processing_failed and the block's path.
const Unreadable = "(unreadable)"

// PDF returns a small PDF with that many pages. Each shows text, whose bytes are in the file as they are,
// so its parentheses must be balanced.
func PDF(pages int, text string) []byte {
	const firstPage = 5
	const layout = "/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
	var kids []string
	for i := range pages {
		kids = append(kids, fmt.Sprintf("%d 0 R", firstPage+i))
	}
	drawing := "BT /F1 12 Tf 72 720 Td (" + text + ") Tj ET"
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] %s >>", pages, strings.Join(kids, " "), layout),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(drawing), drawing),
	}
	for range pages {
		objects = append(objects, "<< /Type /Page /Parent 2 0 R /Contents 4 0 R >>")
	}
	file := []byte("%PDF-1.4\n")
	table := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, body := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, body)
	}
	const trailer = "%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n"
	return fmt.Appendf(file, trailer, table, len(objects)+1, len(file))
}

var pageObject = regexp.MustCompile(`/Type\s*/Page\b`)

// pages counts the pages of a PDF, as far as they show without decompression. Other sources have none.
func (s *Source) pages() int {
	if s.MediaType != "application/pdf" {
		return 0
	}
	return max(1, len(pageObject.FindAllIndex(s.Data, -1)))
}

func (s *Source) tokens() int {
	if s.Type == "text" || s.Type == "content" {
		return len(s.Data) / bytesPerToken
	}
	return max(1, s.pages()) * tokensPerFile
}

// A file is an image or a document, with its place in the request.
type file struct {
	Part
	path string
}

func filesIn(content Content, parent string) (files []file) {
	for i, part := range content {
		path := fmt.Sprintf("%s.content.%d", parent, i)
		if part.isFile() {
			files = append(files, file{part, path})
		}
		files = append(files, filesIn(part.Content, path)...)
	}
	return files
}

func (r *Request) checkFiles() *Refusal {
	var files []file
	for i, message := range r.Messages {
		files = append(files, filesIn(message.Content, fmt.Sprintf("messages.%d", i))...)
	}
	var unreadable []string
	var images, pages int
	for _, file := range files {
		if bytes.Contains(file.Source.Data, []byte(Unreadable)) {
			unreadable = append(unreadable, file.path)
		}
		if file.Type == "image" {
			images++
		}
		pages += file.Source.pages()
	}
	most := r.traits().mostFiles()
	switch {
	case unreadable != nil:
		refusal := rejected("%s: the file could not be processed", unreadable[0])
		refusal.details = object{"error_code": "media_processing_failed", "paths": unreadable}
		return refusal
	case pages > most:
		return rejected("A maximum of %d PDF pages may be provided.", most)
	case images > most:
		return invalid("there are too many images: at most %d may be provided", most)
	}
	for _, file := range files {
		if problem := file.check(images); problem != "" {
			return invalid("%s: %s", file.path, problem)
		}
	}
	return nil
}

// check returns "", or what is wrong with a file in a request of that many images.
func (f file) check(images int) string {
	source := f.Source
	if source.Type != "base64" {
		return ""
	}
	if f.Type == "document" {
		if source.MediaType != "application/pdf" || !bytes.HasPrefix(source.Data, []byte("%PDF")) {
			return "the PDF is not valid"
		}
		return ""
	}
	side := 8000
	if images > 20 {
		side = 2000
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(source.Data))
	switch {
	case err != nil || "image/"+format != source.MediaType || format == "bmp" || format == "tiff":
		return "image does not match the provided media type " + source.MediaType
	case len(source.Data) > 10<<20*3/4 || max(config.Width, config.Height) > side:
		return "the image is too large"
	}
	return ""
}
