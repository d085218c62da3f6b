description: Every key of the config.
model:
  name: test-model
  temperature: 0.7
  maxTokens: 400
  topP: 0.9
  seed: 7
  frequencyPenalty: 0.1
  presencePenalty: -0.1
  stop: [END]
  reasoningEffort: low
judge: {name: test-judge-2026-01-01}
samples: 1
maxSamples: 8
gate: regression
language: en
vars: {audience: managers}
prices:
  test-model: {input: 0.15, output: 0.60}
  test-judge-2026-01-01: {input: 1, output: 2}
suites:
  - id: summary
    description: Every key of a fixture.
    prompt: prompts/summarise.md
    fixtures: fixtures/summary/
    samples: 2
    watch: [prompts/]
    metrics:
      grounded: 0.8
      faithfulness: 85%
      coherence: report
      coverage: 0.5
      compression: [0.05, 1]
      format: {style: paragraph, maxWords: 80, report: true}
  - name: python
    prompt: prompts/texts.py#BRIEF
    fixtures: fixtures/eval_set.py#EVAL_SET
    documentVar: report
    model: {maxTokens: 60}
    gate: strict
  - id: chat
    prompt: prompts/chat.json
    fixtures: fixtures/lines.jsonl
    metrics: {maxWords: 50}
  - id: keyed
    prompt: prompts/texts.yml#short
    fixtures: fixtures/keyed.yml#cases
    documentVar: none
    language: de
    gate: report
  - prompt: prompts/loose.j2
    fixtures: fixtures/loose/*
    metrics: none
