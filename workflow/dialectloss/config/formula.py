"""Parse a formula into terms.

A formula is untrusted data, since it may come from a bundle. formulae only builds its syntax tree; any construct not
listed here is rejected, and nothing is evaluated. `model.encoding` turns the terms into columns.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from dialectloss.core.errors import suggest_closest_match


class CurveArgument(NamedTuple):
    """The second argument of a polynomial or spline, which gives its number of columns."""

    keyword: str
    minimum: int
    default: int


MAX_FORMULA_LENGTH = 2000  # characters
MAX_TERMS = 100
MAX_BASIS_COLUMNS = 12
NUMERIC_TRANSFORMS = ("log", "normal_scores", "scale")
CURVES = {
    "poly": CurveArgument("degree", 1, 2),
    "ns": CurveArgument("df", 1, 3),
    "bs": CurveArgument("df", 3, 4),
    "ps": CurveArgument("df", 1, 12),
}
FUNCTIONS = (*NUMERIC_TRANSFORMS, "factor", *CURVES, "icar", "offset")
ALIASES = {"C": "factor"}
# Derived columns that enter a model on their natural scale. Every other numeric predictor is standardised already.
UNSTANDARDIZED_COLUMNS = (
    *("young", "cohort", "exposure_half"),
    *("birth_in_generation", "blank_share", "word_mix", "word_spread", "sampling_error"),
)
QUOTED_NAME_PATTERN = r"`[^`]*`"


class FormulaError(ValueError):
    """A term cannot be parsed or fitted. `predicate` completes the sentence "The term 'x' ..."."""

    def __init__(self, term: object, predicate: str) -> None:
        super().__init__(f"The term {str(term)!r} {predicate}")


@dataclass(frozen=True)
class Variable:
    """A column, a set of columns, or a function of a column. `basis_size` is a curve's number of columns."""

    column: str
    function: str = ""
    basis_size: int = 0

    @property
    def name(self) -> str:
        """The name of its first design column. A curve's first column is the linear term."""
        return f"{self.function}({self.column})" if self.function in NUMERIC_TRANSFORMS else self.column

    def __str__(self) -> str:
        arguments = quote_column(self.column) + (f", {self.basis_size}" if self.basis_size else "")
        return f"{self.function}({arguments})" if self.function else arguments


@dataclass(frozen=True)
class Term:
    """A product of variables in the linear predictor.

    Attributes
    ----------
    variables
        Empty for an intercept.
    kind
        What multiplies the product: a coefficient, an independent or ICAR effect for each group, or 1 (an offset).
    factors
        The crossed grouping factors of a group or ICAR term.
    siblings
        For a group term, the variables of every effect in its brackets, itself included. They determine how factors
        are coded: `(1 + kind | g)` has contrasts, whereas `(1 | g) + (0 + kind | g)` has an effect for every level.
    """

    variables: tuple[Variable, ...] = ()
    kind: Literal["coefficient", "group", "icar", "offset"] = "coefficient"
    factors: tuple[str, ...] = ()
    siblings: tuple[tuple[Variable, ...], ...] = field(default=(), compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*(variable.column for variable in self.variables), *self.factors)

    @property
    def key(self) -> tuple[object, ...]:
        """An identity that ignores order: `a:b` and `b:a` have the same key."""
        return frozenset(self.variables), self.kind, frozenset(self.factors)

    def __str__(self) -> str:
        product = _format_product(self.variables)
        return {
            "coefficient": product,
            "group": self._format_group([self.variables]),
            "icar": f"{product}:icar(unit)".removeprefix(":"),
            "offset": f"offset({product})",
        }[self.kind]

    def format_with_siblings(self) -> str:
        """Like `str`, but give the whole brackets of a group term, so that the text parses to the same coding."""
        return self._format_group(self.siblings) if self.siblings else str(self)

    def _format_group(self, effects: Iterable[tuple[Variable, ...]]) -> str:
        products = list(map(_format_product, effects))
        summands = ["1" if "" in products else "0", *filter(None, products)]
        return f"({' + '.join(summands)} | {':'.join(map(quote_column, self.factors))})"


def _format_product(variables: tuple[Variable, ...]) -> str:
    return ":".join(map(str, variables))


def quote_column(column: str) -> str:
    """Put `column` in back quotes unless it is a plain identifier."""
    return column if re.fullmatch(r"[^\W\d_][\w.]*", column) else f"`{column}`"


