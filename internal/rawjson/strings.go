package rawjson

// MapStrings returns valid JSON with each string, keys included, replaced by what change makes of it.
// key is that of the member whose value it is, or "". All other bytes stay as they are.
func MapStrings(data []byte, change func(key, text string) string) []byte {
	var out []byte
	key, copied := "", 0
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case ',', '{', '[':
			key = ""
		case '"':
			start := at
			for at++; at < len(data)-1 && data[at] != '"'; at++ {
				if data[at] == '\\' {
					at++
				}
			}
			text := Text(data[start : at+1])
			if changed := change(key, text); changed != text {
				out = AppendString(append(out, data[copied:start]...), changed)
				copied = at + 1
			}
			key = text
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}
