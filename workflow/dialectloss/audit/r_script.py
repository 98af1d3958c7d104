"""Verification of a refit.R that another release wrote, and that the installed template cannot reproduce.

The script is its release's template, known by digest, around one declaration for each model. A declaration may consist
only of the lines in `DECLARATION_LINE`, none of which can run other code.
"""

import hashlib
import re
from collections.abc import Iterator

from dialectloss.audit.brms import build_priors, build_sampler_arguments
from dialectloss.audit.releases import Release
from dialectloss.config import Config
from dialectloss.model.design import Design

DECLARATION = re.compile(r'\nmodels(?:\$|\[\[")(\w+)(?:"\]\])? <- function\(\) \{\n((?:  .*\n)+)\}\n', re.ASCII)
DECLARATIONS = re.compile(rf"(?<=\nmodels <- list\(\)\n)(?:{DECLARATION.pattern})*", re.ASCII)
PRIOR = re.compile(r'set_prior\("(\w+\([\d., e+-]+\))", class = "(\w+)"\)', re.ASCII)

_STRINGS = r'c\("[\w:]*"(, "[\w:]*")*\)'
_TERM = r"(\w+(:\w+)?|offset\(\w+\)|\(\w+( \+ \w+)* \|\|? (\w+|gr\(\w+, cov = icar\))\))"
DECLARATION_LINE = re.compile(
    "|".join(
        [
            rf'rows <- read_rows\(("\w+", {_STRINGS}\))?',
            r'"\w+",',
            rf"(columns|numbers) = {_STRINGS},?",
            r"rows\$\w+ <- rows\$unit",
            r"fitted <- fit\(",
            rf"(y|used \| trials\(asked\)) ~ {_TERM}( \+ {_TERM})*,",
            r"data = rows,",
            r"data2 = list\(icar = icar_covariance\((rows\$unit|unique\(rows\$unit\))\)\),",
            r"family = (Beta|binomial|beta_binomial)\(\),",
            rf"(family = ordered_beta|stanvars = ordered_beta_density)\({_STRINGS}\),",
            r"prior = c\(",
            rf"{PRIOR.pattern},?",
            r"\)",
            rf"as_draws_array\(fitted, variable = {_STRINGS}\)",
        ]
    ),
    re.ASCII,
)


def hash_template(script: str, config: Config) -> str:
    """Return the SHA-256 of `script` without its model declarations and the sampler arguments that `config` gives."""
    template = DECLARATIONS.sub("", script, count=1)
    for name, value in build_sampler_arguments(config).items():
        template = re.sub(rf"\b{name} = {re.escape(str(value))}(?=[,)])", f"{name} = {{{name}}}", template, count=1)
    return hashlib.sha256(template.encode()).hexdigest()


def diff_script(script: str, designs: dict[str, Design], config: Config, release: Release) -> Iterator[str]:
    """Describe how `script` departs from the template of `release`, or from the priors of the models in `designs`."""
    if hash_template(script, config) != release.r_template_digest:
        yield f"it is not the script of dialectloss {release.version} for this config. Do not run it"
        return
    declared = set()
    for name, body in DECLARATION.findall(script):
        declared.add(name)
        if not all(DECLARATION_LINE.fullmatch(line.strip(" ")) for line in body.rstrip("\n").split("\n")):
            yield f"the model {name} has code that dialectloss does not write. Do not run it"
        elif name in designs:
            priors = sorted((prior_class, prior) for prior, prior_class in PRIOR.findall(body))
            if priors != sorted(build_priors(designs[name]).items()):
                yield f"the model {name} does not have the priors of the config. Do not run it"
    yield from (f"it lacks the model {name}" for name in designs if name not in declared)
