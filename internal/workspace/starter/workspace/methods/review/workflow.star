"""An architecture review: scope, three lenses, a synthesis, and a verifier who can send it back."""

load("helpers.star", "document", "gaps", "table", "to_json", "tool")

# Each lens is a prompt in lenses/. To add one, also name it in verdict.schema.json.
LENSES = ["structure", "behaviour", "risk"]

# How often objections go back to the authors. Those left after that are published with the report.
REVISIONS = 2

# How often a worker may try to pass the checks of one step.
ATTEMPTS = 3

def analyse(target):
    facts = {
        "survey.json": tool("survey"),
        "target.json": to_json({"name": target.name, "revision": target.revision, "missing": target.gaps}),
    }
    facts |= ask("scope", prompt("scope.md"), ["scope.json"], facts, schema = "scope.schema.json", attempts = ATTEMPTS)
    scope = json.decode(facts["scope.json"])
    if not scope["review"]:
        print("Not reviewed: " + scope["reason"])
        return None

    notes = merge(parallel([lambda lens = lens: study(lens, facts) for lens in LENSES]))
    draft = synthesise(facts | notes | last_review(target))
    objections = verify(facts | notes | draft)
    for _ in range(REVISIONS):
        if not objections:
            break
        notes = notes | answer(objections, facts, notes)
        draft = synthesise(facts | notes | draft, objections)
        objections = verify(facts | notes | draft)

    summary = json.decode(draft["summary.json"]) | {"open_objections": len(objections)}
    return {
        "report.md": document([draft["report.md"], unresolved(objections), gaps(target)]),
        "summary.json": to_json(summary),
    }

def study(lens, inputs, objections = []):
    return write(lens, ["lens.md", "lenses/%s.md" % lens], [lens + ".md"], inputs, objections)

def synthesise(inputs, objections = []):
    return write("synthesis", ["synthesis.md"], ["report.md", "summary.json"], inputs, objections, "summary.schema.json")

def write(role, prompts, outputs, inputs, objections, schema = None):
    """Has an author write cited text or, given objections, revise it."""
    if objections:
        prompts = prompts + ["revise.md"]
        inputs = inputs | {"objections.json": to_json(objections)}
    return ask(role, prompt(*prompts), outputs, inputs, check = cited, schema = schema, attempts = ATTEMPTS)

def verify(inputs):
    verdict = ask("verify", prompt("verify.md"), ["verdict.json"], inputs, schema = "verdict.schema.json", attempts = ATTEMPTS)
    return json.decode(verdict["verdict.json"])["objections"]

def answer(objections, facts, notes):
    """Returns new notes from the lenses that were objected to."""

    def revise(lens):
        own = [objection for objection in objections if objection["author"] == lens]
        return study(lens, facts | {lens + ".md": notes[lens + ".md"]}, own) if own else {}

    return merge(parallel([lambda lens = lens: revise(lens) for lens in LENSES]))

def cited(files):
    """The check: no file is empty, and every cited file and line exists."""
    empty = [name + " is empty" for name, text in files.items() if not text.strip()]
    return empty or tool("citations", files).splitlines()

def last_review(target):
    if not target.previous or "report.md" not in target.previous.files:
        return {}
    heading = "The review of revision %s follows.\n\n" % target.previous.revision
    return {"last-review.md": heading + target.previous.files["report.md"]}

def unresolved(objections):
    if not objections:
        return ""
    return document([
        "## Open objections",
        "After %d revisions, the verifier still disputed these claims." % REVISIONS,
        table(["Claim", "Objection"], [[objection["claim"], objection["problem"]] for objection in objections]),
    ])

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
