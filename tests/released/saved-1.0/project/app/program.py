import json
import os
import sys
from urllib.request import Request, urlopen

with open("prompts/style.txt") as style:
    messages = [
        {"role": "system", "content": style.read()},
        {"role": "user", "content": sys.stdin.read()},
    ]
body = json.dumps({"model": "test-model", "messages": messages}).encode()
key = os.environ["OPENAI_API_KEY"]
headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)) as reply:
    print(json.load(reply)["choices"][0]["message"]["content"])
