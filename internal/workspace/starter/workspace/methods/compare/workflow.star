"""A table and an essay across another method's results.

The target is that method's results folder:

    drover analyse --method compare results/review
"""

load("helpers.star", "document", "escape", "table", "to_json", "tool")

MAX_COLUMNS = 15
MAX_CELL = 160

def analyse(target):
    gathered = json.decode(tool("results"))
    results = gathered["results"]
    if not results:
        stop("%s holds no results; give a method's results folder, such as results/review" % target.name)

    missing = target.params.get("missing", "").splitlines()
    stale = target.params.get("stale", "").splitlines()
    comparison = tabulate(results)
    coverage = cover(gathered, missing, stale, known = "missing" in target.params or "stale" in target.params)
    essay = ask(
        "compare",
        read("essay.md"),
        outputs = ["comparison.md"],
        inputs = {
            "table.md": comparison,
            "coverage.md": coverage,
            "results.jsonl": "".join([json.encode(result) + "\n" for result in results]),
        },
        check = lambda files: [] if files["comparison.md"].strip() else ["comparison.md is empty"],
        attempts = 3,
        evidence = True,
    )
    return {
        "report.md": document(["# Comparison of " + escape(target.name), essay["comparison.md"], comparison, coverage]),
        "summary.json": to_json({"compared": len(results), "missing": missing, "stale": stale}),
    }

def tabulate(results):
    """Makes a column of each top-level field of the summaries, the commonest first."""
    summaries = [fields(result["summary"]) for result in results]
    uses = {}
    for summary in summaries:
        for field in summary:
            uses[field] = uses.get(field, 0) + 1
    columns = sorted(uses, key = lambda field: -uses[field])
    shown, omitted = columns[:MAX_COLUMNS], columns[MAX_COLUMNS:]
    rows = [
        [result["identity"]] + [cell(summary.get(field)) for field in shown] + [result["finished_at"][:10]]
        for result, summary in zip(results, summaries)
    ]
    return document([
        "## Table",
        table(["Target"] + shown + ["Analysed"], rows),
        "Fields left out: %s." % escape(", ".join(omitted)) if omitted else "",
    ])

def fields(summary):
    if summary == None:
        return {}
    return summary if type(summary) == "dict" else {"summary": summary}

def cell(value):
    kind = type(value)
    if value == None:
        return ""
    if kind == "bool":
        return "yes" if value else "no"
    if kind == "list":
        if any([type(item) in ("dict", "list") for item in value]):
            return len(value)
        value = ", ".join([str(item) for item in value])
    elif kind == "dict":
        value = json.encode(value)
    elif kind != "string":
        return value
    if len(value) <= MAX_CELL:
        return value
    return "".join(list(value.codepoints())[:MAX_CELL]) + "…"

def cover(gathered, missing, stale, known):
    """Names what the comparison lacks or should not lean on."""
    results = gathered["results"]
    newest = max(results, key = lambda result: result["finished_at"])["method"]["digest"]
    named = set(stale)
    rows = [[identity, "missing: it has no result"] for identity in missing]
    rows += [[identity, "stale: its result is out of date"] for identity in stale]
    rows += [
        [result["identity"], "stale: made by another version of the method than the newest result"]
        for result in results
        if result["method"]["digest"] != newest and result["identity"] not in named
    ]
    rows += [[problem["folder"], "unreadable: " + problem["reason"]] for problem in gathered["problems"]]
    return document([
        "## Coverage",
        "Results compared: %d." % len(results),
        table(["Target", "Caveat"], rows) if rows else "",
        "" if known else "No list of expected targets was at hand, so others may be missing or stale.",
    ])
