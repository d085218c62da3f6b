from openai import OpenAI


def summarise(text):
    reply = OpenAI().chat.completions.create(
        model="test-model",
        max_tokens=200,
        stop=["END"],
        messages=[{"role": "developer", "content": "Summarise."}, {"role": "user", "content": text}],
    )
    return reply.choices[0].message.content
