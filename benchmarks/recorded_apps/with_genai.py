import sys

from google import genai

RULES = "Summarise the text. Be brief."
request = {
    "model": "gemini-2.5-flash",
    "contents": f"<text>{sys.stdin.read()}</text>",
    "config": {"system_instruction": RULES},
}
client = genai.Client()
if "stream" in sys.argv:
    print("".join(each.text or "" for each in client.models.generate_content_stream(**request)))
else:
    print(client.models.generate_content(**request).text)
