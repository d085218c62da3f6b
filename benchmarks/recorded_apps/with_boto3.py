import sys

import boto3

request = {
    "modelId": "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "system": [{"text": "Summarise the text. Be brief."}],
    "messages": [{"role": "user", "content": [{"text": f"<text>{sys.stdin.read()}</text>"}]}],
}
client = boto3.client("bedrock-runtime", region_name="us-east-1")
if "stream" in sys.argv:
    events = client.converse_stream(**request)["stream"]
    deltas = (event["contentBlockDelta"] for event in events if "contentBlockDelta" in event)
    print("".join(part["delta"]["text"] for part in deltas))
else:
    print(client.converse(**request)["output"]["message"]["content"][0]["text"])
