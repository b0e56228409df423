"""Word vectors from models on huggingface.co, which its client caches on disk."""

from collections.abc import Callable

import numpy as np

from reinstate.errors import DataError

# How the names of tables of token vectors end, in transformers and in static embedding models.
TABLE_NAMES = (
    "word_embeddings.weight",  # BERT, RoBERTa
    "tok_embeddings.weight",  # ModernBERT
    "wte.weight",  # GPT-2
    "embed_in.weight",  # GPT-NeoX
    "embed_tokens.weight",  # Llama, SmolLM
    "shared.weight",  # T5, BART
    "embedding.weight",
    "embeddings",
)
# Any word will do: it only puts the studied word inside a sentence.
PRECEDING_WORD = "a"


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
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(download(repository, "tokenizer.json")).compile()
    # The only special token that a plain word can give is the one for what is unknown.
    special = {code for code, token in tokenizer.added_tokens.items() if token.special}
    table = _token_table(repository)

    def encode(text: str) -> list[int]:
        return tokenizer.encode(text, add_special_tokens=False, padding=None).ids

    preceding_tokens = len(encode(PRECEDING_WORD))

    def find(word: str) -> np.ndarray | None:
        # GPT-2 knows a word by the space before it, while other tokenizers add or drop that space
        # themselves. After another word, all give the tokens that the model met in running text.
        tokens = encode(f"{PRECEDING_WORD} {word}")[preceding_tokens:]
        if not tokens or special.intersection(tokens):
            return None
        precision = np.promote_types(table.dtype, np.float32)
        return table[tokens].astype(precision).mean(axis=0)

    return table.shape[1], find


def _token_table(repository: str) -> np.ndarray:
    """(tokens, dimensions) a model's input vectors, in the precision in which they are stored."""
    # Importing it teaches NumPy the type bfloat16.
    import ml_dtypes  # noqa: F401
    from safetensors import safe_open

    with safe_open(download(repository, "model.safetensors"), framework="numpy") as weights:
        names = [name for name in weights.keys() if name.endswith(TABLE_NAMES)]  # noqa: SIM118
        if not names:
            raise DataError(f"{repository} has no table of token vectors. Name a text model.")
        # A table of positions can have such a name too, and is shorter.
        longest = max(names, key=lambda name: weights.get_slice(name).get_shape()[0])
        return weights.get_tensor(longest)
