"""DVC's configuration files, read without the cost of importing DVC, and written atomically."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from configobj import ConfigObj, ConfigObjError

from tabfit.common.errors import TabfitError
from tabfit.common.files import replace_atomically

CONFIG = Path(".dvc/config")
LOCAL_CONFIG = Path(".dvc/config.local")  # Git ignores it, and it overrides CONFIG.


def read_dvc_config(path: Path) -> ConfigObj:
    """Return the sections by their headers, such as `remote "store"`. A missing file has none."""
    try:
        return ConfigObj(str(path), encoding="utf-8", interpolation=False, indent_type="    ")
    except ConfigObjError as error:  # Its message quotes the line, which may hold a secret.
        line_number = error.errors[0].line_number
        raise TabfitError(f"{path}, line {line_number}, is not valid. Correct it.") from None


@contextmanager
def edit_dvc_config(path: Path) -> Iterator[ConfigObj]:
    """Yield the sections, and write them back if the block changed them."""
    config = read_dvc_config(path)
    original = config.dict()
    yield config
    if config.dict() != original:
        with replace_atomically(path) as temporary_path:
            temporary_path.touch(0o600 if path.name == LOCAL_CONFIG.name else 0o666)
            with temporary_path.open("wb") as file:
                config.write(file)
