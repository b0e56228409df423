"""A second statement of `Seq2Seq`'s loss and its gradient, in Numba, for one subject's network.

It is several times as fast as JAX on a CPU, because it skips the padding after each recall and
compiles each layer into a few loops. A test holds it to `models/seq2seq/network.py`.

Arrays have a row for each event of a batch, list after list. `study` and `recall` give the row at
which each list's events start, and then the number of rows. The gradient of a function `f` is found
by a function `unf`, and `d_x` is the loss's derivative in x.
"""
