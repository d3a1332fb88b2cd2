"""The Jinja templates: the prompts and the seed's layout."""

from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from handoff.errors import InputError

_PACKAGE = Path(__file__).parent
_IN_WHEEL, _IN_CHECKOUT = _PACKAGE / "prompt_templates", _PACKAGE.parent / "prompt_templates"
_SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT


def _make_environment(*own_folders: Path) -> SandboxedEnvironment:
    return SandboxedEnvironment(
        loader=jinja2.FileSystemLoader([*own_folders, _SHIPPED], encoding="utf-8-sig"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


_SHIPPED_ONLY = _make_environment()  # These never change, so each is compiled once.


class Templates:
    """The shipped templates, under those of the user's folder."""

    def __init__(self, folder: str | Path | None = None) -> None:
        if folder is not None:
            names = sorted(path.name for path in _SHIPPED.glob("*.j2"))
            if not any((Path(folder) / name).is_file() for name in names):
                raise InputError(
                    f"No template found in {folder}. Put one of these there: {', '.join(names)}."
                )
        self._environment = _SHIPPED_ONLY if folder is None else _make_environment(Path(folder))

    def source(self, name: str) -> str:
        loader = self._environment.loader
        assert loader is not None
        try:
            return loader.get_source(self._environment, f"{name}.j2")[0]
        except UnicodeError:
            raise InputError(f"The template {name}.j2 cannot be read. Save it as UTF-8 text.") from None

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._environment.get_template(f"{name}.j2").render(values).strip()
        except (jinja2.TemplateError, UnicodeError, TypeError, ArithmeticError) as error:
            raise InputError(
                f"The template {name}.j2 failed: {error}. It may use: {', '.join(values)}."
            ) from error
