"""An architecture review: scope, three lenses, a synthesis, and a verifier who can send it back.

After a small change to the source, one update takes the place of all but the verifier.

An answer is reused only if its prompt and inputs are the same, so put no revision, date or count in them.
"""

load("helpers.star", "GAPS_HEADING", "document", "gaps", "table", "to_json", "tool")

# Each lens is a prompt in lenses/. To add one, also name it in verdict.schema.json.
LENSES = ["structure", "behaviour", "risk"]

# How often objections go back to the authors. Those left after that are published with the report.
REVISIONS = 2

# How often a worker may try to pass the checks of one step.
ATTEMPTS = 3

# The largest change that is an update: its files, and the lines and bytes of its diff.
SMALL_FILES = 25
SMALL_LINES = 1500
SMALL_BYTES = 100000

# How many updates may follow one another. Each can miss something, so the next review starts afresh.
UPDATES = 6

# The headings that a report must have. synthesis.md says what goes under each.
SECTIONS = ["Verdict", "Architecture", "Strengths", "Findings", "Limits"]

# The fields of summary.json that no model writes.
OWN_FIELDS = ["open_objections", "updates"]

OBJECTIONS_HEADING = document([
    "## Open objections",
    "After %d revisions, the verifier still disputed these claims." % REVISIONS,
])

def analyse(target):
    facts = {"target.json": to_json({"name": target.name, "missing": target.gaps})}
    last = last_review(target)
    if last and not target.changes.paths:
        return target.previous.files
    if last and last["updates"] < UPDATES and is_small(target.changes):
        return update(target, facts, last)
    return review(target, facts | {"survey.json": outline()})

def review(target, facts):
    facts = facts | ask("scope", prompt("scope.md"), ["scope.json"], facts, schema = "scope.schema.json", attempts = ATTEMPTS)
    scope = json.decode(facts["scope.json"])
    if not scope["review"]:
        print("Not reviewed: " + scope["reason"])
        return None

    notes = merge(parallel([lambda lens = lens: study(lens, facts) for lens in LENSES]))
    draft = edit("synthesis", facts | notes)
    earlier = []
    objections = verify(["verify.md"], facts | notes | draft, earlier)
    for _ in range(REVISIONS):
        if not objections:
            break
        earlier = earlier + objections
        notes = notes | answer(objections, facts, notes)
        draft = edit("synthesis", facts | notes | draft, objections)
        objections = verify(["verify.md"], facts | notes | draft, earlier)
    return publish(target, draft, objections, updates = 0)

def update(target, facts, last):
    facts = facts | {"changes.diff": target.changes.diff}
    draft = edit("update", facts | last["draft"])
    earlier = []
    objections = verify(["verify.md", "verify-update.md"], facts | last["disputed"] | draft, earlier)
    for _ in range(REVISIONS):
        if not objections:
            break
        earlier = earlier + objections
        draft = edit("update", facts | last["draft"] | draft, objections)
        objections = verify(["verify.md", "verify-update.md"], facts | last["disputed"] | draft, earlier)
    return publish(target, draft, objections, updates = last["updates"] + 1)

def publish(target, draft, objections, updates):
    summary = json.decode(draft["summary.json"]) | {"open_objections": len(objections), "updates": updates}
    return {
        "report.md": document([draft["report.md"], unresolved(objections), gaps(target)]),
        "summary.json": to_json(summary),
    }

def last_review(target):
    """Undoes publish. Returns None unless the last review is whole, and only the source has changed since."""
    if not target.changes:
        return None
    report = target.previous.files.get("report.md", "")
    summary = json.decode(target.previous.files.get("summary.json", ""), None)
    if not report or not summary:
        return None

    # What the last reviewers could not see is in no diff.
    covered, heading, missing = report.partition(GAPS_HEADING)
    if (heading + missing).strip() != gaps(target):
        return None
    written, _, disputed = covered.partition(OBJECTIONS_HEADING)
    draft = {
        "last-report.md": document([written]),
        "last-summary.json": to_json({name: field for name, field in summary.items() if name not in OWN_FIELDS}),
    }
    return {
        "draft": draft,
        "disputed": {"last-objections.md": document([disputed])} if disputed else {},
        "updates": summary["updates"],
    }

