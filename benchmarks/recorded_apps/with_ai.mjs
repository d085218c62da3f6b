import { text } from "node:stream/consumers";
import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, streamText } from "ai";

const request = {
  model: process.argv.includes("anthropic") ? anthropic("claude-haiku-4-5") : openai("gpt-5.4-mini"),
  system: "Summarise the text. Be brief.",
  prompt: `<text>${await text(process.stdin)}</text>`,
};

if (process.argv.includes("stream")) {
  for await (const piece of streamText(request).textStream) process.stdout.write(piece);
} else {
  console.log((await generateText(request)).text);
}
