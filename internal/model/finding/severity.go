package finding

import "strings"

// Rank orders the usual names of severities. One that is unknown or absent is Unranked.
type Rank int

// The ranks, gravest first.
const (
	Critical Rank = iota
	High
	Medium
	Unranked
	Low
	Info
)

// RankOf is the rank of a severity.
func RankOf(severity string) Rank {
	switch strings.ToLower(severity) {
	case "critical", "blocker", "p0":
		return Critical
	case "high", "error", "major", "severe", "p1":
		return High
	case "medium", "moderate", "warning", "p2":
		return Medium
	case "low", "minor", "p3":
		return Low
	case "info", "informational", "note", "none", "trivial", "nit":
		return Info
	}
	return Unranked
}
