package pi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness/agent"
)

// reference matches $NAME and ${NAME} in a key or header, and "$$", which is a dollar sign.
var reference = regexp.MustCompile(`\$\$|\$\{?(\w+)`)

// passValues gives Pi the variables that keys and headers name, and notes their helpers.
func (s *userSetup) passValues(p *agent.Plan, values ...string) {
	for _, value := range values {
		if command, ok := strings.CutPrefix(value, "!"); ok {
			s.helpers = append(s.helpers, command)
			continue
		}
		names := []string{value}
		for _, match := range reference.FindAllStringSubmatch(value, -1) {
			names = append(names, match[1])
		}
		for _, name := range names {
			// A header may say who the user is. Pi has these anyway, and they are no secrets to mask.
			if !slices.Contains([]string{"USER", "LOGNAME", "HOME"}, name) {
				p.PassLogin(name)
			}
		}
	}
}

// sdkVariables are those that the library behind an API reads by itself.
func sdkVariables(api string) []string {
	family, _, _ := strings.Cut(api, "-")
	return map[string][]string{
		"anthropic": {"ANTHROPIC_AUTH_TOKEN"}, "openai": {"OPENAI_ORG_ID", "OPENAI_PROJECT_ID"},
		"azure": {"AZURE_OPENAI_*"}, "bedrock": {"AWS_*"},
	}[family]
}

// providerVariables has the variables with which Pi logs in to its built-in providers, by the start of their names.
var providerVariables = map[string][]string{
	"amazon":      {"AWS_*"},
	"anthropic":   {"ANTHROPIC_API_KEY", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"},
	"ant":         {"ANT_LING_API_KEY"},
	"azure":       {"AZURE_OPENAI_*"},
	"baseten":     {"BASETEN_API_KEY"},
	"cerebras":    {"CEREBRAS_API_KEY"},
	"cloudflare":  {"CLOUDFLARE_API_KEY", "CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"},
	"deepseek":    {"DEEPSEEK_API_KEY"},
	"fireworks":   {"FIREWORKS_API_KEY"},
	"github":      {"COPILOT_GITHUB_TOKEN"}, // Pi would also take GH_TOKEN, which is Git's
	"google":      append([]string{"GEMINI_API_KEY"}, agent.GoogleVariables...),
	"groq":        {"GROQ_API_KEY"},
	"huggingface": {"HF_TOKEN"},
	"kimi":        {"KIMI_API_KEY"},
	"meta":        {"META_API_KEY"},
	"minimax":     {"MINIMAX_*"},
	"mistral":     {"MISTRAL_API_KEY"},
	"moonshotai":  {"MOONSHOT_API_KEY"},
	"nvidia":      {"NVIDIA_API_KEY"},
	"openai":      {"OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"},
	"opencode":    {"OPENCODE_API_KEY"},
	"openrouter":  {"OPENROUTER_API_KEY"},
	"qwen":        {"QWEN_TOKEN_PLAN_*"},
	"radius":      {"RADIUS_API_KEY"},
	"together":    {"TOGETHER_API_KEY"},
	"vercel":      {"AI_GATEWAY_API_KEY"},
	"xai":         {"XAI_API_KEY"},
	"xiaomi":      {"XIAOMI_*"},
	"zai":         {"ZAI_API_KEY", "ZAI_CODING_CN_API_KEY"},
}
