"""The experiments of Salvatore & Zhang (2025), doi:10.1038/s44271-025-00322-6."""
