package claude

import (
	"slices"
	"strconv"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
)

const budgetFlag = "--max-budget-usd"

// limitSpending has Claude Code stop after the request that uses up the launch's allowance. It counts
// by its own prices, so it is not asked where the profile has others, or a budget of its own.
func limitSpending(p *agent.Plan) {
	hasOwn := slices.ContainsFunc(p.Profile.Args, func(arg string) bool { return strings.HasPrefix(arg, budgetFlag) })
	if p.Allowance.USD <= 0 || p.Profile.Prices != nil || hasOwn {
		return
	}
	p.Add(budgetFlag, strconv.FormatFloat(p.Allowance.USD, 'f', -1, 64))
	// Or it tells the model what is left after each tool call, and the answer would depend on the cap.
	p.Env.Set("CLAUDE_CODE_DISABLE_ATTACHMENTS=1")
	p.Intent.Budgeted = true
}

// endAtBudget classifies a turn that Claude Code ended for its budget. It says so also if the model had finished.
func (p *parser) endAtBudget(line outputLine, end *agent.Ending) {
	if line.StopReason == "end_turn" {
		end.Class = harness.Answered
		end.Reply = p.lastSaid
		end.Message = ""
		return
	}
	end.Class = harness.Capped
}
