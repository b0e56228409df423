"""Word vectors from models on huggingface.co, which its client caches on disk."""

from collections.abc import Callable

import numpy as np

from reinstate.errors import DataError

# What transformers and static embedding models call their table of token vectors.
TABLE_NAMES = ("word_embeddings.weight", "wte.weight", "embedding.weight", "embeddings")


def download(repository: str, file: str) -> str:
    """The path of a cached copy of a repository's file."""
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(repository, file)
    except Exception as error:
        # The client's errors have no common base: they come from it, from httpx and from the OS.
        raise DataError(
            f"{file} of {repository} could not be fetched from huggingface.co "
            f"({type(error).__name__}). Check the name and the connection, or give a file."
        ) from error


def token_vectors(repository: str) -> tuple[int, Callable[[str], np.ndarray | None]]:
    """The dimensions of a model's input table, and a function from a word to its tokens' mean."""
    from safetensors import safe_open
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(download(repository, "tokenizer.json")).compile()
    # The only special token that a plain word can give is the one for what is unknown.
    special = {code for code, token in tokenizer.added_tokens.items() if token.special}
    with safe_open(download(repository, "model.safetensors"), framework="numpy") as weights:
        names = [name for name in weights.keys() if name.endswith(TABLE_NAMES)]  # noqa: SIM118
        if not names:
            raise DataError(f"{repository} has no table of token vectors. Name a text model.")
        table = weights.get_tensor(names[0])

    def find(word: str) -> np.ndarray | None:
        tokens = tokenizer.encode(word, add_special_tokens=False, padding=None).ids
        return table[tokens].mean(axis=0) if tokens and special.isdisjoint(tokens) else None

    return table.shape[1], find
