"""Versions and the production model, as Git tags in GTO's format. There is no other record.

`model@v2.0.0` registers a commit, and the newest `model#production#N` names production. A tag is
created atomically, so production is always exactly one model.
"""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.project.git import change_git, read_git
from tabfit.registry.location import ProjectLocation

TAG_NAME = re.compile(
    r"(?:(?P<prefix>[^=]+)=)?model"
    r"(?:(?:@(?P<version>v\d[^!#]*)|#production)(?P<withdrawn>!?)|(?P<deprecated>@deprecated))"
    r"(?:#(?P<counter>\d+))?"
)
REF_FIELDS = ("refname", "objectname", "*objectname", "taggerdate:unix", "contents:body")


@dataclass(frozen=True)
class Tag:
    name: str
    object_id: str
    commit: str
    timestamp: int
    record: dict[str, Any]  # What tabfit wrote in the message. Empty if GTO created the tag.
    prefix: str  # The project's directory when the tag was created.
    version: str | None  # None if the tag changes production.
    is_withdrawal: bool
    is_deprecation: bool  # Of the whole model, with all its versions.
    counter: int

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.timestamp, UTC).isoformat()


@dataclass(frozen=True)
class Version:
    name: str
    commit: str
    prefix: str
    time: str = ""
    record: dict[str, Any] = field(default_factory=dict)

    @property
    def serves_refit(self) -> bool:
        return bool(self.record.get("serves_refit"))


@dataclass(frozen=True)
class Registry:
    """A snapshot of a project's tags, oldest first."""

    tags: list[Tag]
    unpublished_names: list[str] = field(default_factory=list)

    @property
    def versions(self) -> list[Version]:
        return [_make_version(tag) for tag in self._latest_version_tags if not tag.is_withdrawal]

    @property
    def registrations(self) -> list[Version]:
        """Every version that was ever registered, including those that GTO has deregistered."""
        return [_make_version(tag) for tag in self.tags if tag.version and not tag.is_withdrawal]

    @property
    def changes(self) -> list[Tag]:
        """Every change of production."""
        return [tag for tag in self.tags if not tag.version]

    @property
    def production_stack(self) -> list[Version]:
        """Production last, and before it the versions that rollbacks would restore in turn."""
        if self.tags and self.tags[-1].is_deprecation:
            return []
        deregistrations = [tag for tag in self._latest_version_tags if tag.is_withdrawal]
        commits: list[str] = []
        for tag in self.tags:
            if tag.is_deprecation or (tag.version and tag not in deregistrations):
                continue
            if tag.is_withdrawal:
                commits = [commit for commit in commits if commit != tag.commit]
            elif tag.record.get("action") == "rolled_back" and tag.commit in commits:
                while commits[-1] != tag.commit:
                    commits.pop()
            elif commits[-1:] != [tag.commit]:
                commits.append(tag.commit)
        return [self.get_version_at(commit) for commit in commits]

    @property
    def production(self) -> Version | None:
        return stack[-1] if (stack := self.production_stack) else None

    def has_served(self, version: Version) -> bool:
        return any(change.commit == version.commit for change in self.changes)

    def get_version_at(self, commit: str) -> Version:
        """Return a commit's version. GTO can put a commit in production without registering it."""
        tags = [tag for tag in reversed(self.tags) if tag.commit == commit]
        registrations = (tag for tag in tags if tag.version and not tag.is_withdrawal)
        return _make_version(next(registrations, tags[-1]))

    def find_version(self, name: str) -> Version:
        """Look up `production`, or a name such as v2.0.0, which may be shortened to v2 or 2."""
        if name == "production" and self.production:
            return self.production
        number = name.lower().rpartition("model@")[2].removeprefix("v")
        for version in (versions := self.versions):
            if version.name in (f"v{number}", f"v{number}.0", f"v{number}.0.0"):
                return version
        names = format_names(version.name for version in reversed(versions))
        remedy = f"Choose from: {names}." if versions else "`tabfit promote` registers the first."
        raise TabfitError(f'There is no version "{name}". {remedy}')

    def register_version(
        self, project: ProjectLocation, commit: str, record: dict[str, Any]
    ) -> Version:
        majors = [int(tag.version[1:].partition(".")[0]) for tag in self.tags if tag.version]
        name = f"v{max(majors, default=0) + 1}.0.0"
        self._create_tag(f"{project.artifact_name}@{name}", commit, f"Register {name}", record)
        return Version(name, commit, project.repository.prefix, record=record)

    def assign_production(
        self, project: ProjectLocation, version: Version, record: dict[str, Any]
    ) -> None:
        counter = max((tag.counter for tag in self.tags), default=0) + 1
        name = f"{project.artifact_name}#production#{counter}"
        self._create_tag(name, version.commit, f"Put {version.name} in production", record)

    @property
    def _latest_version_tags(self) -> list[Tag]:
        return list({tag.version: tag for tag in self.tags if tag.version}.values())

    def _create_tag(self, name: str, commit: str, subject: str, record: dict[str, Any]) -> None:
        # DVC and GTO order tags by their timestamp in seconds, so it must increase strictly,
        # however quick the commands are and however wrong the clock is.
        timestamp = max([int(time.time()), *(tag.timestamp + 1 for tag in self.tags)])
        message = f"{subject}\n\n{json.dumps(record, indent=1)}"
        date = f"{timestamp} +0000"
        change_git("tag", "--annotate", "--message", message, name, commit, GIT_COMMITTER_DATE=date)


def read_tags(project: ProjectLocation, *namespaces: str) -> list[dict[str, Tag]]:
    """Return the project's tags by name, for each of the ref `namespaces`."""
    ref_format = "".join(f"%({name})%00" for name in REF_FIELDS)
    patterns = [f"{namespace}**/*model[@#]*" for namespace in namespaces]
    fields = read_git("for-each-ref", f"--format={ref_format}", *patterns).split("\0")
    tags: dict[str, dict[str, Tag]] = {namespace: {} for namespace in namespaces}
    for start in range(0, len(fields) - 1, len(REF_FIELDS)):
        ref, *values = (value.strip() for value in fields[start : start + len(REF_FIELDS)])
        namespace = next(filter(ref.startswith, namespaces))
        tag = _parse_tag(ref.removeprefix(namespace), *values)
        if tag and project.owns_prefix(tag.prefix):
            tags[namespace][tag.name] = tag
    return list(tags.values())


def _parse_tag(name: str, object_id: str, commit: str, timestamp: str, body: str) -> Tag | None:
    match = TAG_NAME.fullmatch(name)
    if not match or not commit:  # GTO also skips lightweight tags.
        return None
    return Tag(
        name=name,
        object_id=object_id,
        commit=commit,
        timestamp=int(timestamp),
        record=_parse_record(body),
        prefix=unquote(match["prefix"] or ""),
        version=match["version"],
        is_withdrawal=bool(match["withdrawn"] or match["deprecated"]),
        is_deprecation=bool(match["deprecated"]),
        counter=int(match["counter"] or 0),
    )


def _parse_record(body: str) -> dict[str, Any]:
    try:
        return dict(json.loads(body))
    except ValueError, TypeError:
        return {}


def _make_version(tag: Tag) -> Version:
    record = tag.record if tag.version else {}
    return Version(tag.version or tag.commit[:7], tag.commit, tag.prefix, tag.time, record)
