package main

import (
	"fmt"
	"math"
	"strings"
)

// chart draws each ratio as a bar on a logarithmic scale.
func chart(outcomes []outcome) []byte {
	const left, perDecade, rowHeight, top = 230, 230, 28, 44
	x := func(ratio float64) float64 { return left + perDecade*math.Log10(max(ratio, 1)) }
	bottom := top + rowHeight*len(outcomes)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="820" height="%d" font-family="sans-serif" font-size="13" fill="#24292f">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Times faster than the fastest peer (log scale)</text>
`, bottom+30)
	for _, ratio := range []float64{1, 2, 5, 10, 20, 50} {
		svg = fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="#d8dee4"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%[5]gx</text>`+"\n", x(ratio), top-6, bottom, bottom+18, ratio)
	}
	for i, o := range outcomes {
		y := top + rowHeight*i
		peer, _, _ := strings.Cut(o.peer, " ")
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="18" fill="#2f6fba"/>`,
			left-10, y+14, o.work, left, y, x(o.ratio)-left)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%.1fx %s</text>`+"\n", x(o.ratio)+8, y+14, o.ratio, peer)
	}
	return append(svg, "</svg>\n"...)
}
