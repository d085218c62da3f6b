# The model that your application uses. A change to it is tested like any other edit.
model: {name: test-model}
# The model that judges claims. Numbers, dates and patterns need none.
# judge: gpt-4o-mini-2024-07-18

suites:
  - prompt: prompts/summarise.md
    fixtures: fixtures/
