"""A survey of a source's languages, size, licence, manifests, tests and CI. It needs no model."""

load("helpers.star", "document", "escape", "gaps", "table", "to_json", "tool")

PARTS = ["own", "vendored", "generated", "binary"]

def analyse(target):
    survey = json.decode(tool("survey"))
    summary = summarise(survey, target)
    return {"report.md": report(survey, summary, target), "summary.json": to_json(summary)}

def summarise(survey, target):
    """Each field is one value, so that it makes a column of a table."""
    code = [language for language in survey["languages"] if language.get("code")]
    main = [survey["language"]] if survey["language"] else []
    ranked = main + [language["name"] for language in code or survey["languages"] if language["name"] not in main]
    licences = survey["licences"]
    return {
        "language": ranked[0] if ranked else None,
        "code_lines": total(code, "lines"),
        "licence": ", ".join(licences["kinds"]) or ("unrecognised" if licences["count"] else None),
        "test_lines": survey["tests"]["lines"],
        "ecosystems": ", ".join(survey["manifests"]["kinds"]),
        "ci": ", ".join(survey["ci"]["kinds"]),
        "languages": ", ".join(ranked[:5]),
        "files": total([survey[part] for part in PARTS], "files"),
        "test_files": survey["tests"]["files"],
        "lines": survey["own"]["lines"],
        "bytes": total([survey[part] for part in PARTS], "bytes"),
        "readme": bool(survey["readme"]),
        "complete": not target.gaps,
    }

def report(survey, summary, target):
    tests = "none found"
    if summary["test_files"]:
        tests = "%d lines of code in %d files" % (summary["test_lines"], summary["test_files"])
    return document([
        "# Inventory of " + escape(target.name),
        table(["Source", target.identity], [
            ["Revision", target.revision],
            ["Main language", summary["language"] or "none found"],
            ["Lines of code", summary["code_lines"]],
            ["Tests", tests],
            ["Licence", summary["licence"] or "none found"],
            ["Built with", summary["ecosystems"] or "none found"],
            ["CI", summary["ci"] or "none found"],
            ["Readme", survey["readme"] or "none found"],
        ]),
        gaps(target),
        shares("Languages", "Language", survey["languages"]),
        shares("Largest folders", "Folder", survey["folders"][:15]),
        "## Size",
        "Lines include comments and blank lines, and are counted only in the project's own text.",
        table(["Kind", "Files", "Bytes"], [
            [part.capitalize(), survey[part]["files"], survey[part]["bytes"]]
            for part in PARTS
        ]),
        "Symbolic links, not followed: %d." % survey["symlinks"] if survey["symlinks"] else "",
        listing("Licences", "SPDX id", survey["licences"]),
        listing("Manifests", "Ecosystem", survey["manifests"]),
        listing("Continuous integration", "Service", survey["ci"]),
    ])

def shares(title, column, rows):
    if not rows:
        return ""
    cells = [[row["name"], row["files"], row["lines"], row["bytes"]] for row in rows]
    return "## %s\n\n%s" % (title, table([column, "Files", "Lines", "Bytes"], cells))

def listing(title, column, found):
    if not found["count"]:
        return ""
    unlisted = found["count"] - len(found["files"])
    return document([
        "## " + title,
        table(["File", column], [[file["path"], file["kind"] or "unrecognised"] for file in found["files"]]),
        "And %d more." % unlisted if unlisted else "",
    ])

def total(sizes, field):
    amount = 0
    for size in sizes:
        amount += size[field]
    return amount
