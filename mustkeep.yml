# yaml-language-server: $schema=schemas/config.json
model: {name: gpt-5.4-mini, temperature: 0.7, maxTokens: 400}
judge: gpt-5.4-mini-2026-03-17
samples: 5
maxSamples: 40
gate: regression
ignoreConfigs: [grader/demo/, tests/]

suites:
  - id: summary
    prompt: fixtures/prompts/summary.md
    fixtures: fixtures/summary/
    vars: {audience: busy managers}
    metrics: {coverage: report, compression: report}

  - id: headline
    prompt: fixtures/prompts/headline.prompt.yml
    fixtures: fixtures/headline/
    model: {maxTokens: 60}
    metrics: {format: headline, maxWords: 18}
