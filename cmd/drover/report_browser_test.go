package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// browserPage is a page in headless Chromium. Its test fails if the page throws,
// breaks its security policy, or asks for anything that is not from its own file or server.
type browserPage struct {
	t   testing.TB
	ctx context.Context
}

func openInBrowser(t testing.TB, address string) browserPage {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	agenttest.Require(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.WindowSize(1300, 800),
		chromedp.WSURLReadTimeout(3*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var mu sync.Mutex
	var faults []string
	var loaded bool
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		mu.Lock()
		defer mu.Unlock()
		if len(faults) > 0 || !loaded {
			t.Errorf("the page's own request was seen: %v; its faults:\n%s", loaded, strings.Join(faults, "\n"))
		}
	})
	err = chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if url := e.Request.URL; strings.HasPrefix(url, address) {
				loaded = true
			} else if !strings.HasPrefix(url, "data:image/svg+xml") && !sameServer(url, address) {
				faults = append(faults, "it asked for "+url)
			}
		case *runtime.EventExceptionThrown:
			faults = append(faults, e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				faults = append(faults, e.Entry.Text)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	p := browserPage{t, ctx}
	p.do(chromedp.Navigate(address))
	return p
}

func (p browserPage) do(action chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, action); err != nil {
		p.t.Fatal(err)
	}
}

func (p browserPage) eval(expression string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p browserPage) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// shows waits until the texts of the elements that match, each between bars, contain want.
func (p browserPage) shows(selector, want string) {
	p.t.Helper()
	var got string
	if !drovertest.Eventually(func() bool {
		const texts = `[...document.querySelectorAll(%q)].map((node) => "|" + node.textContent).join("") + "|"`
		got = p.eval(fmt.Sprintf(texts, selector))
		return strings.Contains(got, want)
	}) {
		p.t.Fatalf("%s shows %q, want %q", selector, got, want)
	}
}

// click waits for the first element that matches and has the text, and clicks it.
func (p browserPage) click(selector, text string) {
	p.t.Helper()
	p.shows(selector, text)
	const click = `[...document.querySelectorAll(%q)].find((node) => node.textContent.includes(%q)).click()`
	p.eval(fmt.Sprintf(click, selector, text))
}

// isInert fails if text has become an element, a script or a link to one.
func (p browserPage) isInert() {
	p.t.Helper()
	const check = `[window.ran, ...document.querySelectorAll("img, iframe, [onerror], ` +
		`#detail script, a:not([href^=http], [download])")].map(String)`
	if got := p.eval(check); got != "undefined" {
		p.t.Errorf("an agent's text came alive: %s", got)
	}
}
