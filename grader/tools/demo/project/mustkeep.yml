model: {name: local, temperature: 0.3, maxTokens: 70}
judge: local
samples: 10
maxSamples: 20
suites:
  - prompt: prompts/summarise.md
    fixtures: fixtures/