@cache
def parse_formula(formula: str) -> tuple[Term, ...]:
    """Return the distinct terms of `formula` in the order written, without the intercept, which is always fitted.

    Raises
    ------
    ValueError
        If the formula is too long, or a `FormulaError` that quotes the first invalid term.
    """
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(f"A formula can have at most {MAX_FORMULA_LENGTH:,} characters.")
    terms: list[Term] = []
    for summand in _split_summands(formula):
        try:
            terms = _deduplicate_terms([*terms, *_expand_node(_parse_summand(summand))])
        except _InvalidTermError as error:
            raise FormulaError(summand, str(error)) from None
        except RecursionError:
            raise FormulaError(summand, "has too many brackets or parts.") from None
    return tuple(term for term in terms if term != Term())


class _InvalidTermError(Exception):
    """Carries the `predicate` of a FormulaError from code that does not have the term's text."""


def _split_summands(formula: str) -> Iterator[str]:
    """Split at the top-level plus signs, so that an error can quote the invalid summand."""
    depth = start = 0
    for token in re.finditer(rf"{QUOTED_NAME_PATTERN}|[()+]", formula):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == "+" and depth == 0:
            yield formula[start : token.start()].strip()
            start = token.end()
    yield formula[start:].strip()


def _parse_summand(summand: str) -> Any:
    """Return formulae's syntax tree of `summand`."""
    # Imported here because formulae imports pandas and SciPy.
    from formulae.parser import ParseError, Parser
    from formulae.scanner import ScanError, Scanner

    if not summand:
        raise _InvalidTermError("is empty. Is there a + too many?")
    if summand.count("`") % 2:  # formulae's scanner would loop forever
        raise _InvalidTermError("has a back quote that is not closed.")
    if re.search("[\"']", re.sub(QUOTED_NAME_PATTERN, "", summand)):
        raise _InvalidTermError("has quotes. Put an unusual column name in back quotes, as in `people per km2`.")
    # Group effects are always independent, so lme4's || is read as |. Any whitespace becomes a space.
    text = re.sub(rf"({QUOTED_NAME_PATTERN})|(\|)\||\s", lambda match: match[1] or match[2] or " ", summand)
    try:
        parser = Parser(Scanner(text).scan(add_intercept=False))
        tree = parser.parse()
    except (ScanError, ParseError, ValueError) as error:
        cause = str(error).rstrip(".")
        raise _InvalidTermError(f"cannot be read ({cause}). Put unusual names in back quotes.") from None
    if not parser.at_end():
        raise _InvalidTermError(f"cannot be read from {parser.peek().lexeme!r} on. Is a + or a back quote missing?")
    if _get_operator(tree) == "|":
        raise _InvalidTermError("needs brackets, as in (1 | district).")
    return tree


def _get_node_type(node: Any) -> str:
    return type(node).__name__


def _get_operator(node: Any) -> str:
    return node.operator.lexeme if _get_node_type(node) in ("Binary", "Unary") else ""


def _expand_node(node: Any) -> list[Term]:
    match _get_node_type(node), _get_operator(node):
        case "Grouping", _:
            return _expand_node(node.expression)
        case "Binary", "+":
            return _deduplicate_terms(_expand_node(node.left) + _expand_node(node.right))
        case "Binary", ":" | "*" as operator:
            left, right = _expand_node(node.left), _expand_node(node.right)
            products = [_multiply_terms(first, second) for first in left for second in right]
            return _deduplicate_terms(left + right + products if operator == "*" else products)
        case "Binary", "|":
            return _expand_group(node.left, node.right)
        case "Call", _:
            return [_drop_redundant_scale(_parse_call(node))]
        case "Literal", _ if node.value == 1:
            return [Term()]
        case ("Literal", _) | (_, "-"):
            raise _InvalidTermError("has a number or a minus sign. The intercept always stays; leave other terms out.")
        case _, "~":
            raise _InvalidTermError("has a ~. Give only the right-hand side: `response` says what is modelled.")
        case _, "**":
            raise _InvalidTermError("has a power. Write poly(column, 2).")
        case _, operator if operator:
            raise _InvalidTermError(f"has the operator {operator}. A formula takes +, :, * and |.")
    return [Term((Variable(_parse_column(node)),))]


