prompt: app/summarise.py#summarise
fixtures: fixtures/harbour.yml
