import sys

import litellm

MODELS = {
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-2.5-flash",
    "ollama": "ollama_chat/llama3.2",
    "azure": "azure/gpt-5.4-mini",
}
messages = [
    {"role": "system", "content": "Summarise the text. Be brief."},
    {"role": "user", "content": f"<text>{sys.stdin.read()}</text>"},
]
reply = litellm.completion(MODELS[sys.argv[1]], messages, stream="stream" in sys.argv)
if "stream" in sys.argv:
    print("".join(chunk.choices[0].delta.content or "" for chunk in reply))
else:
    print(reply.choices[0].message.content)
