import re

from .apps import ROOT


def examples(page, language="python"):
    return blocks_in((ROOT / "docs" / page).read_text(), language)


def blocks_in(text, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def follow_tutorial(folder, *, through):
    """Writes the files as a reader has them at the end of a step, and returns that step's text."""
    steps = re.split(r"^## ", (ROOT / "docs" / "tutorial.md").read_text(), flags=re.MULTILINE)
    files = {}
    for step in steps[: through + 1]:
        for code in blocks_in(step):
            name, continued = re.match(r"# (\w+\.py)(, continued)?\n", code).groups()
            files[name] = files[name] + code if continued else code
    for name, code in files.items():
        (folder / name).write_text(code)
    return steps[through]
