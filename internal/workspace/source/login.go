package source

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/git"
)

// logins lists the ways to log in for a target, best first. The zero Login
// leaves it to the user's own Git settings.
func logins(t target.Target) []git.Login {
	if user := t.Login(); user != nil {
		login := git.Login{Origin: origin(t.Locator), User: user.Username()}
		if password, given := user.Password(); given {
			login.Password = password
			return []git.Login{login}
		}
		// A lone name is a token, or else a user whose password a helper knows.
		return []git.Login{login, {Origin: login.Origin, User: login.User, UserOnly: true}}
	}
	if token := cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN")); token != "" && t.Host() == "github.com" {
		return []git.Login{{Origin: "https://github.com", User: "x-access-token", Password: strings.TrimSpace(token)}, {}}
	}
	return []git.Login{{}}
}

// origin is the scheme and host of a URL.
func origin(locator string) string {
	address, err := url.Parse(locator)
	if err != nil {
		return ""
	}
	return address.Scheme + "://" + address.Host
}

// scrub hides secrets, and the user information of any URL: one from the
// user's insteadOf settings may hold a token that we know nothing of.
func scrub(message string, secrets []string) string {
	for word := range strings.FieldsSeq(message) {
		if _, rest, isURL := strings.Cut(word, "://"); isURL && strings.Contains(rest, "@") {
			message = strings.ReplaceAll(message, "://"+rest[:strings.LastIndex(rest, "@")+1], "://")
		}
	}
	for _, secret := range secrets {
		message = strings.ReplaceAll(message, secret, "***")
	}
	return message
}
