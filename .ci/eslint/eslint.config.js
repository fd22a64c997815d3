import { readdirSync, readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

// `make lint` runs ESLint in the repository's root, and the paths here start there.
const PAGE = "internal/ui/report/assets";

// The page's scripts are joined into one, so each sees what the others declare at their top level.
const DECLARATION = /^(?:const|let|class|(?:async )?function) ([\w$]+)/gm;
const scripts = readdirSync(PAGE)
  .filter((name) => name.endsWith(".js"))
  .map((name) => {
    const text = readFileSync(`${PAGE}/${name}`, "utf8");
    return { name, declared: [...text.matchAll(DECLARATION)].map((match) => match[1]) };
  });

function pageScript(script) {
  const shared = scripts.filter((other) => other !== script).flatMap((other) => other.declared);
  return {
    files: [`${PAGE}/${script.name}`],
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, ...Object.fromEntries(shared.map((name) => [name, "readonly"])) },
    },
    rules: {
      "no-unused-vars": ["error", { vars: "local" }],
      // Agents' text reaches the page, and must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
        { object: "document", property: "write" },
      ],
    },
  };
}

export default [
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  ...scripts.map(pageScript),
  {
    // Pi's extension. Drover puts the declaration of `options` before it.
    files: ["internal/engine/harness/**/*.js"],
    languageOptions: { globals: { ...globals.nodeBuiltin, options: "readonly" } },
  },
];
