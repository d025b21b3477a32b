package store

import (
	"bytes"
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Trust is what the user has agreed to for a project's file, or for a folder.
type Trust struct {
	// Digest is that of the file's content.
	Digest string `json:"digest,omitzero"`
	// Secrets are the stored secrets that the file may use.
	Secrets []string `json:"secrets,omitempty"`
	// Servers are the user's own entries that may take their code from the folder.
	Servers []string `json:"servers,omitempty"`
	// Restrictions are those of the content that was trusted.
	Restrictions Restrictions `json:"restrictions,omitzero"`
	// Beside are the files of other clients' settings beside it that restrict its servers.
	Beside []string `json:"beside,omitempty"`
}

// Equal reports whether both are stored alike.
func (t Trust) Equal(other Trust) bool {
	return bytes.Equal(rawjson.Marshal(t), rawjson.Marshal(other))
}

// Covers reports whether the file was trusted with this content.
func (t Trust) Covers(content []byte) bool { return t.Digest == Digest(content) }

// UnmarshalJSON also reads format version 1, which had only the digest.
func (t *Trust) UnmarshalJSON(data []byte) error {
	if rawjson.Kind(data) == '"' {
		return rawjson.Unmarshal(data, &t.Digest)
	}
	type fields Trust
	return rawjson.Unmarshal(data, (*fields)(t))
}

// Trusts has each [Trust] by the path of its file or folder.
type Trusts map[string]Trust

func (Trusts) formatVersion() int { return 2 }

// Files returns the path of every project's file that was trusted with any content.
func (t Trusts) Files() []string {
	isFolder := func(path string) bool { return t[path].Digest == "" }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), isFolder)
}

// TrustFile is the file that changes with [Dir.Trusts].
func (d Dir) TrustFile() string { return d.Path("trust.json") }

// Trusts returns all that the user has agreed to.
func (d Dir) Trusts() Trusts {
	trusts, _ := d.ReadTrusts() // unreadable trust is none
	return trusts
}

// ReadTrusts is [Dir.Trusts] for those who must not miss a restriction.
func (d Dir) ReadTrusts() (Trusts, error) { return load[Trusts](d.TrustFile()) }

// CompleteTrust stores what is known of a file's content, if that is still the one that is trusted.
func (d Dir) CompleteTrust(path string, known Trust) error {
	return updateMap(d.TrustFile(), func(all Trusts) {
		if trust := all[path]; trust.Digest == known.Digest {
			trust.Restrictions = known.Restrictions
			trust.Beside = known.Beside
			all[path] = trust
		}
	})
}

// SetTrust records what was agreed to for a file or a folder. The zero value withdraws that.
func (d Dir) SetTrust(path string, trust Trust) error {
	return updateMap(d.TrustFile(), func(all Trusts) {
		all[path] = trust
		if trust.Digest == "" && len(trust.Servers) == 0 {
			delete(all, path)
		}
	})
}