def is_small(changes):
    if changes.truncated or len(changes.paths) > SMALL_FILES:
        return False
    return len(changes.diff) <= SMALL_BYTES and changes.diff.count("\n") <= SMALL_LINES

def outline():
    """The survey without its counts, which change with every commit."""
    survey = json.decode(tool("survey"))
    return to_json({
        "languages": sorted([language["name"] for language in survey["languages"] or [] if language.get("code")]),
        "folders": sorted([folder["name"] for folder in survey["folders"] or []]),
        "readme": survey["readme"],
        "manifests": sorted([found["path"] for found in survey["manifests"]["files"] or []]),
        "ci": sorted([found["path"] for found in survey["ci"]["files"] or []]),
    })

def study(lens, inputs, objections = []):
    return write(lens, ["lens.md", "lenses/%s.md" % lens], [lens + ".md"], inputs, objections)

def edit(role, inputs, objections = []):
    return write(role, [role + ".md"], ["report.md", "summary.json"], inputs, objections, "summary.schema.json")

def write(role, prompts, outputs, inputs, objections, schema = None):
    """Has an author write cited text or, given objections, revise it."""
    if objections:
        prompts = prompts + ["revise.md"]
        inputs = inputs | {"objections.json": to_json(objections)}
    text = prompt(*(prompts + ["scales.md"]))
    return ask(role, text, outputs, inputs, check = complete, schema = schema, attempts = ATTEMPTS, evidence = True)

def verify(prompts, inputs, earlier):
    """Returns the verifier's objections. earlier are those of the rounds before."""
    if earlier:
        prompts = prompts + ["verify-again.md"]
        inputs = inputs | {"earlier-objections.json": to_json(earlier)}
    text = prompt(*(prompts + ["scales.md"]))
    verdict = ask("verify", text, ["verdict.json"], inputs, schema = "verdict.schema.json", attempts = ATTEMPTS, evidence = True)
    return json.decode(verdict["verdict.json"])["objections"]

def answer(objections, facts, notes):
    """Returns new notes from the lenses that were objected to."""

    def revise(lens):
        own = [objection for objection in objections if objection["author"] == lens]
        return study(lens, facts | {lens + ".md": notes[lens + ".md"]}, own) if own else {}

    return merge(parallel([lambda lens = lens: revise(lens) for lens in LENSES]))

def complete(files):
    """The check: no file is empty, and a report has every section."""
    empty = [name + " is empty" for name, text in files.items() if not text.strip()]
    if empty or "report.md" not in files:
        return empty
    written = sections(files["report.md"])
    return ["report.md has no text under a heading `## %s`" % name for name in SECTIONS if name not in written]

def sections(report):
    """Names the sections that have text. A heading may be numbered, and bold instead of marked with #."""
    written = set()
    current = None
    for line in report.splitlines():
        line = line.strip()
        words = line.lstrip("#*_0123456789.) ").lower()
        is_heading = line.startswith("#") or line.lstrip("0123456789.) ").startswith("**")
        named = [name for name in SECTIONS if is_heading and words.startswith(name.lower())]
        if named:
            current = named[0]
            line = "" if line.startswith("#") else words.partition("**")[2].strip(": ")
        if line and current:
            written.add(current)
    return written

def unresolved(objections):
    if not objections:
        return ""
    rows = [[objection["claim"], objection["problem"]] for objection in objections]
    return document([OBJECTIONS_HEADING, table(["Claim", "Objection"], rows)])

def prompt(*files):
    return document([read(file) for file in files] + [read("rules.md")])

def merge(dicts):
    return {name: text for each in dicts for name, text in each.items()}

def audit(target, result):
    """Names the workers that could not see or do what they tried to; their part may be thin."""
    findings = []
    for launch in json.decode(tool("traces")) or []:
        who = "Step %s (%s)" % (launch["step"], launch.get("role") or "a program")
        if launch["class"] != "answered":
            findings.append("%s ended as %s: %s" % (who, launch["class"], launch.get("message") or "no message"))
        findings.extend(["%s: %s" % (who, trouble) for trouble in launch.get("troubles") or []])
    return findings
