import { text } from "node:stream/consumers";
import OpenAI, { AzureOpenAI } from "openai";

const RULES = "Summarise the text. Be brief.";
const [model, stream] = ["gpt-5.4-mini", process.argv.includes("stream")];
const input = `<text>${await text(process.stdin)}</text>`;
const client = process.argv.includes("azure")
  ? new AzureOpenAI({ apiVersion: "2024-10-21" })
  : new OpenAI();

if (process.argv.includes("responses")) {
  const reply = await client.responses.create({ model, instructions: RULES, input, stream });
  if (!stream) console.log(reply.output_text);
  else for await (const event of reply) process.stdout.write(event.delta ?? "");
} else {
  const messages = [
    { role: "system", content: RULES },
    { role: "user", content: input },
  ];
  const reply = await client.chat.completions.create({ model, messages, stream });
  if (!stream) console.log(reply.choices[0].message.content);
  else for await (const chunk of reply) process.stdout.write(chunk.choices[0].delta.content ?? "");
}