def _drop_redundant_scale(term: Term) -> Term:
    """Replace `scale(x)` by `x` where the model standardises `x` anyway, so that the coefficient keeps its name."""
    match term:
        case Term((Variable(column, "scale"),), "coefficient") if column not in UNSTANDARDIZED_COLUMNS:
            return Term((Variable(column),))
    return term


def _deduplicate_terms(terms: Iterable[Term]) -> list[Term]:
    by_key: dict[object, Term] = {}
    for term in terms:
        by_key.setdefault(term.key, term)
    if len(by_key) > MAX_TERMS:
        raise _InvalidTermError(f"takes the formula past {MAX_TERMS} terms.")
    return list(by_key.values())


def _multiply_terms(left: Term, right: Term) -> Term:
    multiplier, base = sorted((left, right), key=lambda term: term.kind != "coefficient")
    if multiplier.kind != "coefficient" or base.kind not in ("coefficient", "icar"):
        raise _InvalidTermError("multiplies a group term, an offset or two ICARs. Write a slope as (0 + young | unit).")
    # `young` sorts first, so that the focal term has one name however it was written.
    variables = sorted(dict.fromkeys(left.variables + right.variables), key=lambda item: item != Variable("young"))
    return replace(base, variables=tuple(variables))


def _expand_group(effects_node: Any, factors_node: Any) -> list[Term]:
    """Return one term for each effect of `(effects | factors)`."""

    def list_operands(node: Any, operator: str) -> list[Any]:
        is_chain = (_get_node_type(node), _get_operator(node)) == ("Binary", operator)
        return [*list_operands(node.left, operator), node.right] if is_chain else [node]

    summands = list_operands(effects_node, "+")
    nonzero = [node for node in summands if not (_get_node_type(node) == "Literal" and node.value == 0)]
    intercept = [Term()] if len(nonzero) == len(summands) else []
    effects = _deduplicate_terms(intercept + [term for node in nonzero for term in _expand_node(node)])
    if not effects or any(effect.kind != "coefficient" for effect in effects):
        raise _InvalidTermError("needs 1 or columns before its |, as in (1 | unit) or (0 + young | unit).")
    factors = tuple(map(_parse_column, list_operands(factors_node, ":")))
    siblings = tuple(effect.variables for effect in effects)
    return [Term(variables, "group", factors, siblings) for variables in siblings]


def _parse_call(node: Any) -> Term:
    callee = _parse_column(node.callee)
    if (function := ALIASES.get(callee, callee)) not in FUNCTIONS:
        raise _InvalidTermError(f"calls {callee}, which a formula cannot. {suggest_closest_match(callee, FUNCTIONS)}")
    is_curve = function in CURVES
    if not 1 <= len(node.args) <= 1 + is_curve:
        raise _InvalidTermError(f"must give {callee} one column{' and a number' * is_curve}.")
    first, *others = node.args
    if function == "offset":
        inner = _parse_call(first) if _get_node_type(first) == "Call" else Term((Variable(_parse_column(first)),))
        if inner.kind != "coefficient" or inner.variables[0].function not in ("", "log", "scale"):
            raise _InvalidTermError("must give offset a column, its log or its scale.")
        return replace(inner, kind="offset")
    if function == "icar":
        if _parse_column(first) != "unit":
            raise _InvalidTermError("must be icar(unit): only units have neighbours.")
        return Term((), "icar", ("unit",))
    return Term((Variable(_parse_column(first), function, _parse_basis_size(function, others) if is_curve else 0),))


def _parse_basis_size(curve: str, argument_nodes: list[Any]) -> int:
    size: object
    keyword, minimum, size = CURVES[curve]
    for node in argument_nodes:
        value = node.value if _get_node_type(node) == "Assign" and _parse_column(node.name) == keyword else node
        size = value.value if _get_node_type(value) == "Literal" else None
    if not isinstance(size, int) or isinstance(size, bool) or not minimum <= size <= MAX_BASIS_COLUMNS:
        raise _InvalidTermError(f"needs as its {keyword} a whole number from {minimum} to {MAX_BASIS_COLUMNS}.")
    return size


def _parse_column(node: Any) -> str:
    if _get_node_type(node) == "QuotedName":
        return node.expression.lexeme.strip("`")
    if _get_node_type(node) == "Variable" and node.level is None:
        return node.name.lexeme
    raise _InvalidTermError("has something else where the name of one column should be.")
