# Public applications, by the folder of their checkout. Model-labelled.
#   right: a pattern for the words of the application's main summariser
#   others: patterns for the words of its other summarisers
#   commits: those that move a prompt or change its variables
AI-Video-Transcriber:
  right: comprehensive, well-structured summary in
  others: [summary for this text chunk, integrate multiple segmented summaries]
  commits: {3235e95: backend/summarizer.py#Summarizer._polish_summary}
omnivore: {right: create a summary of the article below}
miniflux-ai:
  right: Summarize the above content in three sentences
  others: [professional news summary assistant]
  commits: {d568d0d: config.sample.yml#agents.summary}
zenfeed:
  right: summarize its core content
  others: [summarizes the following feeds, professional Content Designer]
  commits: {d520444: pkg/rewrite/rewrite.go#promptTemplates.summary}
SummaryExpressive:
  right: expert summarization assistant
  commits:
    94c73af: &prompts app/src/main/kotlin/me/nanova/summaryexpressive/llm/Prompts.kt#createSummarizationPrompt
    bbe5945: *prompts
    289a915: *prompts
auto-news:
  right: concise and precise numbered list summary
  others: [generate concise 'Summary']
extension-summarize-translate-gemini: {right: Summarize the entire text}
khoj: {right: most relevant information from the document}
xExtension-ArticleSummary: {right: summarize the following article}
open-notebook: {right: content summarization assistant, others: [Sparse Priming Representation]}
speakr: {right: comprehensive summaries for meeting transcripts}
mattermost-plugin-ai:
  right: summarizes a message, or string of messages
  others: ['(?i)summar\w+ (of what was discussed|of the meeting|.*posts)']
