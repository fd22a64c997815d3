"""Drover's built-in tools, and Markdown that untrusted text cannot break."""

GAPS_HEADING = "## Not covered\n\n| Missing from the source |\n"

def tool(name, inputs = {}):
    """Runs `drover tool NAME` and returns what it printed."""
    done = run(["drover", "tool", name], inputs)
    if done.code != 0:
        fail("drover tool %s exited with %d: %s" % (name, done.code, done.stderr.strip()))
    return done.stdout

def to_json(value):
    """Keeps a dict's fields in their order, which is that of a report's columns. json.encode sorts them."""
    if type(value) == "dict":
        text = "{%s}" % ",".join([json.encode(name) + ":" + json.encode(field) for name, field in value.items()])
    else:
        text = json.encode(value)
    return json.indent(text, indent = "  ") + "\n"

def escape(value):
    """Returns value as text that stays text within a line of Markdown."""
    if type(value) == "int":
        return str(value)
    text = " ".join(str(value).split())
    text = text.replace("\\", "\\\\").replace("`", "\\`").replace("*", "\\*").replace("_", "\\_")
    text = text.replace("[", "\\[").replace("]", "\\]").replace("|", "\\|").replace("~", "\\~")
    return text.replace("&", "\\&").replace("<", "\\<").replace("\x1b", "").replace("\x00", "")

def table(header, rows):
    lines = [[escape(cell) for cell in row] for row in [header] + rows]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(["| " + " | ".join(line) + " |" for line in lines])

def document(blocks):
    """Joins the blocks that are not empty."""
    return "\n\n".join([block.strip() for block in blocks if block]) + "\n"

def gaps(target):
    """Returns a section on what the frozen source lacks, or nothing."""
    if not target.gaps:
        return ""
    return GAPS_HEADING + "\n".join(["| --- |"] + ["| %s |" % escape(gap) for gap in target.gaps])
