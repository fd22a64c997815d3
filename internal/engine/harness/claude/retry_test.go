package claude

import (
	"testing"
	"time"
)

func TestAFaultKeepsTheWaitOfItsOwnRetries(t *testing.T) {
	const (
		retry   = `{"type":"system","subtype":"api_retry","retry_delay_ms":30500,"error":"rate_limit"}`
		reply   = `{"type":"assistant","message":{"id":"m","model":"m"}}`
		failure = `{"type":"result","is_error":true,"api_error_status":429}`
	)
	for want, lines := range map[time.Duration][]string{30500 * time.Millisecond: {reply, retry}, 0: {retry, reply}} {
		parse := driver{}.Parser()
		for _, line := range lines {
			parse([]byte(line))
		}
		if got := parse([]byte(failure)).End.Fault.RetryAfter; got != want {
			t.Errorf("after %s the wait is %v, want %v", lines, got, want)
		}
	}
}
