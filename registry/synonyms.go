package registry

import (
	"strings"
	"sync"
)

// Each line holds words that people and tool authors use for one idea.
const synonymLines = `
create add make new insert generate build register
delete remove erase drop destroy clear forget discard rid wipe
update edit modify change alter patch replace amend fix set
get fetch retrieve read show view display load see look
list enumerate show
search find lookup query locate look grep discover
run execute launch start invoke trigger evaluate
stop kill terminate cancel abort halt end quit close pause
send post publish submit message notify announce
reply respond answer comment
write save store persist record remember
move rename relocate transfer
copy duplicate clone fork
navigate open visit go browse
click press tap hit
type fill enter input
choose select pick
wait sleep delay
merge combine join
restore resume revert undo rollback reset
check verify validate test inspect audit
deploy release ship publish
download export
upload attach import
summarize summary overview recap digest
translate translation language
calculate compute sum math calculator arithmetic
convert transform conversion
folder directory dir
file document doc
documentation docs manual guide reference
image picture photo pic screenshot
video clip movie film
audio sound music song
chart graph plot diagram visualize
web internet online
website site webpage page url link
browser tab page window
email mail inbox
chat channel conversation thread
user person people member account who profile
issue bug ticket
repository repo codebase
database db sql table
error exception failure warning
log history
config configuration setting preference
info information detail metadata
process program command terminal shell
calendar event meeting schedule appointment
task todo reminder chore
weather forecast temperature rain
location place address map nearby local
price cost bill fee
buy purchase shop shopping product
stock share equity market invest finance
crypto cryptocurrency bitcoin ethereum blockchain
job career employment hiring resume
trip travel vacation hotel flight
food recipe meal restaurant cook diet
house home apartment property estate rent
course learn class lesson study
paper research academic article
news headline
law legal
car vehicle
emoji reaction
dialog popup alert modal
performance speed slow
relation relationship link connect
remember memory recall forget knowledge
resize size viewport dimension
screenshot capture
hover mouse pointer
draw chart generate
extract scrape
spec specification openapi
key token credential secret password
`

// synonyms maps a stem to the others of its lines.
var synonyms = sync.OnceValue(func() map[string][]string {
	table := make(map[string][]string)
	for line := range strings.Lines(synonymLines) {
		for word := range strings.FieldsSeq(line) {
			for other := range strings.FieldsSeq(line) {
				if from, to := stem(word), stem(other); from != to && from != "" && to != "" {
					table[from] = append(table[from], to)
				}
			}
		}
	}
	return table
})
