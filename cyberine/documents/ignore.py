"""The rules of .gitignore and .ignore files, as git applies them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from cyberine.text import decode


@dataclass(frozen=True)
class Ignores:
    rules: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    """Each folder with its rules, innermost first, because the nearest rule decides."""

    @classmethod
    def above(cls, folder: Path) -> "Ignores":
        """The rules that reach `folder` from its parents in the same repository."""
        root = next(
            (path for path in [folder, *folder.parents] if (path / ".git").exists()), folder
        )
        ignores = cls()
        for parent in reversed(folder.parents):
            if parent.is_relative_to(root):
                ignores = ignores.within(parent)
        lineage = [path for path in [folder, *folder.parents] if root in path.parents]
        # Whoever names an ignored folder wants its files, which the same rules would all hide.
        named_on_purpose = any(ignores.match(str(path), is_folder=True) for path in lineage)
        return cls() if named_on_purpose else ignores

    def within(self, folder: Path) -> "Ignores":
        lines = []
        for name in (".git/info/exclude", ".gitignore", ".ignore"):
            with suppress(OSError):
                if (file := folder / name).is_file():
                    lines += decode(file.read_bytes()).splitlines()
        if not lines:
            return self
        spec = GitIgnoreSpec.from_lines(filter(_is_valid, lines))
        return Ignores(((f"{folder}".rstrip("/") + "/", spec), *self.rules))

    def match(self, path: str, is_folder: bool) -> bool:
        for folder, spec in self.rules:
            if path.startswith(folder):
                verdict = spec.check_file(path.removeprefix(folder) + "/" * is_folder).include
                if verdict is not None:
                    return verdict
        return False


def _is_valid(line: str) -> bool:
    """Git passes over a line that it cannot read."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
