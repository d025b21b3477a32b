package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func openVertex(v variables) (*account, error) {
	from, file, err := googleLogin(v)
	if err != nil {
		return nil, err
	}
	project := cmp.Or(v.first("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"), file.Text("project_id"))
	if project == "" {
		return nil, errors.New("no project for vertex; set ANTHROPIC_VERTEX_PROJECT_ID")
	}
	region := v.first("CLOUD_ML_REGION")
	if valid, _ := regexp.MatchString(`^[a-z][a-z0-9-]+$`, region); !valid { // it becomes a part of the host
		return nil, errors.New("no region for vertex; set CLOUD_ML_REGION to one such as global or us-east5")
	}
	host := region + "-aiplatform.googleapis.com"
	switch region {
	case "global":
		host = "aiplatform.googleapis.com"
	case "us", "eu":
		host = "aiplatform." + region + ".rep.googleapis.com"
	}
	models := "/v1/projects/" + url.PathEscape(project) + "/locations/" + region + "/publishers/anthropic/models/"
	address := func(c *call) {
		c.url = strings.TrimSuffix(c.url, "/v1") + models // the SDKs differ on whether a base URL has that
		c.versionInBody("vertex-2023-10-16")
		model := vertexModel(rawjson.Text(c.fields.Take("model")))
		switch {
		case c.counting:
			c.fields.Set("model", rawjson.String(model))
			c.url += "count-tokens:rawPredict"
		case rawjson.Bool(c.fields.Get("stream")):
			c.url += url.PathEscape(model) + ":streamRawPredict"
		default:
			c.url += url.PathEscape(model) + ":rawPredict"
		}
	}
	return &account{base: "https://" + host, login: from, address: address, authorize: showToken}, nil
}

// googleLogin finds the caller's application default credentials, and returns their file too.
func googleLogin(v variables) (login, rawjson.Object, error) {
	if from, found := v.tokenIn("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"); found {
		return from, nil, nil
	}
	const named = "GOOGLE_APPLICATION_CREDENTIALS"
	path := v.file(named, "")
	if v[named] == "" {
		path = filepath.Join("/", v.file("CLOUDSDK_CONFIG", ".config/gcloud"), "application_default_credentials.json")
	}
	text, err := os.ReadFile(path)
	if v[named] != "" && (err != nil || rawjson.CheckSyntax(text) != nil) {
		return login{}, nil, fmt.Errorf("no JSON file at the path in %s; set it to that of a key's file", named)
	}
	file := rawjson.Parse(text)
	if kind := file.Text("type"); kind != "service_account" && kind != "authorized_user" {
		return helper{
			source:  "the gcloud command",
			command: "gcloud auth application-default print-access-token",
			advice:  "run `gcloud auth application-default login`, or set " + named,
		}.login(v, text), file, nil
	}
	return login{
		source:  path,
		secrets: []string{file.Text("private_key"), file.Text("refresh_token"), file.Text("client_secret")},
		fetch:   func(ctx context.Context, send sender) (*grant, error) { return googleToken(ctx, send, path, file) },
		key:     keyOf(text, proc.InheritedFrom(v)),
	}, file, nil
}

// googleToken trades a service account's key, or a user's refresh token, for an access token.
func googleToken(ctx context.Context, send sender, path string, file rawjson.Object) (*grant, error) {
	client := &http.Client{
		Transport:     within{ctx, send},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	tokenURL := cmp.Or(file.Text("token_uri"), "https://oauth2.googleapis.com/token")
	source := (&jwt.Config{
		Email:        file.Text("client_email"),
		PrivateKey:   []byte(file.Text("private_key")),
		PrivateKeyID: file.Text("private_key_id"),
		Scopes:       []string{"https://www.googleapis.com/auth/cloud-platform"},
		TokenURL:     tokenURL,
	}).TokenSource(ctx)
	if file.Text("type") == "authorized_user" {
		source = (&oauth2.Config{
			ClientID:     file.Text("client_id"),
			ClientSecret: file.Text("client_secret"),
			Endpoint:     oauth2.Endpoint{TokenURL: tokenURL, AuthStyle: oauth2.AuthStyleInParams},
		}).TokenSource(ctx, &oauth2.Token{RefreshToken: file.Text("refresh_token")})
	}
	token, err := source.Token()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answer.Response.StatusCode < 500 {
		return nil, refused("Google gave no token for %s: %s; sign in again, or use another key", path, answer.Body)
	}
	if err != nil {
		return nil, fmt.Errorf("no token for %s: %w", path, err)
	}
	return &grant{token: token.AccessToken, Expiration: token.Expiry}, nil
}

// within sends requests in a context, which package jwt does not do.
type within struct {
	ctx  context.Context
	send sender
}

func (w within) RoundTrip(r *http.Request) (*http.Response, error) {
	return w.send(r.WithContext(w.ctx))
}
