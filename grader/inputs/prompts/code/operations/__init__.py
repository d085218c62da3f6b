"""The functions of standard libraries that build text and lists.

A language's table says what each is called there. One that cannot tell its result gives None.
"""

from grader.inputs.prompts.code.operations.containers import CONTAINER_OPERATIONS
from grader.inputs.prompts.code.operations.formats import FORMAT_OPERATIONS
from grader.inputs.prompts.code.operations.replacing import REPLACEMENT_OPERATIONS
from grader.inputs.prompts.code.operations.texts import TEXT_OPERATIONS

OPERATIONS = TEXT_OPERATIONS | FORMAT_OPERATIONS | REPLACEMENT_OPERATIONS | CONTAINER_OPERATIONS
