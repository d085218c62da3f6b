"""Summarises each paragraph, and merges the notes."""

import sys

from openai import OpenAI

PART = "Rewrite the text as one sentence. Keep every name, price and date."
MERGE = "Join these notes into one summary. Keep every name, price and date."

client = OpenAI()


def ask(rule, text, max_tokens=60):
    messages = [{"role": "user", "content": f"{text}\n\n{rule}"}]
    reply = client.chat.completions.create(
        model="smollm2", messages=messages, temperature=0.2, max_tokens=max_tokens
    )
    return reply.choices[0].message.content


notes = [ask(PART, paragraph) for paragraph in sys.stdin.read().strip().split("\n\n")]
print(ask(MERGE, "\n".join(notes), max_tokens=80))
