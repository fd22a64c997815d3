package main

import (
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestMain(m *testing.M) { drovertest.Main(m) }

func TestJourneys(t *testing.T) { drovertest.RunScripts(t, "testdata/script") }
