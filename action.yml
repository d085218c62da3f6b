name: mustkeep
description: Checks that an edit to a summarisation prompt still keeps the facts its readers need
branding:
  icon: check-square
  color: green

# What mustkeep.yml can also set has no default here, as an input would always override the file.
inputs:
  api-key:
    description: The model provider's key. Not needed when nothing changed.
  config:
    description: The configuration file, if it is not the nearest mustkeep.yml.
  prompt:
    description: A prompt file or a glob, for one suite without a configuration file.
  fixtures:
    description: The fixtures' folder, file or glob.
  document-var:
    description: The template variable that takes the document.
  model:
    description: The model that summarises, on both sides.
  temperature:
    description: That model's temperature, from 0 to 2.
  judge:
    description: The model that judges claims and metrics.
  samples:
    description: Summaries of each document on each side, to begin with.
  max-samples:
    description: The most summaries of a document that resampling may reach.
  gate:
    description: One of regression, strict and report.
  accept:
    description: Pass whatever the result. On a pull request, prefer the label.
    default: "false"
  working-directory:
    description: The folder in the workspace where the other inputs' paths start.

  base-url:
    description: An OpenAI-compatible endpoint, if it is not OpenAI's.
  api-header:
    description: Headers that a gateway at base-url needs, one a line, kept secret.
  judge-base-url:
    description: The judge's endpoint, if it is not the summariser's.
  judge-api-key:
    description: The judge's key, if it is not the summariser's.
  judge-api-header:
    description: The same for the judge's endpoint.
  on-missing-key:
    description: With something to test and no key, error fails the check and skip passes it.
    default: error

  target-url:
    description: An HTTP service to test in place of a prompt.
  base-target-url:
    description: The same service at the base revision.
  target-body:
    description: The template of the request's body.
  target-query:
    description: Query parameters to add to the request.
  target-field:
    description: The field of the response that holds the summary.
  target-header:
    description: A header to add to the request, kept secret.
  target-command:
    description: A program to test in place of a prompt. Refused for a fork's code.
  allow-commands:
    description: Run the programs that mustkeep.yml names with command. Never for a fork's code.
    default: "false"
  record:
    description: Record the program's model calls, to cache them and to trace a lost fact.
    default: "false"
  watch:
    description: Paths whose changes run a target's suite, one a line.

  concurrency:
    description: Requests in flight at once.
    default: "16"
  cache-dir:
    description: The cache folder, if it is not mustkeep-cache in the runner's temp folder.
  no-cache:
    description: Neither read nor write the cache.
    default: "false"
  dry-run:
    description: Report the planned calls and tokens, and make none.
    default: "false"
  max-requests:
    description: The most model requests that the run may make.
  timeout:
    description: Seconds after which the run stops and reports what it has.
  explain:
    description: Find the words of the edit that cost a fact.
    default: "true"
  explain-budget:
    description: The most requests that explaining may make.
    default: "300"
  shard:
    description: Do part I/N of the work, and publish nothing but its report file.
  merge:
    description: A glob of shard reports to merge and publish, in place of evaluating.
  history:
    description: Show trends, and record default-branch pushes and scheduled runs.
    default: "false"
  history-branch:
    description: The branch that holds the history.
    default: mustkeep-history

  json:
    description: A file to write the JSON report to.
  markdown:
    description: A file to write the Markdown report to.
  html:
    description: A file to write the HTML report to.
  junit:
    description: A file to write the JUnit report to.
  github-token:
    description: The token for fetching, the comment and the check run.
    default: ${{ github.token }}
  comment-id:
    description: A name that gives this step its own comment and check run.
  matrix:
    description: The job's matrix values, which give each leg its own comment. Leave it as it is.
    default: ${{ toJSON(matrix) }}
  pull-request:
    description: The number of the pull request to evaluate, in a manual run.

outputs:
  verdict:
    description: One of pass, fail, error and skipped.
  regressions:
    description: The number of failures, accepted ones included.
  report:
    description: The JSON report's path, from the workspace.

runs:
  using: docker
  image: Dockerfile
