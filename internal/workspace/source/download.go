package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/git"
)

const (
	maxRedirects = 10
	maxNameBytes = 120
)

// download fetches one document, once.
func (p policy) download(ctx context.Context, t target.Target, into *tree) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(p.stall, func() { cancel(p.stalled()) })
	defer watchdog.Stop()

	slog.Debug("download a document", "target", t.Identity)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.Locator, nil)
	if err != nil {
		return fmt.Errorf("prepare the download: %w", err)
	}
	request.Close = true
	request.URL.RawQuery = cmp.Or(t.SignedQuery(), request.URL.RawQuery)
	request.Header.Set("User-Agent", "drover")
	if user := t.Login(); user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := (&http.Client{CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return networkFault(ctx, err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		fault := unavailable("%s answered %d %s", t.Locator, code, http.StatusText(code))
		fault.LoginRefused = code == http.StatusUnauthorized || code == http.StatusForbidden
		fault.transient = code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
		return fault
	}
	if response.ContentLength > p.documentBytes {
		return p.tooLarge()
	}
	into.fetched = &fetched{asked: request.URL, final: response.Request.URL}
	name := fileName(request.URL.Path, response.Header.Get("Content-Type"))
	err = into.addFile(name, git.ModeFile, &body{ctx: ctx, policy: p, reader: response.Body, watchdog: watchdog})
	if err != nil && into.root != "" {
		_ = os.Remove(filepath.Join(into.root, name))
	}
	return err
}

// checkRedirect keeps credentials with the server that they were meant for.
func checkRedirect(request *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	request.Header.Del("Referer") // it would carry a signed query
	if request.URL.Host != first.Host {
		request.Header.Del("Authorization")
	}
	switch {
	case len(earlier) > maxRedirects:
		return unavailable("the URL redirects more than %d times", maxRedirects)
	case first.Scheme == "https" && request.URL.Scheme != "https":
		return unavailable("the URL redirects from https to %s", request.URL.Scheme)
	}
	return nil
}

func networkFault(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if fault, ok := errors.AsType[*Unavailable](err); ok {
		return fault
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which may be signed
	}
	fault := unavailable("the download failed: %s", oneLine(err.Error()))
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	fault.transient = !untrusted
	return fault
}

// body is a response that is bounded in size and in silence.
type body struct {
	policy
	ctx      context.Context
	reader   io.Reader
	watchdog *time.Timer
	size     int64
}

func (b *body) Read(data []byte) (int, error) {
	n, err := b.reader.Read(data)
	b.watchdog.Reset(b.stall)
	b.size += int64(n)
	if b.size > b.documentBytes {
		return 0, b.tooLarge()
	}
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	if err != nil {
		return n, networkFault(b.ctx, err)
	}
	return n, nil
}

// fileName makes a plain name from a URL's path. Agents' tools choose a reader
// by the extension, so the common ones are supplied.
func fileName(urlPath, contentType string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, path.Base(urlPath))
	name = strings.ToValidUTF8(name[max(0, len(name)-maxNameBytes):], "")
	name = cmp.Or(strings.Trim(name, ".-"), "document")
	mediaType, _, _ := mime.ParseMediaType(contentType)
	switch extension := strings.ToLower(path.Ext(name)); {
	case mediaType == "application/pdf" && extension != ".pdf":
		return name + ".pdf"
	case mediaType == "text/html" && extension != ".html" && extension != ".htm":
		return name + ".html"
	}
	return name
}
