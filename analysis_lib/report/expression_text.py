"""The expressions of `where` and `variables`, in words, with the codebook's labels and units.

Every phrase is a noun phrase, so that no verb has to agree with a label that may be singular or plural.
"""

import ast
import re
from collections.abc import Sequence
from itertools import pairwise

from ..data import Codebook
from ..data.columns import format_value
from ..data.dtypes import casefold_label
from ..data.expressions import parse_expression
from .formatting import join_words
from .terms import name_variable

_RELATIONS: dict[type, str] = {
    ast.Eq: "equal to",
    ast.NotEq: "other than",
    ast.Lt: "below",
    ast.LtE: "of at most",
    ast.Gt: "above",
    ast.GtE: "of at least",
}
_DATE_RELATIONS: dict[type, str] = {ast.Lt: "before", ast.LtE: "on or before", ast.Gt: "after", ast.GtE: "on or after"}
_NEGATIONS: dict[type, type] = {ast.Eq: ast.NotEq, ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.In: ast.NotIn}
_NEGATIONS |= {negation: operator for operator, negation in _NEGATIONS.items()}
_CONVERSES: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
# Operator -> its precedence, its symbol, and its name in a sentence.
_ARITHMETIC: dict[type, tuple[int, str, str]] = {
    ast.Add: (1, "+", "plus"),
    ast.Sub: (1, "−", "minus"),
    ast.Mult: (2, "×", "multiplied by"),
    ast.Div: (2, "/", "divided by"),
    ast.Mod: (2, "mod", "modulo"),
    ast.Pow: (3, "^", "raised to the power of"),
}
_ATOM_PRECEDENCE = 4
_SUPERSCRIPTS = {2.0: "²", 3.0: "³"}
_FUNCTIONS = {
    "abs": "the absolute value of {}",
    "ceil": "{} rounded up",
    "coalesce": "the first recorded value among {}",
    "exp": "the exponential of {}",
    "floor": "{} rounded down",
    "log": "the natural logarithm of {}",
    "log2": "the base-2 logarithm of {}",
    "log10": "the base-10 logarithm of {}",
    "max": "the maximum of {}",
    "min": "the minimum of {}",
    "round": "{} rounded to a whole number",
    "sqrt": "the square root of {}",
    "year": "the year of {}",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")


def describe_condition(expression: str, codebook: Codebook) -> str:
    """A condition as it follows "with": "age of at least 35 years and sex recorded as “female”"."""
    return _Describer(codebook).describe_condition(parse_expression(expression).tree)


def describe_expression(expression: str, codebook: Codebook) -> str:
    """A condition or a quantity as it follows "defined as": "follow-up (days) divided by 365.25"."""
    tree = parse_expression(expression).tree
    describer = _Describer(codebook)
    return describer.describe_condition(tree) if _is_condition(tree) else describer.describe_quantity(tree)


def describe_membership(column: str, values: Sequence[object], codebook: Codebook) -> str:
    """An entry of `subset`, worded as `describe_condition` words `column in values`."""
    literals = [("yes" if value else "no") if isinstance(value, bool) else value for value in values]
    return _Describer(codebook).describe_membership(ast.Name(column), literals, is_negated=False)


def resolve_column(name: str, codebook: Codebook) -> str:
    """The codebook's spelling of a name that the user may have typed in another case."""
    columns = [*codebook.labels, *codebook.units, *codebook.values]
    if name in columns:
        return name
    return next((column for column in columns if casefold_label(column) == casefold_label(name)), name)


def name_source(name: str, codebook: Codebook) -> str:
    """A column's name in a definition. Unless it has a `unit`, its label keeps the parentheses that may hold one."""
    column = resolve_column(name, codebook)
    return name_variable(column, codebook, keeps_parentheses=column not in codebook.units)


def _is_condition(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Name(id="is_missing")):
            return True
    return False


def _format_literal(value: object) -> str:
    return f"“{value}”" if isinstance(value, str) else format_value(value).replace("-", "−", 1)


class _Describer:
    def __init__(self, codebook: Codebook) -> None:
        self._codebook = codebook

    def describe_condition(self, node: ast.expr, is_negated: bool = False, depth: int = 0) -> str:
        """Negation moves inwards, by De Morgan's laws. `depth` is the number of enclosing `and` and `or` nodes."""
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return self.describe_condition(node.operand, not is_negated, depth)
            case ast.BoolOp():
                phrases = [self.describe_condition(value, is_negated, depth + 1) for value in node.values]
                return self._join_conditions(phrases, isinstance(node.op, ast.And) != is_negated, depth)
            case ast.Call(func=ast.Name(id="is_missing"), args=[argument]):
                return f"a {'recorded' if is_negated else 'missing'} value of {self._name_operand(argument)}"
            case ast.Compare(
                left=ast.Constant(value=float(low)), comparators=[subject, ast.Constant(value=float(high))]
            ) if not is_negated and all(isinstance(operator, ast.Lt | ast.LtE) for operator in node.ops):
                lower, upper = _RELATIONS[_CONVERSES[type(node.ops[0])]], _RELATIONS[type(node.ops[1])]
                limits = f"{lower} {_format_literal(low)} and {upper.removeprefix('of ')}"
                return f"{self._name_operand(subject)} {limits} {self._format_amount(subject, high)}"
            case ast.Compare():
                operators = [_NEGATIONS[type(each)] if is_negated else type(each) for each in node.ops]
                pairs = zip(operators, pairwise([node.left, *node.comparators]), strict=True)
                phrases = [self._describe_comparison(operator, *operands) for operator, operands in pairs]
                return phrases[0] if len(phrases) == 1 else self._join_conditions(phrases, not is_negated, depth)
        level = self._find_level(node, float(not is_negated)) or ("no" if is_negated else "yes")
        return f"{self._name_operand(node)} recorded as “{level}”"

    def describe_membership(self, subject: ast.expr, values: Sequence[object], is_negated: bool) -> str:
        name = self._name_operand(subject)
        literals = [self._find_level(subject, value) or value for value in values]
        *others, last = literals
        is_level = any(isinstance(literal, str) for literal in literals)
        texts = [
            *map(_format_literal, others),
            _format_literal(last) if is_level else self._format_amount(subject, last),
        ]
        relation = "other than" if is_negated else "recorded as" if is_level else "equal to"
        return f"{name} {relation} {join_words(texts, 'or')}"

    def describe_quantity(self, node: ast.expr) -> str:
        """One operation is put in words, and several in a formula."""
        match node:
            case ast.Call(func=ast.Name(id="if_else")):
                cases = []
                while isinstance(node, ast.Call) and ast.unparse(node.func) == "if_else":
                    condition, if_true, node = node.args
                    cases.append(
                        f"{self._format_formula(if_true, 1)} for {self.describe_condition(condition, depth=1)}"
                    )
                return f"{', otherwise '.join(cases)}, and otherwise {self._format_formula(node, 1)}"
            case ast.Call(func=ast.Name(id=name)) if name in _FUNCTIONS:
                arguments = (self._format_formula(argument, _ATOM_PRECEDENCE) for argument in node.args)
                return _FUNCTIONS[name].format(join_words(arguments))
            case ast.BinOp(op=ast.FloorDiv()):
                return f"{self.describe_quantity(ast.BinOp(node.left, ast.Div(), node.right))}, rounded down"
            case ast.BinOp(left=ast.Name() | ast.Constant(), right=ast.Name() | ast.Constant()):
                left, right = (self._format_formula(operand, 1) for operand in (node.left, node.right))
                return f"{left} {_ARITHMETIC[type(node.op)][2]} {right}"
        return self._format_formula(node, 1)

    def _format_formula(self, node: ast.expr, min_precedence: int) -> str:
        """The result is in parentheses if its operator's precedence is below `min_precedence`."""
        match node:
            case ast.Constant():
                is_negative = isinstance(node.value, float) and node.value < 0
                text, precedence = _format_literal(node.value), 1 if is_negative else _ATOM_PRECEDENCE
            case ast.Name():
                unit = self._get_unit(node)
                text, precedence = self._name_operand(node) + f" ({unit})" * bool(unit), _ATOM_PRECEDENCE
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                text, precedence = "−" * isinstance(node.op, ast.USub) + self._format_formula(node.operand, 3), 1
            case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=float(exponent))) if exponent in _SUPERSCRIPTS:
                has_unit = bool(self._get_unit(node.left))
                text = self._format_formula(node.left, _ATOM_PRECEDENCE + has_unit) + _SUPERSCRIPTS[exponent]
                precedence = 3
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                precedence, symbol, _ = _ARITHMETIC[type(node.op)]
                left = self._format_formula(node.left, precedence + isinstance(node.op, ast.Pow))
                text = f"{left} {symbol} {self._format_formula(node.right, precedence + 1)}"
            case _ if _is_condition(node):
                text, precedence = f"1 for {self.describe_condition(node)}, otherwise 0", 0
            case _:
                text, precedence = self.describe_quantity(node), 0
        return f"({text})" if precedence < min_precedence else text

    def _describe_comparison(self, operator: type, left: ast.expr, right: ast.expr) -> str:
        if isinstance(left, ast.Constant) and not isinstance(right, ast.Constant | ast.List):
            return self._describe_comparison(_CONVERSES.get(operator, operator), right, left)
        name = self._name_operand(left)
        match right:
            case ast.List():
                return self.describe_membership(left, ast.literal_eval(right), operator is ast.NotIn)
            case ast.Constant() if operator in (ast.Eq, ast.NotEq):
                return self.describe_membership(left, [right.value], operator is ast.NotEq)
            case ast.Constant(value=str(text)) if _ISO_DATE.fullmatch(text):
                return f"{name} {_DATE_RELATIONS[operator]} {text}"
            case ast.Constant(value=str(text)):
                return f"{name} {_RELATIONS[operator]} “{self._find_level(left, text) or text}”"
            case ast.Constant():
                level = self._find_level(left, right.value)
                return f"{name} {_RELATIONS[operator]} {self._format_amount(left, right.value)}" + (
                    f" (“{level}”)" if level and level != format_value(right.value) else ""
                )
        return f"{name} {_RELATIONS[operator]} {self._name_operand(right)}"

    def _join_conditions(self, phrases: list[str], is_conjunction: bool, depth: int) -> str:
        text = join_words(phrases, "and" if is_conjunction else "or")
        if depth == 0:
            return text
        return f"(either {text})" if not is_conjunction and depth == 1 else f"({text})"

    def _name_operand(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name):
            return name_source(node.id, self._codebook)
        return self._format_formula(node, 1) if _is_condition(node) else self.describe_quantity(node)

    def _get_unit(self, node: ast.expr) -> str:
        return (
            self._codebook.units.get(resolve_column(node.id, self._codebook), "") if isinstance(node, ast.Name) else ""
        )

    def _format_amount(self, subject: ast.expr, value: object) -> str:
        unit = self._get_unit(subject)
        return f"{_format_literal(value)}{' ' * (unit != '%')}{unit}".strip()

    def _find_level(self, subject: ast.expr, value: object) -> str:
        """The value label that a literal names, or "". As in `matches`, a label wins over an equal code."""
        if not isinstance(subject, ast.Name):
            return ""
        labels = self._codebook.values.get(resolve_column(subject.id, self._codebook), {})
        levels = {casefold_label(format_value(code)): label for code, label in labels.items()}
        levels |= {casefold_label(label): label for label in labels.values()}
        return levels.get(casefold_label(format_value(value)), "")
