import gc
import logging
import os
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import reinstate

# Tests spend most of their time compiling, which this version's older code generator does faster.
if version("jaxlib").startswith("0.10."):
    flags = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
    os.environ.setdefault("XLA_FLAGS", flags)
# Most run what they compile only briefly. Those marked slow compile as users do.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "true")
os.environ.setdefault("JAX_INCLUDE_FULL_TRACEBACKS_IN_LOCATIONS", "false")
# Each core has a test process of its own, so idle threads would only take time from another.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "false")
# JAX makes very many objects that last, and searching them for garbage is slow.
gc.set_threshold(200_000)

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    # Most examples are seeds, which shrinking cannot simplify.
    phases=[Phase.explicit, Phase.generate],
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def restore_logging():
    """A command that is run in the tests' own process silences the library's log."""
    yield
    logging.getLogger("reinstate").setLevel(logging.NOTSET)


@pytest.fixture(autouse=True)
def optimize_slow_tests(request, monkeypatch):
    import jax

    is_slow = request.node.get_closest_marker("slow") is not None
    jax.config.update("jax_disable_most_optimizations", not is_slow)
    # Processes that a test starts must compile alike, or they would round differently.
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(not is_slow).lower())


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared, which holds outside data, is absent")
    return SHARED


@pytest.fixture(scope="session")
def peers():
    return reinstate.read("example:peers")


@pytest.fixture(scope="session")
def few(peers):
    return peers.select(subject=[63, 64, 65])


@pytest.fixture(scope="session")
def few_fit(few):
    return reinstate.fit(reinstate.CMR(), few)
