"""The functions of standard libraries that build text and lists.

A language's table says what each is called there. One that cannot tell its result gives None.
"""

from grader.inputs.prompts.code.operations import containers, formats, replacing, texts

OPERATIONS = texts.OPERATIONS | formats.OPERATIONS | replacing.OPERATIONS | containers.OPERATIONS
