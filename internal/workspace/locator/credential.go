package locator

import (
	"net/url"
	"path"
	"strings"

	"github.com/drover-cli/drover/internal/model/target"
)

// documentURL makes the target for a document on the web. Its credential is
// the URL's user information, then "?" and the query if that is signed.
func documentURL(address *url.URL) (target.Target, error) {
	host, err := hostOf(address)
	if err != nil {
		return target.Target{}, err
	}
	t := target.Target{Kind: target.Documents, Name: path.Base(address.Path), Credential: address.User.String()}
	if t.Name == "." || t.Name == "/" {
		t.Name = host
	}
	clean := url.URL{Scheme: address.Scheme, Host: host, Path: address.Path, RawPath: address.RawPath}
	clean.RawQuery = publicQuery(address.RawQuery)
	if clean.Path == "" {
		clean.Path = "/"
	}
	if clean.RawQuery != address.RawQuery {
		t.Credential += "?" + address.RawQuery
	}
	t.Locator = clean.String()
	t.Identity = documentsPrefix + t.Locator
	return t, nil
}

// publicQuery drops secrets from a query, and with them the parameters that
// change at each signing, so that a link signed anew is the same target.
func publicQuery(query string) string {
	var public []string
	signed := false
	for pair := range strings.SplitSeq(query, "&") {
		key, _, _ := strings.Cut(strings.ToLower(pair), "=")
		switch {
		case NamesSecret(key):
			signed = true
		case !isSigningKey(key):
			public = append(public, pair)
		}
	}
	if !signed {
		return query
	}
	return strings.Join(public, "&")
}

var secretKeyEndings = []string{
	"token", "signature", "secret", "password", "credential", "apikey", "api_key", "api-key", "access_key",
}

// NamesSecret reports whether a parameter or a column is, by its name, a credential.
func NamesSecret(name string) bool {
	key := strings.ToLower(name)
	for _, ending := range secretKeyEndings {
		if strings.HasSuffix(key, ending) {
			return true
		}
	}
	return key == "sig" || key == "jwt" || key == "auth" || key == "rlkey"
}

func isSigningKey(key string) bool {
	switch key {
	case "expires", "policy", "key-pair-id", "awsaccesskeyid", "googleaccessid",
		"se", "st", "sp", "sv", "sr", "ss", "si", "srt", "spr", "sip", "skoid", "sktid", "skt", "ske", "sks", "skv":
		return true
	}
	return strings.HasPrefix(key, "x-amz-") || strings.HasPrefix(key, "x-goog-")
}

// Redact returns what the user typed without any part that may be a
// credential. It errs on the side of hiding, since the text may not parse.
func Redact(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	switch {
	case isURL && isWord(scheme, "+-"):
		scheme += "://"
	case !isURL && isExplicitPath(text):
		return text
	default:
		scheme, rest = "", text
	}
	at := strings.LastIndex(rest, "@")
	query := strings.IndexAny(rest, "?#")
	if query >= 0 {
		rest = rest[:query+1] + "***"
	}
	switch {
	case query >= 0 && at > query:
		rest = "***"
	case at >= 0 && rest[:at] != "git":
		rest = "***" + rest[at:]
	}
	return scheme + rest
}
