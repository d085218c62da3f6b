import sys

from google import genai

RULES = "Summarise the text. Be brief."
request = {
    "model": "gemini-2.5-flash",
    "contents": f"<text>{sys.stdin.read()}</text>",
    "config": {"system_instruction": RULES},
}
client = genai.Client()
if "interactions" in sys.argv:
    reply = client.interactions.create(
        model=request["model"],
        system_instruction=RULES,
        input=request["contents"],
        stream="stream" in sys.argv,
    )
    if "stream" in sys.argv:
        print("".join(event.delta.text for event in reply if event.event_type == "step.delta"))
    else:
        print(reply.output_text)
elif "stream" in sys.argv:
    print("".join(each.text or "" for each in client.models.generate_content_stream(**request)))
else:
    print(client.models.generate_content(**request).text)
