package store

import (
	"crypto/rand"
	"slices"
)

// A ProfileID tells a profile from one of the same name in another config.
type ProfileID struct {
	File string `json:"file"`
	Name string `json:"name"`
}

type profileToken struct {
	Profile ProfileID `json:"profile"`
	Token   string    `json:"token"`
}

// ProfileTokensFile returns the path of the file that changes with [Dir.ProfileTokens].
func (d Dir) ProfileTokensFile() string { return d.Path("profile-tokens.json") }

// ProfileTokens returns the tokens that were made for profiles.
func (d Dir) ProfileTokens() (map[ProfileID]string, error) {
	stored, err := load[[]profileToken](d.ProfileTokensFile())
	if err != nil {
		return nil, err
	}
	tokens := make(map[ProfileID]string)
	for _, each := range stored {
		tokens[each.Profile] = each.Token
	}
	return tokens, nil
}

// ProfileToken returns a profile's token, and makes it if there is none.
func (d Dir) ProfileToken(id ProfileID) (token string, err error) {
	err = update(d.ProfileTokensFile(), func(stored *[]profileToken) error {
		if at := slices.IndexFunc(*stored, func(each profileToken) bool { return each.Profile == id }); at >= 0 {
			token = (*stored)[at].Token
			return nil
		}
		token = "mcpb_" + rand.Text()
		*stored = append(*stored, profileToken{Profile: id, Token: token})
		return nil
	})
	return token, err
}

// DeleteProfileToken ends a profile's token, and reports whether it had one.
func (d Dir) DeleteProfileToken(id ProfileID) (found bool, err error) {
	err = update(d.ProfileTokensFile(), func(stored *[]profileToken) error {
		before := len(*stored)
		*stored = slices.DeleteFunc(*stored, func(each profileToken) bool { return each.Profile == id })
		found = len(*stored) < before
		return nil
	})
	return found, err
}
