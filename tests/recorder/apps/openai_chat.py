import sys

from openai import OpenAI

RULES = "Summarise the text. Be brief."
messages = [
    {"role": "system", "content": RULES},
    {"role": "user", "content": f"<text>{sys.stdin.read()}</text>"},
]
for chunk in OpenAI().chat.completions.create(model="gpt-test", messages=messages, stream=True):
    print(chunk.choices[0].delta.content or "", end="")
