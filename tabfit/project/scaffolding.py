"""Creating a project's directory atomically."""

import io
import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import write_json, write_text
from tabfit.common.settings import parse_settings
from tabfit.io.credentials import mask_secrets
from tabfit.io.download import download_url, get_cached_path, is_url
from tabfit.io.dvc_config import LOCAL_CONFIG
from tabfit.io.readers.table import read_table
from tabfit.io.sql.results import update_snapshot
from tabfit.io.sql.urls import check_query, make_url_absolute
from tabfit.modeling.presets import PRESETS
from tabfit.project.dvc import run_dvc
from tabfit.project.git import GitError, Repository, change_git, find_repository, query_git
from tabfit.project.inference import Choices
from tabfit.project.installation import get_installed_versions, render_pipeline
from tabfit.project.options import ModelOptions
from tabfit.project.source_secrets import SOURCE_KEYS, store_source_secrets
from tabfit.project.table_setup import infer_project_choices, print_choices, resolve_column_options
from tabfit.schema.settings import NO_VARIABLE, VARIABLE, DataSettings
from tabfit.schema.table import parse_table
lazy from tabfit.distributed.source import sample_dataset

TEMPLATES = Path(__file__).with_name("templates")
PARTITIONED_CANDIDATES = {"xgboost": {"learner": "xgboost"}}
FIXED_FILES = {
    # These three are all that `dvc init` creates, and it would send analytics first.
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    ".dvcignore": "__pycache__/\n.DS_Store\n*.partial\n",
    ".gitattributes": "# CRLF checkouts would change the hashes in dvc.lock.\n* text=auto eol=lf\n",
    "custom/__init__.py": '"""Your own transformers and regressors, as custom.file.Class."""\n',
}


def create_project(directory: Path, data_settings: dict[str, Any], options: ModelOptions) -> None:
    """`data_settings` is the user's part of the `data` section, with the sources' current paths."""
    settings = parse_settings("data", data_settings, DataSettings)
    check_query(settings.source, settings.query)
    if settings.query:
        settings = settings.model_copy(update={"source": make_url_absolute(settings.source)})
    is_partitioned = Path(settings.source).is_dir()
    if is_partitioned:
        _check_partitioned_source(settings, directory)
    with _create_directory(directory), ThreadPoolExecutor(1) as executor:
        masked_urls = store_source_secrets(settings.model_dump(), directory)
        if settings.query:
            source = update_snapshot(settings.source, settings.query, directory)
        else:
            source = _locate_source(settings.source, masked_urls, directory)
        raw_frame = (
            sample_dataset(source)
            if is_partitioned
            else read_table(source, settings, settings.expected_names)
        )
        settings, raw_test = resolve_column_options(raw_frame, settings, source.name), None
        if settings.test_source:
            test_source = _locate_source(settings.test_source, masked_urls, directory)
            raw_test = read_table(test_source, settings.test_file_settings, list(raw_frame))
        outer_repository = _initialize_repository(directory)
        # DVC is slow to start, so it runs while the table is analysed.
        stored_settings = executor.submit(_store_sources, directory, settings, masked_urls)
        table = parse_table(raw_frame, settings, source.name)
        options = options.resolve_names(table)
        choices = infer_project_choices(table, raw_test, is_partitioned, options)
        settings = choices.complete_settings(stored_settings.result())
        _write_project_files(directory, settings, choices, options, is_partitioned)
        _commit_project(directory)
    print_choices(choices)
    if outer_repository:
        print(f"\nThe project is committed to the Git repository at {outer_repository.root}.")
    if masked_urls:
        print(f"\nThe URL's secrets are in {directory / LOCAL_CONFIG}, which Git ignores.")
    print(f"\nAll of it is in {directory / paths.PARAMS}, for you to change. To train the model:")
    print(f"  cd {shlex.quote(str(directory))} && tabfit run")


def _check_partitioned_source(settings: DataSettings, directory: Path) -> None:
    if settings.test_source:
        raise TabfitError("A directory of Parquet files is split by hash. Leave out --test-data.")
    if directory.resolve().is_relative_to(Path(settings.source).resolve()):
        raise TabfitError(
            f"{directory} is inside the table's directory. Create the project elsewhere."
        )


@contextmanager
def _create_directory(directory: Path) -> Iterator[None]:
    """Remove everything again if the block fails. An existing directory may hold only .git."""
    existing_names = {path.name for path in directory.glob("*")}
    if directory.is_file() or existing_names - {".git"}:
        raise TabfitError(
            f"{directory} exists and is not an empty directory, and init overwrites nothing. "
            "Name a new directory."
        )
    directory = directory.resolve()
    created_directories = [path for path in (directory, *directory.parents) if not path.exists()]
    directory.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in directory.iterdir():
            if path.name not in existing_names:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in created_directories:
            if not any(path.iterdir()):
                path.rmdir()
        raise


