"""Small applications that keep their prompt in their source code."""

ROUTE = """\
import OpenAI from "openai";
import { HOUSE_STYLE } from "./style";

const client = new OpenAI();

export function title(name: string) {
  return name.trim();
}

export async function summarise(text: string) {
  const reply = await client.chat.completions.create({
    model: "test-model",
    max_tokens: 300,
    messages: [
      {
        role: "system",
        content: `Summarise the report for its readers. ${HOUSE_STYLE}
Keep every figure.`,
      },
      { role: "user", content: text },
    ],
  });
  return reply.choices[0].message.content;
}
"""
STYLE = """\
export const COLOUR = "teal";

export const HOUSE_STYLE = "Write plainly.";
"""
TYPESCRIPT = {
    "mustkeep.yml": "prompt: src/route.ts#summarise\nfixtures: fixtures\n",
    "src/route.ts": ROUTE,
    "src/style.ts": STYLE,
}

SERVICE = """\
def build(text, short):
    prompt = "Summarise the report for its readers. Keep every figure."
    if short:
        prompt += " Use one sentence for the summary."
    return prompt
"""
PYTHON = {
    "mustkeep.yml": "model: test-model\nprompt: app.py#build\nfixtures: fixtures\n",
    "app.py": SERVICE,
}


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1
