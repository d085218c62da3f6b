"""Writes values as YAML that is pleasant to edit."""

import math

import yaml


def yaml_value(value: object) -> str:
    """Writes the value on one line, and quotes it only where it must."""
    listed = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return listed.strip()[1:-1]


def yaml_block(key: str, text: str) -> str:
    """Writes a key with a long text, as a literal block where YAML allows one."""
    has_odd_breaks = any(mark in text for mark in "\x85\u2028\u2029")  # a block would lose them
    block = yaml.safe_dump(text, default_style='"' if has_odd_breaks else "|", allow_unicode=True)
    return f"{key}: " + block.removesuffix("\n...\n" if text.endswith("\n\n") else "\n")
