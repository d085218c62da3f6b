model: {name: local, temperature: 0.3, maxTokens: 70}
judge: local
samples: 12
maxSamples: 12
suites:
  - prompt: prompts/summarise.md
    fixtures: fixtures/
