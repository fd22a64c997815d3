package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
)

// greeting is the path at which a page that has no pass learns which start of the server it has.
const greeting = "hello"

// keys are what lets a request in.
//
// An open page goes on asking after its server has ended, and anyone may take the port then. So
// its requests carry not the secret but a pass, which it works out from the secret and which is
// good for one start of the server. It believes only answers that prove knowledge of the secret.
// feed.js is the other half.
type keys struct {
	secret string
	// start is new at each start of the server, and is no secret.
	start string
	pass  string
}

func newKeys(secret string) keys {
	k := keys{secret: secret, start: rand.Text()}
	k.pass = k.sign("pass " + k.start)
	return k
}

func (k keys) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(k.secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (k keys) admits(offered string) bool {
	is := func(key string) bool { return subtle.ConstantTimeCompare([]byte(offered), []byte(key)) == 1 }
	return is(k.secret) || is(k.pass)
}

// prove answers a request's challenge. Anyone may ask, since no proof is a pass.
func (k keys) prove(header http.Header, r *http.Request) {
	if challenge := r.Header.Get("Drover-Challenge"); challenge != "" {
		header.Set("Drover-Start", k.start)
		header.Set("Drover-Proof", k.sign("proof "+k.start+" "+challenge))
	}
}
