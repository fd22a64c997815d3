package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Anthropic's rules for its prompt cache, with the minimum of its Sonnet models.
const (
	writePrice, readPrice = 1.25, 0.1
	fewestCached          = 1024
	lookBack              = 20
	cacheLife             = 5 * time.Minute
	// bytesPerToken stands in for a tokeniser, which Anthropic does not publish.
	bytesPerToken = 4
)

// inputTokens are those of some requests, by how they are priced.
type inputTokens struct{ plain, written, read int }

func (t inputTokens) plus(other inputTokens) inputTokens {
	return inputTokens{t.plain + other.plain, t.written + other.written, t.read + other.read}
}

// billed is what they cost, in tokens at the plain price.
func (t inputTokens) billed() int {
	return t.plain + int(writePrice*float64(t.written)+readPrice*float64(t.read))
}

// prefix is a request up to the end of one block.
type prefix struct {
	digest     [sha256.Size]byte
	bytes      int
	breakpoint bool
	// standing is true while the blocks are tools and instructions, and not yet the conversation.
	standing bool
}

func (p prefix) tokens() int { return p.bytes / bytesPerToken }

// promptCache has the prefixes that were written.
type promptCache map[[sha256.Size]byte]cached

type cached struct{ from, until time.Time }

// charge bills a request that arrives now. What it writes can be read once its reply begins.
func (c promptCache) charge(request []prefix, now, replyBegins time.Time) inputTokens {
	var read, stored int
	for i, p := range request {
		if !p.breakpoint || p.tokens() < fewestCached {
			continue
		}
		for _, earlier := range request[max(i+1-lookBack, 0) : i+1] {
			entry, found := c[earlier.digest]
			if found && !now.Before(entry.from) && now.Before(entry.until) {
				read = max(read, earlier.tokens())
				c[earlier.digest] = cached{entry.from, now.Add(cacheLife)}
			}
		}
		stored = p.tokens()
	}
	for _, p := range request {
		if p.breakpoint && p.tokens() >= fewestCached && !now.Before(c[p.digest].until) {
			c[p.digest] = cached{replyBegins, now.Add(cacheLife)}
		}
	}
	return inputTokens{plain: request[len(request)-1].tokens() - stored, written: stored - read, read: read}
}

// block is a tool's definition or a part of a message. Its fields differ with the API and the client.
type block map[string]any

// blocks are a list of them, or a text that stands for one.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err == nil {
		*b = blocks{{"type": "text", "text": text}}
		return nil
	}
	if err := json.Unmarshal(data, (*[]block)(b)); err != nil {
		return fmt.Errorf("decode a request's blocks: %w", err)
	}
	return nil
}

// prefixes cuts a request to the Messages or the Responses API into blocks, in the order in which they are
// cached. The Responses API caches without being asked, so there every block counts as a breakpoint.
func prefixes(body string) ([]prefix, error) {
	var sent struct {
		Tools, System, Instructions, Input blocks
		Messages                           []struct {
			Role    string
			Content blocks
		}
	}
	if err := json.Unmarshal([]byte(body), &sent); err != nil {
		return nil, fmt.Errorf("decode a request: %w", err)
	}
	var all []prefix
	var last prefix
	add := func(role string, b block) {
		_, marked := b["cache_control"]
		delete(b, "cache_control")
		delete(b, "id") // a model never sees it
		text, _ := json.Marshal(b)
		last = prefix{
			digest: sha256.Sum256(fmt.Append(last.digest[:], role, text)), bytes: last.bytes + textBytes(map[string]any(b)),
			breakpoint: marked || sent.Input != nil, standing: role == "system" || role == "developer",
		}
		all = append(all, last)
	}
	for _, b := range slices.Concat(sent.Tools, sent.System, sent.Instructions) {
		// Claude Code sends this header as a block. It varies with the prompt, and is taken to be no part of it.
		if text, _ := b["text"].(string); !strings.HasPrefix(text, "x-anthropic-billing-header:") {
			add("system", b)
		}
	}
	for _, item := range sent.Input {
		role, _ := item["role"].(string)
		add(role, item)
	}
	for _, message := range sent.Messages {
		for _, b := range message.Content {
			add(message.Role, b)
		}
	}
	return all, nil
}

// textBytes counts the names and texts in decoded JSON, so that no client pays for its way of escaping them.
func textBytes(value any) (bytes int) {
	switch v := value.(type) {
	case string:
		return len(v)
	case []any:
		for _, item := range v {
			bytes += textBytes(item)
		}
		return bytes
	case map[string]any:
		for name, item := range v {
			bytes += len(name) + textBytes(item)
		}
		return bytes
	}
	return len(fmt.Sprint(value))
}
