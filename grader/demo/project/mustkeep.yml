model: {name: local, temperature: 0.3, maxTokens: 70}
judge: local
samples: 10
maxSamples: 20
variations: false # samples of one text share its reading, which is much quicker on a CPU
suites:
  - prompt: prompts/summarise.md
    fixtures: fixtures/
