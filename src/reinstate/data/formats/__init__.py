"""One module a file format. Each turns what it reads into the long table, which is checked once."""
