"""The life of a run, written once for every command: its identity, folder, lock and jobs."""
