"""A small suite, and a summariser that drops the price when its prompt says to avoid figures."""

import re

PROMPT = "prompts/summarise.md"
TEMPLATE = "Summarise the report.\nWrite plainly.\n{rule}\n\n{{{{ document }}}}\n"
GOOD = {PROMPT: TEMPLATE.format(rule="Keep every figure.")}
HARMLESS = {PROMPT: TEMPLATE.format(rule="Keep all the figures.")}
HARMFUL = {PROMPT: TEMPLATE.format(rule="Avoid figures.")}
WORSE = {PROMPT: TEMPLATE.format(rule="Avoid figures at all costs.")}
UNRELATED = {"README.md": "Reworded.\n"}
FIXTURE = {
    "text": "Halden buys the harbour for $1.8 billion.",
    "mustKeep": [
        {"label": "buyer", "kind": "regex", "pattern": "Halden"},
        {"label": "price", "kind": "number", "value": 1.8e9},
    ],
}
CONFIG = f"""\
model: {{name: test-model, temperature: 0.7}}
suites:
  - {{prompt: {PROMPT}, fixtures: fixtures/}}
"""
FILES = GOOD | {"README.md": "Reports.\n", "mustkeep.yml": CONFIG, "fixtures/sale.json": FIXTURE}

SECOND_PROMPT = "prompts/brief.md"
SECOND_SUITE = {
    SECOND_PROMPT: GOOD[PROMPT].replace("report", "brief"),
    "mustkeep.yml": f"{CONFIG}  - {{prompt: {SECOND_PROMPT}, fixtures: fixtures/}}\n",
}


def summarise(request):
    document = request.text.strip().splitlines()[-1]
    return re.sub(r" for \$.*", ".", document) if "Avoid figures" in request.text else document
