from tests.prompts.conftest import prompts

__all__ = ["prompts"]
