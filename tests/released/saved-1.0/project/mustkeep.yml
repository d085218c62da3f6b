description: The keys that came after those of the first saved project.
model: {name: test-model, verbosity: low}
samples: 2
maxSamples: 8
unguarded: fail
ignoreConfigs: [examples/]
mustNotContain: [As an AI]
prices:
  test-model: {input: 0.15, output: 0.60}
suites:
  - id: composed
    prompt:
      - system: app/prompts.ts#SYSTEM
      - user: prompts/question.md
    fixtures: fixtures/tables/
    variations: false
    answer: {tag: summary}
    mustKeep: [Halden]
    vars:
      style: file://prompts/style.txt
      terms: "Use these terms: ${file:prompts/terms.txt}"
  - id: schema
    prompt: prompts/schema.md
    fixtures: fixtures/fields.yml
    model: {temperature: 0}
    variations: true
    metrics: [figures]
  - id: tools
    prompt: prompts/tools.json
    fixtures: fixtures/documents/
    answer: {at: $.summary}
    summaryLanguage: en
  - id: call
    prompt: app/summarise.py#summarise
    fixtures: fixtures/harbour.yml
  - id: program
    command: cat
    fixtures: fixtures/harbour.yml
  - id: recorded
    command: python3 -S app/program.py
    record: true
    watch: [prompts/style.txt]
    fixtures: fixtures/harbour.yml
