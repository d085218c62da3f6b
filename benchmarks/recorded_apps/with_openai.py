import sys

from openai import AzureOpenAI, OpenAI

RULES = "Summarise the text. Be brief."
text, is_streamed = f"<text>{sys.stdin.read()}</text>", "stream" in sys.argv
client = AzureOpenAI(api_version="2024-10-21") if "azure" in sys.argv else OpenAI()
if "responses" in sys.argv:
    reply = client.responses.create(
        model="gpt-5.4-mini", instructions=RULES, input=text, stream=is_streamed
    )
    deltas = (each.delta for each in reply if each.type == "response.output_text.delta")
    print("".join(deltas) if is_streamed else reply.output_text)
else:
    messages = [{"role": "system", "content": RULES}, {"role": "user", "content": text}]
    reply = client.chat.completions.create(
        model="gpt-5.4-mini", messages=messages, stream=is_streamed
    )
    deltas = (each.choices[0].delta.content or "" for each in reply)
    print("".join(deltas) if is_streamed else reply.choices[0].message.content)
