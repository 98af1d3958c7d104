"""Parses an untrusted YAML config into plain values of bounded size."""

import re
from typing import Any

import yaml

from dialectloss.core.errors import CONFIG_FILE, InputError, Problem

MAX_CONFIG_BYTES = 1_000_000
MAX_NESTING_DEPTH = 30
# The total size that aliases may expand to, in characters, with an overhead of 10 for each node.
MAX_ALIAS_EXPANSION = 500_000
YAML_TAG = "tag:yaml.org,2002:"


def parse_config(source: bytes) -> dict[str, Any]:
    """Parse `source` into settings for `Config.model_validate`. Any invalid input raises InputError."""
    return parse_config_with_nodes(source)[0]


def parse_config_with_nodes(source: bytes) -> tuple[dict[str, Any], yaml.Node]:
    """Parse `source` into settings, and the root YAML node, whose marks give each key's line."""
    if len(source) > MAX_CONFIG_BYTES:
        raise _create_error(
            None, f"The file is past the limit of {MAX_CONFIG_BYTES // 10**6} MB.", "Put long lists in tables."
        )
    try:
        loader = TextLoader(source)
        root = loader.get_single_node()
        settings = root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        remedy = "Indent with ordinary spaces, close every bracket, and put quotes around text that holds : or #."
        raise _create_error(error.problem_mark, f"This is not valid YAML: {error.problem}.", remedy) from None
    except yaml.YAMLError:
        raise _create_error(None, "This is not UTF-8 text.", "Save it as UTF-8.") from None
    except ValueError, OverflowError:  # PyYAML raises these for an escape such as "\U99999999".
        raise _create_escape_error(loader.get_mark()) from None
    if root is None or not isinstance(settings, dict):
        raise _create_error(None, "The file holds no `key: value` lines.", "See config/README.md.")
    return settings, root


class TextLoader(yaml.SafeLoader):
    """Loads scalars as text for the schema to convert, since YAML 1.1 reads `no` as false and `010` as eight."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.depth = 0
        self.alias_expansion = 0
        # The size and height of each composed node, with its aliases expanded.
        self.extents: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            self._count_alias(node, event)
            return node
        if event.tag and not (event.tag == f"{YAML_TAG}str" and isinstance(event, yaml.ScalarEvent)):
            message = f"YAML takes {event.tag.replace(YAML_TAG, '!!')!r} for a tag, and a config has none."
            raise _create_error(event.start_mark, message, "Remove it, or put quotes around text that starts with !.")
        self._check_depth(self.depth + 1, event)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        self.extents[node] = self._measure_node(node)
        return node

    def _measure_node(self, node: Any) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            if re.search("[\0\ud800-\udfff]", node.value):
                raise _create_escape_error(node.start_mark)
            return 10 + len(node.value), 1
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
            children = [child for pair in node.value for child in pair]
        child_extents = [self.extents[child] for child in children]
        return 10 + sum(size for size, _ in child_extents), 1 + max((height for _, height in child_extents), default=0)

    def _count_alias(self, node: Any, event: yaml.AliasEvent) -> None:
        remedy = "Write the settings out in place of the alias."
        if node not in self.extents:
            raise _create_error(event.start_mark, f"The alias *{event.anchor} is inside what it stands for.", remedy)
        size, height = self.extents[node]
        self._check_depth(self.depth + height, event)
        self.alias_expansion += size
        if self.alias_expansion > MAX_ALIAS_EXPANSION:
            raise _create_error(event.start_mark, "The aliases repeat far more than any config needs.", remedy)

    def _check_depth(self, depth: int, event: yaml.Event) -> None:
        if depth > MAX_NESTING_DEPTH:
            message = f"Brackets, indents or aliases are nested more than {MAX_NESTING_DEPTH} deep."
            raise _create_error(event.start_mark, message, "Remove the extra ones.")


for _tag, _pattern in {"bool": "(?i)(true|false)$", "null": "(~|null|)$", "merge": "<<$"}.items():
    TextLoader.add_implicit_resolver(YAML_TAG + _tag, re.compile(_pattern), None)


def _check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise yaml.MarkedYAMLError(problem="a key is a list or has keys of its own", problem_mark=key.start_mark)
        if key.value in seen:
            raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
        seen.add(key.value)


def _create_escape_error(mark: Any) -> InputError:
    return _create_error(mark, "A backslash code here stands for no character.", "Use 'single quotes' around the text.")


def _create_error(mark: Any, message: str, remedy: str) -> InputError:
    return InputError([Problem(CONFIG_FILE, mark.line + 1 if mark else None, None, message, remedy)])
