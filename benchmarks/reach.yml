# Model-labelled by reading each application, before any mutation was run: the lines of the
# prompt's file that are within its suite's reach, and those beside it. Unclear lines are in neither.
pigeonapp-reddit-bot:
  commit: "59975bd463"
  prompt: src/summarizer.py#summarize
  within: "8-33"
  beside: "5"
AI-Video-Transcriber:
  commit: "efc3901950"
  prompt: backend/summarizer.py#Summarizer._summarize_single_text
  within: "15 22 31-43 998-1031 1036-1048 1199-1203"
  beside: "14 18 23 26 45-400 1033"
inbox-zero:
  commit: "4f70dcefc5"
  prompt: apps/web/utils/ai/digest/summarize-email-for-digest.ts#aiSummarizeEmailForDigest
  within: "12-14 29-76 90-100"
  beside: "10 27 78 102-104"
anything-llm:
  commit: "d3d5595710"
  prompt: server/utils/agents/aibitat/utils/summarize.js#summaryPrompt
  within: "15-23 53-74 91-98 109 128-135 138-139 167-171 174-177 185-186 190"
  beside: "81-83 115 136 156 164-166 182 187"
cloudmailin-dida365-app:
  commit: "23fa799804"
  prompt: chatgpt.go#summaryByChatGPT
  within: "13-26 32"
  beside: "12 29"
aichat:
  commit: "82976d349a"
  prompt: src/config/mod.rs#SUMMARIZE_PROMPT
  within: "71-72 1268-1274"
  beside: "74-110 1262 1265 1283 1287-1400"
why_ruby:
  commit: "23f5786aea"
  prompt: app/jobs/generate_summary_job.rb#GenerateSummaryJob.generate_with_anthropic
  within: "152-171 212-218"
  beside: "2-145 149 173-174 178-210 231-239"
cyclingnews:
  commit: "66f13555a1"
  prompt: src/main/java/ch/climbd/newsfeed/controller/MlController.java#summarizeNormalText
  within: "70-83 134-138 146-152"
  beside: "24-29 36-67 84 86 90-130 140"
SummaryExpressive:
  commit: "8c7d7e3f2f"
  prompt: app/src/main/kotlin/me/nanova/summaryexpressive/llm/Prompts.kt#createSummarizationPrompt
  within: "14-26 29-46"
  beside: ""
sourcegit:
  commit: "d67c995d91"
  prompt: src/AI/Agent.cs#GenerateCommitMessageAsync.userMessageBuilder
  within: "19 23-38 50-64"
  beside: "21 79 105"
integration_openai:
  commit: "d807260718"
  prompt: lib/TaskProcessing/SummaryProvider.php#process.summarySystemPrompt
  within: "130-142 155-178 186-190 211-215 223"
  beside: "36-122 125 128 144 147 149-151 179-182 191-194 199-201 207 221-222"
Easydict:
  commit: "db250b323f"
  prompt: Easydict/Swift/Service/AITool/SummaryService.swift#chatMessageDicts.messages
  within: "28-72"
  beside: "17-23"
