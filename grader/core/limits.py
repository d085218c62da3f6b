"""Bounds on input that a pull request controls. Each is well above real use."""

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_NESTING = 50
MAX_NODES = 1_000_000  # of one YAML, JSON or Python value, with its aliases expanded
MAX_FIXTURES = 10_000
MAX_FACTS = 500  # of one fixture
MAX_SAMPLES = 1_000
MAX_SUITES = 200
MAX_CONCURRENCY = 256
MAX_INCLUDES = 100
MAX_SOURCE_CHARS = 2_000_000  # of one file of source code
MAX_SOURCE_STEPS = 2_000_000  # to read the prompts of one file of source code
MAX_TEMPLATE_CHARS = 2_000_000  # that a template adds to its document
MAX_TEMPLATE_SECONDS = 2.0
MAX_TEMPLATE_BYTES = 128 << 20  # of memory for a template, beside what its output needs
MAX_PATTERN_SECONDS = 1.0
MAX_PATH_STEPS = 1_000_000  # the depths of all the values that one JSONPath passes through
MAX_REPLY_BYTES = 10 * 1024 * 1024
MAX_EXPORT_BYTES = 256 << 20  # of a table that is named on the command line
MAX_PAGES = 2_000  # of one PDF
MAX_DOCX_BYTES = 32 << 20  # unpacked
MAX_XLSX_BYTES = 256 << 20  # unpacked
MAX_CELLS = 5_000_000  # of one workbook, with the empty ones between its values
MAX_TEXT_CHARS = 10_000_000  # that any file yields
MAX_CHARS_PER_BYTE = 10  # or this many for each of its bytes, if that is more
