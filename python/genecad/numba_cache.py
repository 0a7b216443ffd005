"""Where numba keeps compiled code if the package's own folder cannot be written."""

import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from numba.core.caching import UserWideCacheLocator


@cache
def _temporary_folder() -> TemporaryDirectory:
    return TemporaryDirectory(prefix="genecad-numba-")


class HomeLocator(UserWideCacheLocator):
    """The user's cache folder, which starts with what was compiled in an image or at install."""

    def ensure_cache_path(self) -> None:
        super().ensure_cache_path()
        source = Path(self._py_file)
        for compiled in (source.parent / "__pycache__").glob(f"{source.stem}.*.nb[ci]"):
            if not (copy := Path(self.get_cache_path(), compiled.name)).exists():
                with suppress(OSError):  # It is then compiled again.
                    # Other jobs may be reading this folder.
                    Path(shutil.copyfile(compiled, f"{copy}.{os.getpid()}")).replace(copy)


class TemporaryLocator(HomeLocator):
    """For containers without a home. The folder goes when the process ends."""

    def get_cache_path(self) -> str:
        return str(Path(_temporary_folder().name, self.get_suitable_cache_subpath(self._py_file)))
