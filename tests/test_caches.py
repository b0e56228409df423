"""Compiled code on disk is never stale, and is done without where it cannot be written."""

import ast
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from reinstate.likelihood.kernel import caching, precisions

TINY_KERNEL = """
from reinstate.likelihood.kernel.caching import entry_point

@entry_point
def scaled(x):
    return FACTOR * x
"""


@pytest.mark.parametrize("edited", ["likelihood/kernel/new/helper.py", "models/cmr/choice.py"])
def test_an_edit_to_any_source_of_the_kernel_compiles_it_again(edited, tmp_path, monkeypatch):
    for path in caching.source_files():
        copy = tmp_path / path.relative_to(caching.PACKAGE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    monkeypatch.setattr(caching, "PACKAGE", tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "tiny_kernel.py").write_text(TINY_KERNEL)
    (tmp_path / edited).parent.mkdir(exist_ok=True)

    def result_and_cache_hits(factor):
        (tmp_path / edited).write_text(f"FACTOR = {factor}")
        monkeypatch.delitem(sys.modules, "tiny_kernel", raising=False)
        module = __import__("tiny_kernel")
        module.FACTOR = runpy.run_path(str(tmp_path / edited))["FACTOR"]
        return module.scaled(10), len(module.scaled.stats.cache_hits)

    assert [result_and_cache_hits(factor) for factor in (2, 2, 3)] == [(20, 0), (20, 1), (30, 0)]


def test_each_label_of_an_entry_point_is_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def doubled(x):
        return 2 * x

    single, double = (caching.entry_point(doubled, label) for label in ("_single", "_double"))
    assert single(3) == 6
    assert not caching.is_missing_from_disk(single)
    assert caching.is_missing_from_disk(double)


def test_the_process_that_compiles_float64_runs():
    """Its failure would go unseen, and only make the first fit slower."""
    done = subprocess.run([sys.executable, "-P", "-c", precisions.USE_DOUBLE], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert not caching.is_missing_from_disk(precisions.DOUBLE)


def test_the_kernel_imports_only_from_the_files_that_its_cache_watches():
    watched = [
        ".".join(path.relative_to(caching.PACKAGE.parent).with_suffix("").parts)
        for path in caching.source_files()
    ]
    imported = [
        node.module
        for path in Path(caching.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("reinstate")
    ]
    assert imported
    assert [module for module in imported if module not in watched] == []


WITHOUT_CACHES = """
import jax, jax.numpy as jnp
import reinstate.likelihood.kernel
from reinstate.fitting.hierarchy.inference import arviz
from tiny_kernel import scaled

arviz()
print(scaled(10), jax.jit(jnp.sort)(jnp.array([2, 1]))[0], jax.config.jax_compilation_cache_dir)
"""


def test_code_is_compiled_where_no_cache_can_be_written(tmp_path):
    """A file stands where each cache's folder would go, which stops even an administrator."""
    shutil.copytree(
        caching.PACKAGE, tmp_path / "reinstate", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "tiny_kernel.py").write_text(TINY_KERNEL + "FACTOR = 2")
    for blocked in ("home", "__pycache__", "reinstate/likelihood/kernel/__pycache__"):
        (tmp_path / blocked).touch()
    places = ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "REINSTATE_CACHE_DIR")
    environment = os.environ | dict.fromkeys(places, str(tmp_path / "home"))
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_CACHES],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.stdout.split() == ["20", "1", "None"], done.stderr


IMPORTING = """
import importlib, os
import jax

settings, environment = dict(jax.config.values), dict(os.environ)
import reinstate

for name in reinstate.__all__:
    getattr(reinstate, name)
importlib.import_module("reinstate.likelihood.fast")
print(settings == {name: jax.config.values[name] for name in settings}, environment == os.environ)
"""


def test_importing_changes_neither_the_settings_of_jax_nor_the_environment():
    done = subprocess.run([sys.executable, "-c", IMPORTING], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "True"], done.stderr
