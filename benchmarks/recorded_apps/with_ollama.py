import sys

import ollama

RULES = "Summarise the text. Be brief."
messages = [
    {"role": "system", "content": RULES},
    {"role": "user", "content": f"<text>{sys.stdin.read()}</text>"},
]
if "stream" in sys.argv:
    print("".join(each.message.content for each in ollama.chat("llama3.2", messages, stream=True)))
else:
    print(ollama.chat("llama3.2", messages).message.content)
