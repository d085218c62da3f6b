import sys

from anthropic import Anthropic

RULES = "Summarise the text. Be brief."
request = {
    "model": "claude-haiku-4-5",
    "max_tokens": 300,
    "system": RULES,
    "messages": [{"role": "user", "content": f"<text>{sys.stdin.read()}</text>"}],
}
if "stream" in sys.argv:
    with Anthropic().messages.stream(**request) as reply:
        print("".join(reply.text_stream))
else:
    print(Anthropic().messages.create(**request).content[0].text)