def _locate_source(source: str, masked_urls: dict[str, str], directory: Path) -> Path:
    if is_url(source):
        cached_path = get_cached_path(masked_urls.get(source, source), directory / paths.DOWNLOADS)
        download_url(source, cached_path)
        return cached_path
    if "://" in source:
        raise TabfitError(f"{mask_secrets(source)} is neither a file nor an HTTP(S) URL.")
    return Path(source)


def _initialize_repository(directory: Path) -> Repository | None:
    """Return the enclosing repository if the project joins it, or else create a repository."""
    repository = find_repository(directory)
    if repository and repository.prefix:
        is_ignored = query_git("check-ignore", "--quiet", str(paths.PARAMS), directory=directory)
        # A repository with .dvc at its root is another project, such as a clone of tabfit.
        if not is_ignored and not (repository.root / ".dvc").exists():
            return repository
    change_git("init", "--quiet", directory=directory)
    return None


def _store_sources(
    directory: Path, settings: DataSettings, masked_urls: dict[str, str]
) -> DataSettings:
    """Give DVC a copy of each local source, and return the settings as params.yaml holds them."""
    for name, text in {**FIXED_FILES, ".gitignore": (TEMPLATES / "gitignore").read_text()}.items():
        write_text(text, directory / name)
    (directory / paths.RAW).mkdir(parents=True, exist_ok=True)
    stored_sources = {}
    for key in SOURCE_KEYS:
        source = getattr(settings, key)
        if source and "://" in source:
            stored_sources[key] = masked_urls.get(source, source)
        elif source:
            stored_sources[key] = _copy_source(Path(source), directory).as_posix()
    if not any((directory / paths.RAW).iterdir()):  # DVC cannot restore an empty directory.
        write_text("Local tables go here.\n", directory / paths.RAW / "README.md")
    run_dvc("add", paths.RAW, directory=directory)
    return settings.model_copy(update=stored_sources)


def _copy_source(source: Path, directory: Path) -> Path:
    """Return the copy's path, relative to the project's `directory`."""
    copy_path = paths.RAW / source.absolute().name
    if (directory / copy_path).exists():
        copy_path = copy_path.with_name(f"test_{copy_path.name}")
    if source.is_dir():
        source.copy(directory / copy_path)
    else:
        shutil.copyfile(source, directory / copy_path)
    return copy_path


def _commit_project(directory: Path) -> None:
    """Commit only this directory. Other staged changes of an enclosing repository stay staged."""
    change_git("add", "--all", ".", directory=directory)
    try:
        change_git("commit", "--quiet", "-m", "Start the project", ".", directory=directory)
    except GitError:
        change_git("rm", "--quiet", "--cached", "-rf", ".", directory=directory)
        raise


def _write_project_files(
    directory: Path,
    settings: DataSettings,
    choices: Choices,
    options: ModelOptions,
    is_partitioned: bool,
) -> None:
    preset_settings = PRESETS[options.preset]
    train_row_count = len(choices.table.frame) * (1 - choices.split.test_size)
    # Even a stage that skips its candidate costs a second.
    eligible_candidates = {
        name: candidate
        for name, candidate in preset_settings.candidates.items()
        if candidate.get("up_to_rows", train_row_count) >= train_row_count
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["yaml"] = _format_flow_yaml
    context = {
        "name": directory.resolve().name,
        "data": settings.model_dump(),
        "split": choices.split.model_copy(update={"folds": preset_settings.folds}),
        "options": options,
        "candidates": PARTITIONED_CANDIDATES if is_partitioned else eligible_candidates,
    }
    params_text = _convert_to_block_style(
        templates.get_template("params.yaml.jinja").render(context)
    )
    for path in (paths.PARAMS, paths.CHECKED_PARAMS):
        write_text(params_text, directory / path)
    write_text(templates.get_template("README.md.jinja").render(context), directory / "README.md")
    write_text(render_pipeline(), directory / paths.PIPELINE)
    write_json(get_installed_versions(), directory / paths.VERSIONS)


def _format_flow_yaml(value: object) -> str:
    """JSON is YAML too, once the characters that YAML cannot print are escaped."""
    text = json.dumps(value, ensure_ascii=False).replace(VARIABLE, NO_VARIABLE)
    return re.sub(r"[\x7f-\x9f\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _convert_to_block_style(text: str) -> str:
    """Use the form that `dvc exp run -S` writes, so that an experiment's diff is one line."""

    def set_block_style(node: object) -> None:
        if isinstance(node, dict | list) and node:
            node.fa.set_block_style()  # type: ignore[union-attr]
            for child in node.values() if isinstance(node, dict) else node:
                set_block_style(child)

    yaml, output = YAML(), io.StringIO()
    params = yaml.load(text)
    set_block_style(params)
    # ruamel.yaml can change the spaces in a long string that it folds, but never folds a block.
    if query := params["data"]["query"]:
        if re.sub(r"[\n\t]", "", query).isprintable():
            params["data"]["query"] = LiteralScalarString(query)
        else:
            yaml.width = sys.maxsize
    yaml.dump(params, output)
    return output.getvalue()
