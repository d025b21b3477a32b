package cloud

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func openBedrock(v variables) (*account, error) {
	profile, unread := readAWSProfile(v)
	region := cmp.Or(v.first("AWS_REGION", "AWS_DEFAULT_REGION"), profile.settings["region"])
	from, err := awsLogin(v, profile, unread)
	if err != nil {
		return nil, err
	}
	if valid, _ := regexp.MatchString(`^[a-z]+(-[a-z]+)+-\d+$`, region); !valid { // it becomes a part of the host
		return nil, errors.New("no region for bedrock; set AWS_REGION to one such as us-east-1")
	}
	var baseNames []string
	if !strings.EqualFold(v.first("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true") {
		baseNames = []string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"}
	}
	return &account{
		baseNames: baseNames,
		base:      "https://bedrock-runtime." + region + ".amazonaws.com",
		login:     from,
		address:   func(c *call) { addressBedrock(c, region) },
		adapt:     adaptBedrock,
		authorize: func(r *http.Request, body []byte, g *grant) error {
			if g.token != "" {
				return showToken(r, body, g)
			}
			keys := aws.Credentials{AccessKeyID: g.AccessKeyID, SecretAccessKey: g.SecretAccessKey, SessionToken: g.SessionToken}
			digest := sha256.Sum256(body)
			return v4.NewSigner().SignHTTP(r.Context(), keys, r, hex.EncodeToString(digest[:]), "bedrock", region, time.Now())
		},
	}, nil
}

// awsLogin looks in the order of AWS's own tools.
func awsLogin(v variables, profile awsProfile, unread error) (login, error) {
	if from, found := v.tokenIn("AWS_BEARER_TOKEN_BEDROCK"); found {
		return from, nil
	}
	keys := &grant{
		AccessKeyID:     v.first("AWS_ACCESS_KEY_ID"),
		SecretAccessKey: v.first("AWS_SECRET_ACCESS_KEY"),
		SessionToken:    v.first("AWS_SESSION_TOKEN"),
	}
	cli := helper{
		source:  "the aws command",
		command: "aws configure export-credentials --format process",
		advice:  "sign in with it, or set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
	}
	saved := profile.settings
	switch {
	case (keys.AccessKeyID == "") != (keys.SecretAccessKey == ""):
		return login{}, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; set both, or neither")
	case keys.AccessKeyID != "":
		return login{source: "AWS_ACCESS_KEY_ID", fixed: keys}, nil
	case unread != nil:
		return login{}, fmt.Errorf("no usable AWS profile: %w; check AWS_PROFILE, AWS_DEFAULT_PROFILE and the files in ~/.aws", unread)
	case cmp.Or(saved["role_arn"], saved["sso_account_id"], v.first("AWS_WEB_IDENTITY_TOKEN_FILE")) != "":
		// Any saved keys are only a step on the way, which the aws command takes.
	case saved["aws_access_key_id"] != "" && saved["aws_secret_access_key"] != "":
		keys.AccessKeyID = saved["aws_access_key_id"]
		keys.SecretAccessKey = saved["aws_secret_access_key"]
		keys.SessionToken = saved["aws_session_token"]
		return login{source: "the AWS profile " + profile.name, fixed: keys}, nil
	case saved["credential_process"] != "":
		cli.source = "the credential_process of the AWS profile " + profile.name
		cli.command = saved["credential_process"]
	}
	return cli.login(v, saved), nil
}

// addressBedrock makes a call one of InvokeModel, InvokeModelWithResponseStream or CountTokens.
func addressBedrock(c *call, region string) {
	model := bedrockModel(rawjson.Text(c.fields.Take("model")), region)
	operation := "invoke"
	if rawjson.Bool(c.fields.Take("stream")) {
		operation = "invoke-with-response-stream"
	}
	c.versionInBody("bedrock-2023-05-31")
	betas := strings.Fields(strings.ReplaceAll(strings.Join(c.header.Values("Anthropic-Beta"), ","), ",", " "))
	if len(betas) > 0 {
		c.header.Del("Anthropic-Beta")
		c.fields.Set("anthropic_beta", rawjson.Marshal(betas))
	}
	if c.counting { // this takes no inference profile, and a whole request
		operation = "count-tokens"
		if _, plain, found := strings.Cut(model, ".anthropic."); found {
			model = "anthropic." + plain
		}
		c.fields.Set("max_tokens", rawjson.Number(max(1024, rawjson.Int(c.fields.Get("thinking"), "budget_tokens")+1)))
		input := fmt.Appendf(nil, `{"invokeModel":{"body":%q}}`, base64.StdEncoding.EncodeToString(c.fields.JSON()))
		c.fields = rawjson.Object{{Key: "input", Value: input}}
	}
	c.url += "/model/" + url.PathEscape(model) + "/" + operation
}
