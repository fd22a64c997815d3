package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// requestOf has a block of 1,000 tokens for each letter. A capital one is a breakpoint.
func requestOf(t *testing.T, letters string) []prefix {
	var parts []string
	for letter := range strings.SplitSeq(letters, "") {
		mark := ""
		if letter != strings.ToLower(letter) {
			mark = `,"cache_control":{"type":"ephemeral"}`
		}
		text := strings.Repeat(strings.ToLower(letter), 1000*bytesPerToken-len("text"))
		parts = append(parts, fmt.Sprintf(`{"text":%q%s}`, text, mark))
	}
	request, err := prefixes(`{"messages":[{"role":"user","content":[` + strings.Join(parts, ",") + `]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestTheMockBillsByTheCachesRules(t *testing.T) {
	const replied = 2 * time.Second
	far := "ab" + strings.Repeat("c", 18)
	for name, c := range map[string]struct {
		first, second string
		after         time.Duration
		want          inputTokens
	}{
		"a conversation reads its last request":  {"aB", "abCd", replied, inputTokens{1000, 1000, 2000}},
		"nothing is cached unasked":              {"ab", "abC", replied, inputTokens{written: 3000}},
		"nothing is read unasked":                {"aB", "abc", replied, inputTokens{plain: 3000}},
		"only a breakpoint's prefix is stored":   {"abC", "abD", replied, inputTokens{written: 3000}},
		"a short prefix is not stored":           {"A", "AB", replied, inputTokens{written: 2000}},
		"a change loses all after it":            {"aBcD", "aBxD", replied, inputTokens{written: 2000, read: 2000}},
		"an entry waits for the reply to begin":  {"aB", "aB", 0, inputTokens{written: 2000}},
		"an entry expires":                       {"aB", "aB", cacheLife, inputTokens{written: 2000}},
		"twenty blocks are searched":             {"aB", far + "D", replied, inputTokens{0, 19000, 2000}},
		"the twenty-first is too far to be seen": {"aB", far + "cD", replied, inputTokens{0, 22000, 0}},
	} {
		cache, now := promptCache{}, time.Now()
		cache.charge(requestOf(t, c.first), now, now.Add(time.Second))
		now = now.Add(c.after)
		if got := cache.charge(requestOf(t, c.second), now, now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if got := (inputTokens{plain: 100, written: 100, read: 100}).billed(); got != 235 {
		t.Errorf("100 tokens of each kind cost %d", got)
	}
}
