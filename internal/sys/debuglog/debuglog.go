// Package debuglog turns on the debug log, which the rest of drover writes with slog.Debug.
package debuglog

import (
	"io"
	"log/slog"
	"os"
)

// Variable asks for the debug log. Drover's child processes inherit it.
const Variable = "DROVER_DEBUG"

// Wanted reports whether the user has asked for the debug log.
func Wanted() bool {
	value := os.Getenv(Variable)
	return value != "" && value != "0"
}

// Start sends the debug log to w, if it is wanted. Several processes may share
// one file, so each line names its process.
func Start(w io.Writer, process string) {
	if !Wanted() {
		return
	}
	handler := slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug})
	slog.SetDefault(slog.New(handler).With("process", process, "pid", os.Getpid()))
	slog.Debug("process started")
}
