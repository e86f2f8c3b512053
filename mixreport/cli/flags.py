"""Flags, made from the settings that `spec` declares."""

from functools import cached_property
from typing import Any, get_origin

import click

# What most runs need comes first in the help, and what few do comes last.
_FIRST = ("group", "case", "control", "markers", "by", "where", "prevalence", "weights")
_LAST = ("seed", "page", "export_figures", "figure_width", "workers", "scheduler")


def _option(name: str, field: Any) -> click.Option:
    """Values stay text, for the spec to check as it checks a study file's."""
    flag, metavar = name.replace("_", "-"), field.json_schema_extra["metavar"]
    names = [f"--{flag}/--no-{flag}" if field.default is True else f"--{flag}", *field.json_schema_extra["aliases"]]
    if field.annotation is bool:
        return click.Option([name, *names], is_flag=True, help=field.description)
    repeats = get_origin(field.annotation) in (tuple, dict)
    return click.Option(
        [name, *names], multiple=repeats, nargs=len(metavar.split()), metavar=metavar, help=field.description
    )


class WithSettings(click.Command):
    """A command with a flag for each of `settings`: a spec's name for all of its own, or "Spec.key" for one."""

    def __init__(self, *arguments: Any, settings: tuple[str, ...], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.settings = settings

    @cached_property
    def flags(self) -> list[click.Option]:
        from mixreport import spec  # late, so that the list of commands does not wait for pydantic

        fields = {
            name: field
            for model, _, key in (entry.partition(".") for entry in self.settings)
            for name, field in getattr(spec, model).model_fields.items()
            if field.description and key in ("", name)
        }
        names = sorted(fields, key=lambda name: (name in _LAST, (*_FIRST, name).index(name)))
        return [_option(name, fields[name]) for name in names]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.flags, *super().get_params(ctx)]

    def invoke(self, ctx: click.Context) -> Any:
        # A flag that was left out must not override the study file.
        for name in (str(flag.name) for flag in self.flags):
            if ctx.get_parameter_source(name) is not click.core.ParameterSource.COMMANDLINE:
                del ctx.params[name]
        return super().invoke(ctx)
